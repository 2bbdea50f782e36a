import errno
import signal
import subprocess
import sys
import time
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from reference import RunningMean

import brokerage_gym as bg
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.suite import V1

PINNED_REGRETS = {
    "smooth": (0.16653563, 2.14232049),
    "skewed": (0.15386456, 1.58325894),
    "many-modes": (0.22566735, 2.23016611),
    "gaps": (0.09877243, 2.32912515),
    "far-cluster": (0.15663263, 1.3687673),
    "high-density": (0.00938874, 0.38283074),
    "round-numbers": (0.34685233, 1.73791736),
    "atoms-and-density": (0.11462423, 2.20638542),
    "four-atoms": (0.35416133, 8.34837952),
    "needle": (0.29594585, 10.81669637),
    "spike": (0.15316712, 2.97125919),
}
V1_QUICK = ("benchmark", "--suite", "v1", "--quick", "--jobs", "1")
AGENT_FILE = """
import brokerage_gym as bg

class Mine(bg.Agent):
    feedback = "full"
    def act(self):
        return {}
"""


@pytest.fixture(scope="module")
def everyone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    return bg.benchmark(out=folder, suite="v1", quick=True), folder


def test_suite_v1_is_pinned():
    bounded = ("smooth", "skewed", "many-modes", "gaps", "far-cluster", "high-density")
    atoms = ("round-numbers", "atoms-and-density", "four-atoms", "needle")
    assert V1.definition == {
        "name": "v1",
        "families": (*bounded, *atoms, "spike"),
        "horizons": (100, 1000, 10_000),
        "runs": 512,
        "scored": {"full": (*bounded, *atoms), "twobit": bounded},
        "baselines": {"full": ("ftmtrho",), "twobit": ("etc", "etc-blind")},
    }
    # These pin the seeding, the sampler and the baselines too.
    for family in V1.families:
        found = [bg.evaluate(agent, market=family, horizon=100, runs=8).mean for agent in ("ftmtrho", "etc")]
        assert found == pytest.approx(PINNED_REGRETS[family], abs=1e-6)


def test_constant_and_random_come_last(everyone):
    for feedback in ("full", "twobit"):
        ranking = [score.agent for score in everyone[0].scores if score.feedback == feedback]
        assert set(ranking[-4:-2]) == {"constant", "random"}
        assert ranking[-2:] == ["ppo", "oracle"]  # Both are ranked apart.


def test_scores_follow_from_the_per_run_file(everyone):
    outcome, folder = everyone
    runs = pd.read_csv(folder / "runs.csv").query("feedback == 'twobit' and market in @V1.scored['twobit']")
    means = runs.pivot_table("regret", ["market", "horizon"], "agent")
    ratios = means["adaptive"] / means[["etc", "etc-blind"]].min(axis=1)
    score = next(score for score in outcome.scores if score.agent == "adaptive")
    assert score.overall.value == pytest.approx(np.exp(np.log(ratios).mean()))
    assert score.worst_family == np.log(ratios).groupby("market").mean().idxmax()
    assert 0.7 * score.overall.value < score.overall.low < score.overall.value < score.overall.high
    written = pd.read_csv(folder / "scores.csv").query("agent == 'adaptive' and family == 'all'")
    assert written.ratio.item() == pytest.approx(score.overall.value)


def test_intervals_are_paired(everyone):
    scores = {score.agent: score for score in everyone[0].scores if score.feedback == "full"}
    assert asdict(scores["ftm"].by_family["smooth"]) == {"value": 1, "low": 1, "high": 1}


