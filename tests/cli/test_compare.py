import json
import subprocess
import sys
import time

import pandas as pd
import pytest
from reference import ROOT

import brokerage_gym as bg
from brokerage_gym.agents import AGENT_NAMES
from brokerage_gym.experiments.folder import load_results

SMALL = ("--horizon", 50, "--runs", 8)


def test_the_default_comparison(cli, tmp_path):
    code, out, _ = cli("compare")
    summary = pd.read_csv(tmp_path / "results/compare-1/summary.csv")
    assert code == 0
    assert set(summary.agent) == set(AGENT_NAMES) - {
        "discounted",
        "etc-restart",
        "tracking",
        "ridge",
        "scouting-ridge",
        "contextual",
    }
    assert all(word in out for word in ("Full feedback", "Two-bit feedback", "told M", "paper's bound"))
    row, expected = summary[summary.agent == "etc"].iloc[0], bg.evaluate("etc")
    assert (row.market, row.horizon, row.runs, row.told) == ("smooth", 1000, 256, "density_bound")
    assert (row.regret_mean, row.ci_low, row.ci_high) == pytest.approx((expected.mean, *expected.interval))
    assert (tmp_path / "results/compare-1/regret.png").read_bytes().startswith(b"\x89PNG")
    cli("compare", "--agents", "ftm", *SMALL)
    assert len(pd.read_csv(tmp_path / "results/compare-1/summary.csv")) == len(summary)


def test_a_file_of_bids(cli, tmp_path):
    bids = [20, 90, 150, 150, 150, 170, 260, 290]
    (tmp_path / "bids.csv").write_text(
        "lot,bid\n" + "".join(f"{lot},{bid}\n" for lot, bid in enumerate(bids))
    )
    code, out, _ = cli(
        "compare",
        "--market",
        "bids.csv",
        "--column",
        "bid",
        "--agents",
        "ftm,ftrho",
        "--horizon",
        4000,
        "--out",
        "out",
    )
    assert code == 0
    assert "range 0 to 290" in out
    assert "best price is 150 " in out
    ftm, ftrho = (result.curves.mean(axis=0) for result in load_results(tmp_path / "out"))
    assert ftm[-1] / ftm[-8] == pytest.approx(4, rel=0.05)
    assert ftrho[-1] / ftrho[-8] < 1.05


