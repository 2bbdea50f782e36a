"""Each figure is the play of the very agent that was named, however it is run."""

import functools
import importlib
import json
import shutil
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from reference import ROOT

import brokerage_gym as bg
from brokerage_gym.experiments.folder import ResultFolder, load_results

POSTING = """
import json, os, pathlib
import brokerage_gym as bg
{top}

class Mine(bg.Agent):
    feedback = "full"
    def reset(self, horizon, rng):
        {reset}
    def act(self):
        return self.price
"""
UNIFORM = ("--market", "uniform", "--horizon", 100, "--runs", 4)
BENCHMARK = ("benchmark", "--suite", "v1", "--quick", "--jobs", 1, "--agents", "mine.py:Mine", "--out", "out")


def write(folder, top="", reset="self.price = config.PRICE", **others):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(POSTING.format(top=top, reset=reset))
    for name, source in others.items():
        (folder / f"{name}.py").write_text(source)


def regrets(out):
    """On the uniform market, 100 rounds of the price p lose 100(p − 1/2)²."""
    return pd.read_csv(f"{out}/summary.csv").regret_mean.round(4).tolist()


def assert_is_the_constant(price):
    own = [result for result in load_results("out") if result.agent == "mine.py:Mine"]
    assert len(own) == 22
    for result in own:
        trial = {"feedback": "full", "market": result.market, "horizon": result.horizon, "runs": 32}
        assert result.mean == bg.evaluate(f"constant(price={price})", **trial).mean


