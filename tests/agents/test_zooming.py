import gymnasium as gym
import numpy as np
import pytest
from reference import play

import brokerage_gym as bg
from brokerage_gym import Market


def last_price(market, horizon, seed):
    env = gym.make("BrokerageEnv-twobit", market=market, horizon=horizon)
    prices, counts = np.unique(
        play(bg.make_agent("zooming").attach(env), env, seed)[0][-500:], return_counts=True
    )
    return prices[counts.argmax()]


@pytest.mark.parametrize(
    "market",
    [
        Market.needle(0.43217),
        Market.mixture([Market.beta(4, 5), Market.discrete([0.45678], [1])], [0.7, 0.3]),
    ],
)
def test_it_hits_an_atom_that_is_not_round_to_the_last_bit(market):
    assert [last_price(market, 4000, seed) for seed in range(3)] == [market.optimal_price] * 3


def test_it_finds_round_prices_in_the_markets_own_units():
    rng = np.random.default_rng(0)
    bids = np.append(rng.uniform(40, 260, 900), [150] * 100)
    told = Market.from_samples(bids, 0, 293)
    untold = Market.from_samples(bids / 293)
    with_range, without = (
        bg.evaluate("zooming", market=own, horizon=10_000, runs=32) for own in (told, untold)
    )
    assert with_range.mean < 0.6 * without.mean
    assert with_range.conditions == "told the range"


@pytest.mark.parametrize(("tilt", "worse"), [(-0.06, 1 / 3), (0.06, 2 / 3)])
def test_most_runs_choose_the_better_of_two_atoms(tilt, worse):
    market = Market.four_atoms(tilt)
    regrets = bg.evaluate("zooming", market=market, horizon=10**5, runs=32).regret
    assert np.median(regrets) < 0.25 * 10**5 * (market.optimal_gain - market.expected_gain(worse))


def test_no_run_settles_on_the_price_next_to_the_needle():
    # Missing the needle costs about 10,000.
    assert bg.evaluate("zooming", market="needle", horizon=10**5, runs=192).regret.max() < 5000


def test_its_regret_is_near_adaptives_without_atoms():
    ours, rival = (bg.evaluate(name, horizon=10_000) for name in ("zooming", "adaptive"))
    assert ours.ratio_to(rival).value < 1.2
