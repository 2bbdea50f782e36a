"""What each round of a schedule plays, held against sums over valuations."""

import json
import pickle
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from reference import gain_over_pairs, on_grid, random_market, regret_env

import brokerage_gym as bg
from brokerage_gym import Market, Schedule
from brokerage_gym.markets import CONTEXT_PRIORS, DRIFT_PRIORS, PRIORS

NOISE = Market.piecewise([0.1, 0.15, 0.35], [12, 2])
NOISE_PIECES = [(0.1, 0.15, 0.6), (0.15, 0.35, 0.4)]
PINNED = {
    "level-switches": (1.96698565, 2.06597457),
    "shape-switches": (1.82915299, 1.91927755),
    "random-walk": (1.72861842, 1.78443229),
    "trend": (1.52853559, 1.58771399),
    "season": (1.89602114, 1.94687208),
    "linear-2": (1.56303889, 0.27511099),
    "linear-5": (1.42687372, 0.33898618),
    "linear-20": (1.11413611, 1.00904917),
    "irrelevant": (1.55895913, 0.9996286),
    "nonlinear": (1.82065784, 0.78873864),
}


def means_played(schedule, horizon, seed=0):
    env = gym.make("BrokerageEnv-full", market=schedule, horizon=horizon)
    env.reset(seed=seed)
    return [(env.market.mean, env.step(0.5))[0] for _ in range(horizon)]


