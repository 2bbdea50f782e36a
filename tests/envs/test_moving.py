"""Schedules through the envs: contexts, memory, frames, and the IDs for drift and for contexts."""

import gymnasium as gym
import numpy as np
import pytest

import brokerage_gym as bg
from brokerage_gym import Market, Schedule
from brokerage_gym.envs.ids import ENV_IDS

NOISE = Market.uniform(0, 0.2)


def with_contexts(features, rows=8):
    return Schedule.path([0.5] * rows, NOISE, np.random.default_rng(0).random((rows, features)), "stretch")


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_nothing_shows_a_later_context_value_or_change_point(env_id):
    rng = np.random.default_rng(0)
    values, contexts = rng.uniform(0.2, 0.8, (2, 12)), rng.random((2, 12, 3))
    values[1, :6], contexts[1, :7] = values[0, :6], contexts[0, :7]
    paths = [Schedule.path(own, NOISE, rows) for own, rows in zip(values, contexts, strict=True)]
    sequences = [
        Schedule.sequence([NOISE, Market.uniform(0.7, 1)], [share, 1 - share]) for share in (0.5, 0.9)
    ]
    for pair in (paths, sequences):
        envs = [gym.make(env_id, market=schedule, horizon=12) for schedule in pair]
        seen = [
            [env.reset(seed=0), *(env.step(np.array([0.1], np.float32)) for _ in range(12))] for env in envs
        ]
        alike = [np.array_equal(first[0], second[0]) for first, second in zip(*seen, strict=True)]
        assert alike[:7] == [True] * 7
        assert not all(alike)
        assert not [
            outcome for outcomes in seen for outcome in outcomes if outcome[-1] or outcome[0].size > 64
        ]


def test_an_envs_d_is_fixed_and_a_refusal_changes_nothing():
    env = gym.make("BrokerageEnv-full", market=with_contexts(2), horizon=8)
    assert env.observation_space.shape == (6,)
    env.reset(seed=0)
    for market in (with_contexts(3), "smooth", "context", "gaps", "uniform"):
        with pytest.raises(bg.InputError, match=r"made for contexts of d = 2, but the market has d = [035]"):
            env.reset(options={"market": market})
    assert env.reset()[0][4:].tolist() == with_contexts(2).parameters["contexts"][0]
    envs = gym.make_vec("BrokerageEnv-full", 2, horizon=[3, 9])
    envs.reset(seed=0)
    short = {"market": Schedule.path([0.5] * 8, NOISE)}
    with pytest.raises(bg.InputError, match="too few for a window of 9"):
        envs.reset(options=short)
    envs.reset(options={**short, "reset_mask": np.array([True, False])})
    assert envs.markets[0].density_bound == pytest.approx(5)


def test_a_schedule_is_stored_once_and_a_prior_does_not_grow_with_the_horizon():
    schedule = with_contexts(20, 5000)
    for source, copies in ((schedule, 1), (lambda rng: schedule, 2)):
        envs = gym.make_vec("BrokerageEnv-full", 300, market=source)
        envs.reset(seed=0), envs.reset()
        assert envs.games.tables.values.size == copies * schedule._table.size
    for prior in ("drift", "random-walk", "level-switches"):
        short, long = (
            gym.make_vec("BrokerageEnv-full", 4, market=prior, horizon=rounds) for rounds in (10, 10**9)
        )
        short.reset(seed=0), long.reset(seed=0)
        assert short.games.tables.values.size == long.games.tables.values.size


def test_a_frame_shows_the_best_price_of_each_recent_round():
    env = gym.make(
        "BrokerageEnv-full",
        market=Schedule.path([0.25, 0.75], NOISE, rows="stretch"),
        horizon=100,
        render_mode="rgb_array",
    )
    env.reset(seed=0)
    for _ in range(100):
        env.step(0.5)
    rows, columns = np.nonzero((env.render()[330:] == (0x1A, 0x98, 0x50)).all(axis=2))
    prices = (columns - 30) / 580
    assert prices[rows < 30] == pytest.approx(0.75, abs=0.005)
    assert prices[rows > 40] == pytest.approx(0.25, abs=0.005)
    assert rows.min() < 30 < 40 < rows.max()


@pytest.mark.parametrize("feedback", ["full", "twobit"])
@pytest.mark.parametrize(
    ("kind", "memories"), [("Drift", (2, 4, 8, 16, 32, 128, 512)), ("Context", (8, 32, 128, 512, np.inf))]
)
def test_the_statistics_are_fading_sums_of_the_raw_observations(kind, memories, feedback):
    env = gym.make(f"Brokerage{kind}-{feedback}-v0", horizon=40)
    game = gym.make(f"BrokerageEnv-{feedback}", market=kind.lower(), horizon=40)
    env.reset(seed=9), env.step([0.3])
    env.reset(seed=0)
    raws = [game.reset(seed=0)[0]]
    for played, action in enumerate(np.random.default_rng(0).uniform(-0.5, 0.5, 39), 1):
        statistics = env.step([action])[0]
        raws.append(game.step((action + 1) / 2)[0])
        first, second, price, _ = np.array(raws)[1:, :4].T
        bits = feedback == "twobit"
        level, other = (
            (2 * price - 1, first + second - 1) if bits else (first + second - 1, 4 * abs(first - second))
        )
        expected = [*np.log1p([played, 40 - played]) / 2 - [2, 3], level[-1], other[-1]]
        for memory in memories:
            weights = (1 - 1 / memory) ** np.arange(played)[::-1]
            weights /= weights.sum()
            levels, others = level - weights @ level, other - weights @ other
            expected += [weights @ level, weights @ other, 5 * levels[-1], 5 * (weights @ levels**2) ** 0.5]
            expected += [20 * weights @ (levels * others)] * bits
            if kind == "Context":
                past = np.array(raws)[:-1, 4:]
                likeness = past @ (raws[-1][4:] - weights @ past)
                expected += [24 * weights @ (likeness * signal) for signal in (levels, others)]
        assert statistics == pytest.approx(np.clip(expected, -5, 5), abs=1e-3)