def test_users_names_stay_text(tmp_path):
    names = ["<script>alert(1)</script>", "=cmd|'/c calc'!A1", "_$\\frac{$"]
    bg.benchmark(dict.fromkeys(names, "ftm"), tmp_path, suite="v1", quick=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "http" not in page.split("base64")[0]
    for table in ("summary.csv", "runs.csv", "scores.csv"):
        assert set(pd.read_csv(tmp_path / table).agent) == {names[0], f"'{names[1]}", names[2], "ftmtrho"}


def test_agents_that_see_their_gain_are_ranked_apart():
    class Peeker(RunningMean):
        needs = ("gain",)

        def observe(self, feedback, gain):
            super().observe(feedback)

    scores = bg.benchmark([Peeker, "constant"], suite="v1", quick=True, feedback="full").scores
    assert [(score.agent, score.league) for score in scores][1:] == [
        ("constant", "feedback only"),
        ("Peeker", "sees its gain"),
    ]


def test_workers_and_a_dask_cluster_change_nothing(cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    command = (*V1_QUICK, "--agents", "random,etc", "--feedback", "twobit")
    assert cli(*command, "--out", "one")[0] == cli(*command, "--jobs", 2, "--out", "two")[0] == 0
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert cli(*command, "--scheduler", cluster.scheduler_address, "--out", "dask")[0] == 0
        assert cluster.scheduler.n_tasks > 0
    assert len({(tmp_path / out / "runs.csv").read_text() for out in ("one", "two", "dask")}) == 1


def test_built_in_results_are_reused_and_users_agents_run_again(cli, tmp_path):
    command = (*V1_QUICK, "--agents", "mine.py:Mine", "--out", "out")
    (tmp_path / "mine.py").write_text(AGENT_FILE.format(0.5))
    assert "Reused" not in cli(*command)[1]
    assert "Reused 22 saved cells: ftmtrho (22)\n" in cli(*command)[1]


def test_a_crash_is_named_and_loses_nothing_else(cli, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT_FILE.format("1 / 0"))
    code, out, errors = cli(*V1_QUICK, "--agents", "mine.py:Mine,ftm", "--out", "out")
    assert (code, errors.count("\n")) == (1, 1)
    assert "mine.py:Mine failed" in errors
    assert "ZeroDivisionError" in errors
    assert "ftm " in out
    assert set(pd.read_csv(tmp_path / "out/summary.csv").agent) == {"ftm", "ftmtrho"}
    assert "mine.py:Mine failed" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("body", "jobs", "cause"),
    [("def __init__(self): {}['rate']", 1, "KeyError"), ("def act(self): os._exit(1)", 2, "worker died")],
)
def test_a_broken_constructor_or_a_dead_worker_is_named(cli, tmp_path, body, jobs, cause):
    (tmp_path / "mine.py").write_text(f"import os, brokerage_gym as bg\nclass Mine(bg.Agent):\n    {body}")
    code, _, errors = cli(
        "compare", "--agents", "mine.py:Mine,ftm", "--jobs", jobs, "--runs", 2, "--out", "out"
    )
    assert code == 1
    assert "mine.py:Mine failed" in errors
    assert cause in errors
    assert list(pd.read_csv(tmp_path / "out/summary.csv").agent) == ["ftm"]


def test_a_row_of_checkpoints_has_an_interval_over_them():
    prices = [f"constant(price={price})" for price in (0.1, 0.5, 0.6)]
    outcome = bg.benchmark(
        {"row": prices, **{spec: spec for spec in prices}}, suite="v1", quick=True, feedback="full"
    )
    scores = {score.agent: score for score in outcome.scores}
    row, values = scores["row"], [scores[spec].overall.value for spec in prices]
    seeds_alone = 4.3027 * np.std(values, ddof=1) / 3**0.5
    assert 1.001 * seeds_alone < row.overall.high - row.overall.value < 1.3 * seeds_alone
    assert row.conditions == "interval over 3 checkpoints"


@pytest.mark.parametrize("edited", [False, True])
def test_after_a_full_disk_it_resumes_unless_the_agent_changed(cli, tmp_path, monkeypatch, edited):
    command, save, saved = (*V1_QUICK, "--agents", "mine.py:Mine"), ResultFolder.save_cell, []

    def fill_up(folder, *arguments, **options):
        saved.append(arguments)
        if len(saved) == 6:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(folder, *arguments, **options)

    (tmp_path / "mine.py").write_text(AGENT_FILE.format(0.5))
    monkeypatch.setattr(ResultFolder, "save_cell", fill_up)
    code, _, errors = cli(*command, "--out", "out")
    assert code == 2
    assert "No space left" in errors
    (tmp_path / "mine.py").write_text(AGENT_FILE.format(0.25 if edited else 0.5))
    assert ("Reused 5 saved cells" in cli(*command, "--out", "out")[1]) != edited
    cli(*command, "--out", "whole")
    assert (tmp_path / "out/runs.csv").read_text() == (tmp_path / "whole/runs.csv").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_after_a_signal_it_resumes_to_the_same_results(cli, tmp_path, everyone, stop):
    command = [sys.executable, "-m", "brokerage_gym", *V1_QUICK, "--out", "out"]
    # A shell starts background jobs with SIGINT ignored.
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while len(list(tmp_path.glob("out/cells/[!.]*"))) < 5 and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(getattr(signal, stop))
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == {"SIGINT": 130, "SIGKILL": -9}[stop]
    code, out, _ = cli(*command[3:])
    assert code == 0
    assert "Reused" in out
    assert (tmp_path / "out/runs.csv").read_text() == (everyone[1] / "runs.csv").read_text()


def test_clipped_prices_are_noted(cli, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT_FILE.format(50))
    out = cli(*V1_QUICK, "--agents", "mine.py:Mine", "--out", "out")[1]
    assert "100% of prices clipped" in out
    assert "100% of prices clipped" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
