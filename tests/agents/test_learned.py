import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from reference import ROOT, play

import brokerage_gym as bg
from brokerage_gym.agents import LearnedPolicy

WEIGHTS = ROOT / "brokerage_gym/agents/weights"


@pytest.mark.parametrize(
    ("feedback", "rival", "horizon", "most"),
    [
        ("full", "ftm", 1000, 0.96),
        ("twobit", "adaptive", 1000, 1.0),
        ("twobit", "median", 1000, 0.9),
        ("twobit", "etc", 10_000, 0.6),
    ],
)
def test_it_beats_the_hand_written_agents(feedback, rival, horizon, most):
    trial = {"feedback": feedback, "horizon": horizon, "runs": 1000, "seed": 2}
    assert bg.evaluate("learned", **trial).ratio_to(bg.evaluate(rival, **trial)).high < most


@pytest.mark.parametrize("feedback", ["full", "twobit"])
def test_all_its_skill_is_in_the_weights(tmp_path, feedback):
    with np.load(WEIGHTS / f"learned-{feedback}.npz") as arrays:
        np.savez(
            tmp_path / "blank.npz",
            **{name: 0 * array if array.ndim else array for name, array in arrays.items()},
        )
    assert bg.evaluate(tmp_path / "blank.npz").mean >= bg.evaluate("constant", feedback=feedback).mean


def test_full_feedback_prices_follow_a_plain_transcription():
    agent, knots = LearnedPolicy.shipped("full"), np.arange(-16, 17)
    prices, valuations, _ = play(agent, gym.make("BrokerageEnv-full"), 0)
    centre, offsets, arrays = 0.5, np.sign(knots) * (knots / 16) ** 2, np.load(WEIGHTS / "learned-full.npz")
    for played in range(40):
        seen = np.array(valuations[: 2 * played]) - centre
        counts = np.array([np.interp(seen, offsets, row).sum() for row in np.eye(33)])
        room = np.where(knots > 0, 1 - centre, np.where(knots < 0, centre, 1))
        values = [
            *5 * counts / (2 * played + 0.5),
            *0.3 * np.log1p(counts),
            *(2 * played - 2 * np.cumsum(counts) + counts) / (2 * played + 0.5),
            *np.clip((256 * room - knots**2) / (4 * abs(knots) + 1), -0.5, 0.5) - 0.5,
            *(4 * centre - 2, np.log1p(played) / 2 - 2, np.log1p(1000 - played) / 2 - 3),
        ]
        for depth in range(4):
            values = (
                arrays[f"weight_{depth}"] @ (np.maximum(values, 0) if depth else values)
                + arrays[f"bias_{depth}"]
            )
        centre += values[0] / (1 + np.exp(2 - values[1]))
        assert prices[played] == pytest.approx(centre, abs=1e-5)


def test_it_runs_without_torch():
    code = "import sys, brokerage_gym as bg; bg.evaluate('learned', feedback='twobit'); "
    code += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
