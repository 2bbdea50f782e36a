"""The v1 IDs: bookkeeping that holds no answer, and an action that reaches every atom."""

import gymnasium as gym
import numpy as np
import pytest

import brokerage_gym as bg
from brokerage_gym import Market

KNOTS = np.linspace(0, 1, 17)


def shared_out(points):
    """A row for each point, with its weight on each knot."""
    return np.maximum(1 - 16 * np.abs(np.reshape(points, (-1, 1)) - KNOTS), 0)


def of_bits(history):
    prices, bits = history[:, 2], history[:, :2].sum(axis=1)
    accepts, rejects = bits @ shared_out(prices), (2 - bits) @ shared_out(prices)
    above, below = np.cumsum(accepts[::-1])[::-1], np.cumsum(rejects)
    return [
        *(2 * prices[-1] - 1, bits[-1] - 1, 2 * prices.mean() - 1),
        *(accepts - rejects) / (accepts + rejects + 0.3),
        *np.log1p(accepts + rejects) / 4,
        *(above - below) / (above + below + 0.3),
    ]


def of_valuations(history):
    centred = 2 * history[:, :2].ravel() - 1
    spread = 1 + np.log(max(centred.std(), 1e-4)) / 2
    return [
        centred.mean(),
        spread,
        centred.min(),
        centred.max(),
        *4 * shared_out(history[:, :2]).mean(axis=0),
    ]


@pytest.mark.parametrize(("feedback", "reference"), [("twobit", of_bits), ("full", of_valuations)])
def test_the_statistics_are_counts_and_sums_of_the_raw_observations(feedback, reference):
    env = gym.make(f"BrokerageRL-{feedback}-v1", horizon=60)
    game, rng = bg.RegretWrapper(gym.make(f"BrokerageEnv-{feedback}", horizon=60)), np.random.default_rng(0)
    first = env.reset(seed=7)[0]
    for seed in (0, None):
        assert np.array_equal(env.reset(seed=seed)[0], first)
        history = [game.reset(seed=seed)[0]]
        for played, action in enumerate(rng.uniform(-1.1, 1.1, 60), 1):
            (statistics, reward, *_), (raw, *_, truth) = env.step([action]), game.step((action + 1) / 2)
            history.append(raw)
            clock = np.log1p([played, 60 - played]) / 2 - [2, 3]
            assert statistics == pytest.approx([*clock, *reference(np.array(history[1:]))], abs=1e-5)
            assert reward == -truth["regret"]


def test_no_entry_of_the_two_bit_statistics_is_a_good_action():
    class Copying:
        def __init__(self, entry):
            self.entry = entry

        def predict(self, observations, state=None, episode_start=None, deterministic=False):
            return observations[:, self.entry], None

    trial = {"horizon": 300, "runs": 32}
    regrets = [
        bg.evaluate(Copying(entry), env_id="BrokerageRL-twobit-v1", **trial).mean for entry in range(56)
    ]
    assert min(regrets) > 1.5 * bg.evaluate("etc-blind", **trial).mean


@pytest.mark.parametrize("observation", ["statistics", "raw"])
def test_the_nearest_action_posts_each_atom(observation):
    atoms = np.float32([0, *10 ** np.random.default_rng(0).uniform(-5, 0, 63)])
    game = {"market": Market.discrete(atoms, np.full(64, 1 / 64)), "observation": observation}
    actions = (2 * atoms.astype(float) - 1).astype(np.float32)
    assert np.mean((actions.astype(float) + 1) / 2 != atoms) > 0.5
    envs, env = gym.make_vec("BrokerageRL-full-v1", 64, **game), gym.make("BrokerageRL-twobit-v1", **game)
    envs.reset(), env.reset(), envs.step(actions)
    assert envs.last_prices.tolist() == [(env.step(action[None]), env.last_price)[1] for action in actions]
    assert envs.last_prices.tolist() == atoms.tolist()
    envs.step(beside := np.nextafter(actions, np.float32(1)))
    assert envs.last_prices.tolist() == np.float32((beside.astype(float) + 1) / 2).tolist()


def test_the_guided_summary_is_not_on_offer():
    with pytest.raises(bg.InputError, match="Choose from: statistics, raw"):
        gym.make("BrokerageRL-twobit-v1", observation="summary")