@pytest.fixture(params=["processes", "threads"])
def cluster(request):
    distributed = pytest.importorskip("distributed")
    sizes = {"processes": (2, 1), "threads": (1, 2)}[request.param]
    with distributed.LocalCluster(None, *sizes, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_file_has_its_own_neighbours(cli, tmp_path, jobs):
    write(tmp_path / "a", "import config", config="PRICE = 0.5")
    write(tmp_path / "b", "import config", config="PRICE = 0.1")
    write(tmp_path / "c", reset="import config; self.price = config.PRICE", config="PRICE = 0.2")
    # A module's function sets the module's own variable, in a worker too.
    setter = "import functools\nPRICE = 0\n@functools.cache\ndef new(): return 0.3\n"
    setter += "def load():\n global PRICE; PRICE = new()"
    write(tmp_path / "d", "import config", "config.load(); self.price = config.PRICE", config=setter)
    path, agents = sys.path.copy(), ",".join(f"{folder}/mine.py:Mine" for folder in "abcd")
    assert cli("compare", "--agents", agents, *UNIFORM, "--jobs", jobs, "--out", "out")[0] == 0
    assert regrets("out") == [0, 16, 9, 4]
    assert (sys.path, "config" in sys.modules) == (path, False)


def test_the_callers_module_of_the_same_name_is_neither_used_nor_lost(tmp_path, monkeypatch):
    write(tmp_path / "agent", "import config", config="PRICE = 0.1")
    (tmp_path / "config.py").write_text("PRICE = 0.5")
    monkeypatch.syspath_prepend(tmp_path)
    own = importlib.import_module("config")
    result = bg.evaluate(f"{tmp_path}/agent/mine.py:Mine", market="uniform", horizon=100, runs=2)
    assert (result.mean, sys.modules.pop("config")) == (pytest.approx(16), own)


def test_a_file_runs_once_and_every_worker_gets_what_it_made(cli, tmp_path):
    top = "PRICE = int.from_bytes(os.urandom(2), 'big') / 2**16; open('log', 'a').write(f'{PRICE} ')"
    write(tmp_path, top, "self.price = PRICE")
    assert cli(*BENCHMARK, "--jobs", 2)[0] == 0
    (price,) = (tmp_path / "log").read_text().split()
    assert_is_the_constant(price)


def test_a_label_does_not_stand_for_the_agent_that_had_it_before(tmp_path):
    def score(agent, out, **options):
        outcome = bg.benchmark({"mine": agent}, out, suite="v1", quick=True, feedback="twobit", **options)
        return next(score.overall.value for score in outcome.scores if score.agent == "mine")

    for agent, options in (("etc(exploration=5)", {}), ("ppo", {}), ("ppo", {"deterministic": False})):
        assert score(agent, tmp_path, **options) == score(agent, None, **options)


def test_workers_follow_a_change_of_folder(cli, tmp_path, monkeypatch):
    for name, price, regret in (("a", 0.1, 16), ("b", 0.2, 9)):
        write(tmp_path / name, reset="self.price = float(open('price').read())")
        (tmp_path / name / "price").write_text(str(price))
        monkeypatch.chdir(tmp_path / name)
        cli("compare", "--agents", "mine.py:Mine", *UNIFORM, "--jobs", 2, "--out", "out")
        assert regrets("out") == [regret]


def test_workers_play_a_class_as_the_caller_has_it(tmp_path, monkeypatch):
    write(tmp_path, "PRICE = 0.9", "self.price = PRICE")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("mine")
    module.PRICE = 0.5
    scores = bg.benchmark([module.Mine, "constant"], suite="v1", quick=True, feedback="full", jobs=2).scores
    del sys.modules["mine"]
    overall = {score.agent: score.overall for score in scores}
    assert overall["Mine"] == overall["constant"]


def test_an_agent_that_cannot_be_pickled_plays_in_this_process():
    class Locked(bg.Agent):
        lock = threading.Lock()

        def act(self):
            with self.lock:
                return 0.5

    outcome = bg.benchmark([Locked, "constant"], suite="v1", quick=True, feedback="full", jobs=2)
    assert len({score.overall for score in outcome.scores if score.agent != "ftmtrho"}) == 1
    assert len(outcome.scores) == 3


def test_an_agent_that_cannot_be_unpickled_plays_in_this_process(cli, tmp_path):
    top = "class Config:\n def __getattr__(self, name): return getattr(self.inner, name)\nconfig = Config()\n"
    write(tmp_path, top + "config.inner = 0.1", "self.price = config.real")
    assert cli("compare", "--agents", "mine.py:Mine", *UNIFORM, "--jobs", 2, "--out", "out")[0] == 0
    assert regrets("out") == [16]


@pytest.mark.ecosystem
def test_a_cluster_follows_an_edit(cli, tmp_path, cluster):
    for price in (0.25, 0.75):
        top = "import config\ndef late():\n import other; return other.HALF"
        halves = {"config": f"HALF = {price / 2}", "other": f"HALF = {price / 2}"}
        write(tmp_path, top, "self.price = config.HALF + late()", **halves)
        assert cli(*BENCHMARK, "--scheduler", cluster)[0] == 0
        assert_is_the_constant(price)


@pytest.mark.parametrize("cluster", ["processes"], indirect=True)
@pytest.mark.ecosystem
def test_an_agent_that_kills_its_dask_worker_is_named(cli, tmp_path, cluster):
    write(tmp_path, reset="os._exit(1)")
    code, _, errors = cli(*BENCHMARK, "--scheduler", cluster)
    assert (code, "mine.py:Mine failed: its worker died" in errors) == (1, True)
    assert pd.read_csv("out/summary.csv").agent.tolist() == ["ftmtrho"] * 22


@pytest.fixture
def after_saving(monkeypatch):
    """Calls a function once, when so many cells have been saved."""

    def arrange(count, action):
        save, saved = ResultFolder.save_cell, []

        @functools.wraps(save)
        def counting(*arguments, **options):
            saved.append(save(*arguments, **options))
            if len(saved) == count:
                action()

        monkeypatch.setattr(ResultFolder, "save_cell", counting)

    return arrange


def interrupt():
    raise KeyboardInterrupt


def test_saving_the_file_during_a_run_changes_nothing(cli, tmp_path, after_saving):
    write(tmp_path, "import config", config="PRICE = 0.25")
    after_saving(5, lambda: write(tmp_path, "import config", "self.price = 0.9", config="PRICE = 0.75"))
    assert cli(*BENCHMARK)[0] == 0
    assert_is_the_constant(0.25)


READERS = {
    "json": ("self.price = json.load(open('price.json'))", "price.json", "{}"),
    "module": ("import config; self.price = config.PRICE", "config.py", "PRICE = {}"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("price", [0.25, 0.75])
def test_resuming_notices_a_change_in_what_reset_loads(cli, tmp_path, after_saving, reader, price):
    reset, name, content = READERS[reader]
    write(tmp_path, reset=reset)
    (tmp_path / name).write_text(content.format(0.25))
    after_saving(5, interrupt)
    assert cli(*BENCHMARK)[0] == 130
    (tmp_path / name).write_text(content.format(price))
    assert ("mine.py:Mine (3)" in cli(*BENCHMARK)[1]) == (price == 0.25)
    assert_is_the_constant(price)


def test_resuming_notices_that_a_policy_file_was_replaced(cli, tmp_path, after_saving):
    command = ("benchmark", "--suite", "v1", "--quick", "--jobs", 1, "--agents", "policy.npz", "--out")
    shutil.copy(ROOT / "brokerage_gym/agents/weights/full.npz", "policy.npz")
    after_saving(5, interrupt)
    cli(*command, "out")
    shutil.copy(ROOT / "brokerage_gym/agents/weights/learned-full.npz", "policy.npz")
    cli(*command, "out"), cli(*command, "whole")
    assert regrets("out") == regrets("whole")


def test_a_change_that_shows_at_one_horizon_is_noticed_too(cli, tmp_path, after_saving):
    write(tmp_path, reset="self.price = json.load(open('price.json'))[horizon > 100]")
    (tmp_path / "price.json").write_text("[0.25, 0.75]")
    after_saving(5, interrupt)
    cli(*BENCHMARK)
    (tmp_path / "price.json").write_text("[0.25, 0.25]")
    cli(*BENCHMARK)
    assert_is_the_constant(0.25)


def test_a_data_file_that_changes_during_a_run_gives_one_agents_score(cli, tmp_path, after_saving):
    write(tmp_path, reset=READERS["json"][0])
    (tmp_path / "price.json").write_text("0.25")
    after_saving(5, lambda: (tmp_path / "price.json").write_text("0.75"))
    assert cli(*BENCHMARK)[0] == 0
    assert_is_the_constant(0.75)


def test_an_interrupted_rerun_leaves_no_blend_in_the_folder(cli, tmp_path, after_saving):
    write(tmp_path, reset="self.price = 0.25")
    cli(*BENCHMARK)
    write(tmp_path, reset="self.price = 0.75")
    after_saving(3, interrupt)
    cli(*BENCHMARK)
    assert sum(result.agent == "mine.py:Mine" for result in load_results("out")) == 3


def test_an_agent_with_randomness_of_its_own_is_scored(cli, tmp_path):
    write(tmp_path, reset="self.price = os.urandom(1)[0] / 255")
    assert cli(*BENCHMARK)[0] == 0
    assert json.loads((tmp_path / "out/run.json").read_text())["finished"]
    assert np.ptp(load_results("out")[-1].regret) > 0


def test_a_bare_torch_module_is_refused():
    torch = pytest.importorskip("torch")
    for agent in (torch.nn.Linear(4, 1), lambda: torch.nn.Linear(4, 1)):
        with pytest.raises(bg.InputError, match="have a predict method"):
            bg.evaluate(agent, env_id="BrokerageEnv-full")
