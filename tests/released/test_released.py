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

RELEASES = Path(__file__).parent
STORED = RELEASES / "1.0.0"
REGRETS = {
    " ".join([file.parent.name, *map(str, call.values())]): (file.parent, call, regret)
    for file in sorted(RELEASES.glob("*/regrets.jsonl"))
    for call, regret in map(json.loads, file.read_text().splitlines())
}


@pytest.mark.parametrize(("release", "call", "regret"), REGRETS.values(), ids=REGRETS)
def test_each_agent_and_model_has_its_regret(release, call, regret, monkeypatch):
    monkeypatch.chdir(release)
    # Processors differ in how they round a network's sums, and two bits magnify that.
    is_network = call["agent"].startswith("ppo") or "." in call["agent"]
    tolerance = (
        1e-9 if not is_network else 0.2 if call["horizon"] > 30 and call["feedback"] == "twobit" else 1e-4
    )
    assert bg.evaluate(**call, runs=3, seed=5).regret == pytest.approx(regret, rel=tolerance, abs=1e-12)


@pytest.mark.parametrize(
    "folder", [str(path.parent.relative_to(RELEASES)) for path in sorted(RELEASES.glob("*/*/run.json"))]
)
def test_a_folders_cells_hold_what_its_tables_say(folder):
    results, summary = load_results(RELEASES / folder), pd.read_csv(RELEASES / folder / "summary.csv")
    runs = pd.read_csv(RELEASES / folder / "runs.csv").set_index(["agent", "market", "horizon"]).sort_index()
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
        ("1.0.0/compare", "compare --market bids.csv --agents ftm,etc,policy.npz --horizon 50 --runs 4"),
        ("1.0.0/beta", "compare --market beta:2.5,4 --agents ftm --horizon 50 --runs 4"),
        ("1.0.0/benchmark", "benchmark --quick --agents ftm"),
        ("2.0.0/schedule", "compare --market schedule.json --agents ridge,contextual --horizon 50 --runs 4"),
        ("2.0.0/drifting", "benchmark --quick --agents discounted --jobs 1"),
    ],
)
def test_the_same_command_runs_again_in_its_folder(cli, tmp_path, folder, command):
    release, folder = (RELEASES / folder).parent, Path(folder).name
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    assert cli(*command.split(), "--out", folder)[0] == 0
    for table in {"runs.csv", "scores.csv"} & {path.name for path in (release / folder).iterdir()}:
        now, stored = (pd.read_csv(root / folder / table) for root in (tmp_path, release))
        pd.testing.assert_frame_equal(now[stored.columns], stored, rtol=1e-4)
    assert len(load_results(tmp_path / folder)) == len(load_results(release / folder))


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