def test_a_sequences_regret_is_the_brute_force_sum():
    rng = np.random.default_rng(0)
    for kinds in (["continuous", "discrete", "mixed"], ["mixed"] * 5):
        markets, pieces = zip(*(random_market(rng, kind) for kind in kinds), strict=True)
        env = regret_env("BrokerageEnv-twobit", market=Schedule.sequence(markets), horizon=4 * len(kinds))
        env.reset(seed=0)
        for played in range(4 * len(kinds)):
            own, price = pieces[played // 4], on_grid(rng.choice([rng.random(), 5 / 12]))
            candidates = [sum((low + high) / 2 * mass for low, high, mass in own), *(low for low, *_ in own)]
            best = max(gain_over_pairs(candidate, own) for candidate in candidates)
            assert env.step(price)[4]["regret"] == pytest.approx(best - gain_over_pairs(price, own), abs=1e-6)


@pytest.mark.parametrize("rows", ["window", "stretch", "shuffle"])
def test_a_paths_regret_and_valuations_follow_the_row_that_it_shows(rows):
    rng = np.random.default_rng(1)
    values = rng.uniform(0.1, 0.8, 300)
    env = regret_env(
        "BrokerageEnv-full", market=Schedule.path(values, NOISE, values[:, None], rows), horizon=200
    )
    (observation, _), noises, realized = env.reset(seed=0), [], 0.0
    for _ in range(200):
        value, price = observation[4], on_grid(rng.choice([rng.random(), observation[4] + 0.02]))
        pieces = [
            (low + value - NOISE.mean, high + value - NOISE.mean, mass) for low, high, mass in NOISE_PIECES
        ]
        market = env.unwrapped.market
        assert market.expected_gain(price) == pytest.approx(gain_over_pairs(price, pieces), abs=1e-9)
        observation, gain, _, _, info = env.step(price)
        expected = gain_over_pairs(value, pieces) - gain_over_pairs(price, pieces)
        assert info["regret"] == pytest.approx(expected, abs=1e-6)
        noises += list(observation[:2] - value + NOISE.mean)
        realized += np.ptp(observation[:2]) * (min(observation[:2]) <= value <= max(observation[:2])) - gain
    assert info["realized_regret"] == pytest.approx(realized)
    assert observation[4] == 0
    alone = gym.make("BrokerageEnv-full", market=NOISE, horizon=200)
    alone.reset(seed=0)
    assert noises == pytest.approx(np.ravel([alone.step(0.5)[0][:2] for _ in range(200)]))


@pytest.mark.parametrize("market", [Market.beta(2, 5), Market.four_atoms(0.1)])
def test_a_sequence_of_one_market_is_that_market(market):
    envs = [
        regret_env("BrokerageEnv-full", market=own, horizon=70)
        for own in (market, Schedule.sequence([market]))
    ]
    assert [env.reset(seed=3)[1] for env in envs]
    for price in np.random.default_rng(0).random(70):
        (first, *rest), (second, *others) = (env.step(price) for env in envs)
        assert (first.tolist(), rest) == (second.tolist(), others)
    assert envs[1].unwrapped.market == market
    results = [
        bg.evaluate("ftmtrho", market=own, runs=4) for own in (market, Schedule.sequence([market] * 3))
    ]
    assert results[0].curves.tolist() == results[1].curves.tolist()


@pytest.mark.parametrize(
    ("shares", "horizon"),
    [
        (["0.7", "0.1", "0.2"], 10),
        (["0.1"] * 10, 1000),
        (["1/3"] * 3, 7),
        (["0", "0.5", "0", "0.5"], 3),
        (["1/49"] * 49, 98),
    ],
)
def test_each_market_ends_on_the_stated_round(shares, horizon):
    shares = list(map(Fraction, shares))
    markets = [Market.discrete([place / 64], [1]) for place in range(len(shares))]
    ends = [int(horizon * sum(shares[: place + 1])) for place in range(len(shares))]
    expected = [sum(end <= played for end in ends) / 64 for played in range(horizon)]
    assert means_played(Schedule.sequence(markets, list(map(float, shares))), horizon) == expected


def test_the_three_orders_of_rows():
    values = np.linspace(0.2, 0.7, 6)

    def rows_played(rows, horizon, seed=0):
        return np.rint(
            10 * np.array(means_played(Schedule.path(values, NOISE, rows=rows), horizon, seed)) - 2
        )

    assert rows_played("stretch", 12).tolist() == np.repeat(range(6), 2).tolist()
    assert rows_played("stretch", 3).tolist() == [0, 2, 4]
    assert rows_played("window", 6).tolist() == list(range(6))
    assert {tuple(rows_played("window", 4, seed)) for seed in range(30)} == {
        tuple(range(n, n + 4)) for n in range(3)
    }
    assert np.bincount(rows_played("shuffle", 600).astype(int)) == pytest.approx([100] * 6, abs=30)


@pytest.mark.parametrize(
    "schedule",
    [
        Schedule.sequence([Market.needle(0.4), Market.from_samples([3, 7, 7]), NOISE], [0.2, 0.3, 0.5]),
        Schedule.path([0.3, 0.6, 0.5], NOISE, [[0, 1], [0.5, 0.25], [1, 1]], "shuffle"),
        PRIORS["drift"](np.random.default_rng(0)),
        PRIORS["drift"](np.random.default_rng(3)),
        PRIORS["context"](np.random.default_rng(0)),
    ],
    ids=repr,
)
def test_a_schedule_survives_json_and_pickling_in_mid_episode(schedule):
    env = regret_env("BrokerageEnv-full", market=schedule, horizon=20)
    twins = [
        gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json())),
        regret_env("BrokerageEnv-full", market=json.dumps(schedule.to_dict()), horizon=20),
    ]
    for own in (env, *twins):
        own.reset(seed=1), own.step(0.5)
    twins.append(pickle.loads(pickle.dumps(env)))
    for _ in range(19):
        observation, *_, info = env.step(0.5)
        for twin in twins:
            other, *_, other_info = twin.step(0.5)
            assert (other, other_info) == (pytest.approx(observation), pytest.approx(info))
    assert bg.resolve_market(schedule.to_dict()).value_range == schedule.value_range


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Schedule.path([0.5] * 3, NOISE, [[0, 1], [0, 1], [0]]), "ragged: row 2 has 1"),
        (lambda: Schedule.path([0.5] * 2, NOISE, [[0, 1], [0, np.nan]]), "row 1 has nan in column 1"),
        (lambda: Schedule.path([0.5] * 2, NOISE, [[0, 1], [1.5, 0]]), "row 1 has 1.5"),
        (lambda: Schedule.path([0.5] * 2, NOISE, [0, 1]), r"shape \(2, d\)"),
        (lambda: Schedule.path([0.5] * 2, NOISE, [[0]]), r"shape \(2, d\)"),
        (lambda: Schedule.path([0.5], NOISE, [["a"]]), "numeric"),
        (lambda: Schedule.path([0.5], NOISE, [[[0], 1]]), "contexts"),
        (lambda: Schedule.path([0.5], NOISE, np.zeros((1, 1001))), "limits are d = 1,000"),
        (
            lambda: Schedule.path([0.5] * 10**6, NOISE, np.broadcast_to(0.0, (10**6, 999))),
            "200,000,000 entries",
        ),
        (lambda: Schedule.path(np.broadcast_to(0.5, 10**7 + 1), NOISE), "limit is 10,000,000"),
        (lambda: Schedule.path([0.5, 0.83], NOISE), r"row 1 could leave \[0, 1\].*\[0.075, 0.825\]"),
        (lambda: Schedule.path([0.07], NOISE), "row 0 could leave"),
        (lambda: Schedule.path([0.5, np.nan], NOISE), r"values\[1\]"),
        (lambda: Schedule.path([0.5], Market.discrete([0.1, 0.2], [0.5, 0.5])), "noise has atoms"),
        (lambda: Schedule.path([0.5], "uniform"), "noise must be a Market"),
        (lambda: Schedule.path([0.5], NOISE, rows="strech"), "Did you mean 'stretch'"),
        (lambda: Schedule.sequence([]), "non-empty list"),
        (lambda: Schedule.sequence([NOISE] * 2, [1, 1]), "sum to 1"),
        (lambda: Schedule.sequence([Market.from_samples([1, top]) for top in (5, 6)]), "different ranges"),
        (lambda: Schedule(np.zeros(99)), "Schedule.sequence or"),
        (
            lambda: gym.make("BrokerageEnv-full", market=Schedule.path([0.5] * 9, NOISE), horizon=10),
            "9 rows, too few",
        ),
        (lambda: bg.evaluate("ftm", market=lambda rng: Schedule.path([0.5] * 9, NOISE)), "9 rows, too few"),
    ],
)
def test_bad_schedules_are_refused_by_name(make, cause):
    with pytest.raises(bg.InputError, match=cause):
        make()


def test_the_priors_are_as_documented():
    for name, prior in {**DRIFT_PRIORS, **CONTEXT_PRIORS}.items():
        for seed in range(20):
            spec = prior(np.random.default_rng(seed)).parameters
            if name.endswith("switches"):
                assert 2 <= len(spec["markets"]) - 1 <= 10
            else:
                assert 0.1 <= np.ptp(spec["values"]) <= 0.4
            if name.startswith(("linear", "irrelevant")):
                weights, residuals, *_ = np.linalg.lstsq(spec["contexts"], spec["values"], rcond=None)
                assert residuals < 1e-20
                assert np.sum(abs(weights[1:]) > 1e-9) == (2 if name == "irrelevant" else len(weights) - 1)


def test_the_held_out_priors_are_pinned():
    assert list(PINNED) == [*DRIFT_PRIORS, *CONTEXT_PRIORS]
    for name, figures in PINNED.items():
        found = [bg.evaluate(agent, market=name, horizon=100, runs=8).mean for agent in ("ftm", "ridge")]
        assert found == pytest.approx(figures, abs=1e-6), name
