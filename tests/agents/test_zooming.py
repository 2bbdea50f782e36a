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


def test_it_chooses_the_better_of_two_atoms():
    for tilt in (-0.06, 0.06):
        market = Market.four_atoms(tilt)
        assert last_price(market, 30_000, 0) == market.optimal_price


def test_its_regret_is_sublinear_with_atoms_and_near_adaptives_without():
    short, long = (
        bg.evaluate("zooming", market="needle", horizon=rounds, runs=8).mean for rounds in (10**4, 10**5)
    )
    assert long < 3.5 * short
    ours, rival = (bg.evaluate(name, horizon=10_000) for name in ("zooming", "adaptive"))
    assert ours.ratio_to(rival).value < 1.2
