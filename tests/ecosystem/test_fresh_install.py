"""The package as a user gets it: in a new environment, outside the checkout, without torch."""

import os
import subprocess
import sys

import pytest
from reference import ROOT

pytestmark = [pytest.mark.ecosystem, pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX paths")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_compare_runs_and_writes_nothing_into_the_install(tmp_path, source):
    def run(*command, **options):
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True, **options
        ).stdout

    run(sys.executable, "-m", "venv", "env")
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT)
        (target,) = tmp_path.glob("*.whl")
    run("env/bin/pip", "install", target)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    assert not [name for name in ("torch", "agents", "train", "tests") if (site / name).exists()]
    installed = sorted((site / "brokerage_gym").rglob("*"))
    run("chmod", "-R", "a-w", site / "brokerage_gym")
    try:
        out = run(
            "env/bin/brokerage-gym", "compare", env={**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        )
        run("env/bin/brokerage-gym", "benchmark", "--quick", "--agents", "ftm", "--out", "suite")
    finally:
        run("chmod", "-R", "u+w", site / "brokerage_gym")
    assert out.count(" ppo ") == 2
    assert (tmp_path / "suite" / "report.html").exists()
    assert sorted((site / "brokerage_gym").rglob("*")) == installed