def test_an_agent_file_with_arguments(cli, tmp_path):
    agents = f"{ROOT}/agents/my_agent.py:ShrunkMean(prior_rounds=0),"
    agents += f"{ROOT}/agents/grid_ucb.py:GridUCB(prices=3, optimism=1),ftm"
    code, out, _ = cli("compare", "--feedback", "full", "--agents", agents, *SMALL, "--out", "out")
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert (code, len(summary)) == (0, 3)
    assert summary.regret_mean[0] == pytest.approx(summary.regret_mean[2])
    assert "sees its gain" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--agents", "ftmm"], "Did you mean 'ftm'"),
        (["--agents", "ftm", "--feedback", "twobit"], "ftm needs full feedback"),
        (["--agents", "ftm,ftm"], "two agents"),
        (["--agents", ","], "non-empty"),
        (["--agents", "absent.zip"], "no model file"),
        (["--agents", f"{ROOT}/agents/my_agent.py:ShrunkMeen"], "Did you mean 'ShrunkMean'"),
        (["--agents", f"{ROOT}/agents/my_agent.py:ShrunkMean(x=1)"], "takes (prior_rounds)"),
        (["--feedback", "ful"], "Did you mean 'full'"),
        (["--horizon", "2.5"], "--horizon"),
        (["--horizon", "0"], "horizon must be between"),
        (["--runs", "10000000000"], "runs must be between"),
        (["--jobs", "0"], "jobs"),
        (["--market", "absent.csv"], "cannot read absent.csv"),
        (["--market", "beta:2,nan"], "finite"),
        (["--market", "{"], "not valid JSON"),
        (["--column", "bid"], "applies to a CSV file"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(cli, tmp_path, arguments, cause):
    code, out, errors = cli("compare", *arguments)
    assert (code, out, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not list(tmp_path.iterdir())


def test_folders_that_hold_something_else_are_left_alone(cli, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def refusal(*arguments):
        before = contents()
        code, _, errors = cli(*arguments, "--agents", "ftm")
        assert (code, contents()) == (2, before)
        return errors

    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/summary.csv").write_text("mine")
    assert "not a result folder" in refusal("compare", "--out", "thesis")
    assert "is a file" in refusal("compare", "--out", "thesis/summary.csv")
    assert cli("compare", "--agents", "ftm", *SMALL, "--out", "out")[0] == 0
    assert "seed 0, not 1" in refusal("compare", *SMALL, "--seed", 1, "--out", "out")
    assert "command 'compare'" in refusal("benchmark", "--quick", "--out", "out")
    manifest = tmp_path / "out/run.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99}))
    assert "format 99" in refusal("compare", *SMALL, "--out", "out")
    manifest.write_text("{")
    assert "damaged" in refusal("compare", *SMALL, "--out", "out")


def test_a_damaged_cell_is_named(cli, tmp_path):
    cli("compare", "--agents", "ftm", *SMALL, "--out", "out")
    (cell,) = (tmp_path / "out/cells").iterdir()
    cell.write_bytes(cell.read_bytes()[:200])
    code, _, errors = cli("compare", "--agents", "ftm", *SMALL, "--out", "out")
    assert code == 2
    assert f"{cell.name} is damaged" in errors


def test_a_missing_extra_names_the_install_command(cli, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    code, _, errors = cli("compare", "--agents", "model.zip")
    assert code == 2
    assert 'pip install ".[train]"' in errors


def test_a_run_without_results_leaves_the_folder_as_it_was(cli, tmp_path):
    (tmp_path / "bad.py").write_text(
        "import brokerage_gym as bg\nclass Crash(bg.Agent):\n    def act(self): return 1 / 0\n"
    )
    crash = ("compare", "--agents", "bad.py:Crash", *SMALL, "--out", "out")
    assert cli(*crash)[0] == 1
    assert not (tmp_path / "out").exists()
    cli("compare", "--agents", "ftm", *SMALL, "--out", "out")
    before = {path: path.read_bytes() for path in tmp_path.glob("out/**/*.*")}
    assert cli(*crash)[:2] == (1, "")
    assert {path: path.read_bytes() for path in tmp_path.glob("out/**/*.*")} == before


@pytest.mark.parametrize(
    ("option", "name", "content", "cause"),
    [("--market", "bids.csv", "", "is empty"), ("--agents", "policy.npz", "text", "not a zip file")],
)
def test_a_file_with_nothing_in_it_gets_one_message(cli, tmp_path, option, name, content, cause):
    (tmp_path / name).write_text(content)
    code, _, errors = cli("compare", option, name)
    assert (code, errors.count("\n")) == (2, 1)
    assert cause in errors


WAITING = """
import pathlib, time, brokerage_gym as bg
class Waiting(bg.Agent):
    feedback = "full"
    def act(self):
        pathlib.Path("started").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.01)
        return 0.5
"""


def test_two_commands_at_once_do_not_share_a_folder(cli, tmp_path):
    (tmp_path / "waiting.py").write_text(WAITING)
    command = [
        sys.executable,
        "-m",
        "brokerage_gym",
        "compare",
        "--agents",
        "waiting.py:Waiting",
        *map(str, SMALL),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        try:
            while not (tmp_path / "started").exists() and first.poll() is None:
                time.sleep(0.01)
            code, _, errors = cli("compare", "--agents", "ftm", *SMALL, "--out", "results/compare-1")
            assert (code, "another command is writing" in errors) == (2, True)
            assert "compare-2" in cli("compare", "--agents", "ftm", *SMALL)[1]
        finally:
            (tmp_path / "go").touch()
    assert pd.read_csv("results/compare-1/summary.csv").agent.tolist() == ["waiting.py:Waiting"]
