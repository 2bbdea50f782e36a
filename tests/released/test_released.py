"""What users stored with each release opens whole, and gives the same figures."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec
from stable_baselines3 import PPO

import brokerage_gym as bg
from brokerage_gym.evaluation.bounds import paper_bound
from brokerage_gym.experiments.folder import load_results
from brokerage_gym.sb3 import export_policy, make_vec_env

STORED = Path(__file__).with_name("1.0.0")
REGRETS = [json.loads(line) for line in (STORED / "regrets.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("call", "regret"), REGRETS, ids=[" ".join(map(str, call.values())) for call, _ in REGRETS]
)
def test_each_agent_and_model_has_its_regret(call, regret, monkeypatch):
    monkeypatch.chdir(STORED)
    # Processors differ in how they round a network's sums, and two bits magnify that.
    is_network = call["agent"].startswith("ppo") or "." in call["agent"]
    tolerance = (
        1e-9 if not is_network else 0.2 if call["horizon"] > 30 and call["feedback"] == "twobit" else 1e-4
    )
    assert bg.evaluate(**call, runs=3, seed=5).regret == pytest.approx(regret, rel=tolerance, abs=1e-12)


@pytest.mark.parametrize("folder", ["compare", "checkpoints", "benchmark"])
def test_a_folders_cells_hold_what_its_tables_say(folder):
    results, summary = load_results(STORED / folder), pd.read_csv(STORED / folder / "summary.csv")
    runs = pd.read_csv(STORED / folder / "runs.csv").set_index(["agent", "market", "horizon"]).sort_index()
    assert len(results) == len(summary)
    for result in results:
        (row,) = summary.query(
            "agent == @result.agent and market == @result.market and horizon == @result.horizon"
        ).itertuples()
        assert (result.mean, result.checkpoints) == pytest.approx((row.regret_mean, row.checkpoints))
        assert (paper_bound(result) or np.nan) == pytest.approx(row.paper_bound, nan_ok=True)
        assert result.regret == pytest.approx(
            runs.loc[result.agent, result.market, result.horizon].regret.to_numpy()
        )


def test_a_stored_result_can_be_compared_with_a_new_one():
    (stored,) = (result for result in load_results(STORED / "checkpoints") if result.agent == "ftm")
    assert bg.evaluate("ftm", horizon=50, runs=4).ratio_to(stored).value == pytest.approx(1)


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("compare", "compare --market bids.csv --agents ftm,etc,policy.npz --horizon 50 --runs 4"),
        ("beta", "compare --market beta:2.5,4 --agents ftm --horizon 50 --runs 4"),
        ("benchmark", "benchmark --quick --agents ftm"),
    ],
)
def test_the_same_command_runs_again_in_its_folder(cli, tmp_path, folder, command):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    assert cli(*command.split(), "--out", folder)[0] == 0
    for table in {"runs.csv", "scores.csv"} & {path.name for path in (STORED / folder).iterdir()}:
        now, stored = (pd.read_csv(root / folder / table) for root in (tmp_path, STORED))
        pd.testing.assert_frame_equal(now[stored.columns], stored, rtol=1e-4)
    assert len(load_results(tmp_path / folder)) == len(load_results(STORED / folder))


def test_a_saved_model_exports_as_it_did_and_trains_on(tmp_path):
    model = PPO.load(STORED / "offset.zip", make_vec_env("BrokerageRL-twobit-v0", 2))
    export_policy(model, tmp_path / "policy.npz")
    np.testing.assert_equal(*(dict(np.load(folder / "policy.npz")) for folder in (tmp_path, STORED)))
    assert model.learn(64).num_timesteps == 64


def test_saved_specs_make_their_envs():
    wrapped, guided, vector = map(EnvSpec.from_json, json.loads((STORED / "specs.json").read_text()))
    env = gym.make(wrapped)
    assert "regret" in env.reset(seed=0)[1]
    assert (env.unwrapped.feedback, env.unwrapped.market) == ("twobit", bg.Market.beta(2, 5))
    assert gym.make(guided).reset(seed=0)[0].shape == (9,)
    assert gym.make_vec(vector).reset(seed=0)[0].shape == (2, 46)
