"""Each case needs new processes, since a process compiles a kernel only once."""

import os
import shutil
import subprocess
import sys

import pytest
from reference import ROOT

PROGRAM = """
import numpy as np
from brokerage_gym.game.rules import STREAM, next_market_keys as kernel
keys = np.zeros(1, np.uint64)
kernel(np.zeros(1, STREAM), np.zeros(1, np.int64), keys)
print(keys[0], "compiled" if kernel.stats.cache_misses else "cached")
"""


@pytest.fixture
def run(tmp_path):
    """Runs a kernel from a copy of the package, and says what it gave and whether it was compiled."""
    shutil.copytree(
        ROOT / "brokerage_gym", tmp_path / "brokerage_gym", ignore=shutil.ignore_patterns("__pycache__")
    )

    def run(cache="cache"):
        settings = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / cache)}
        return subprocess.check_output(
            [sys.executable, "-Bc", PROGRAM], cwd=tmp_path, env=settings, text=True
        ).split()

    return run


def test_a_damaged_file_is_compiled_again(run, tmp_path):
    key, _ = run()
    (file,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    good = file.read_bytes()
    for damaged in (b"", good[: len(good) // 2], good[:999] + bytes(9) + good[1008:]):
        file.write_bytes(damaged)
        assert run() == [key, "compiled"]
    assert run() == [key, "cached"]


def test_without_a_writable_cache_nothing_is_written_anywhere(run, tmp_path):
    (tmp_path / "file").touch()
    before = sorted(tmp_path.rglob("*"))
    assert run("file/cache")[1] == "compiled"
    assert sorted(tmp_path.rglob("*")) == before


def test_a_change_in_a_file_that_a_kernel_calls_is_noticed(run, tmp_path):
    key, _ = run()
    streams = tmp_path / "brokerage_gym/basics/streams.py"
    streams.write_text(streams.read_text().replace("uint64(31)", "uint64(29)"))
    assert run()[0] != key
