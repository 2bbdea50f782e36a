import gymnasium as gym
import numpy as np
import pytest

import brokerage_gym as bg
from brokerage_gym import Market

FAR_CLUSTER = Market.mixture([Market.uniform(0.1, 0.3), Market.uniform(0.9, 0.95)], [0.98, 0.02])


def test_it_is_told_nothing():
    assert bg.evaluate("adaptive", horizon=5, runs=2).needs == ()


@pytest.mark.parametrize(("market", "most"), [("smooth", 0.55), ("uniform", 0.8), (FAR_CLUSTER, 0.9)])
@pytest.mark.parametrize("horizon", [1000, 10_000])
def test_it_beats_the_better_etc(market, most, horizon):
    means = {
        name: bg.evaluate(name, market=market, horizon=horizon, runs=400, seed=1).mean
        for name in ("adaptive", "etc", "etc-blind")
    }
    assert means["adaptive"] < most * min(means["etc"], means["etc-blind"])


@pytest.mark.parametrize("market", [FAR_CLUSTER, Market.beta(2, 5)])
def test_its_regret_grows_about_as_the_root_of_the_horizon(market):
    short, long = (
        bg.evaluate("adaptive", market=market, horizon=horizon, runs=100).mean for horizon in (10**5, 10**6)
    )
    assert long < 1.25 * 10**0.5 * short


@pytest.mark.parametrize("pattern", ["uniform", "crowded", "edges", "bisection", "contrary"])
def test_the_fit_stays_finite_whatever_a_policy_posts(pattern):
    rng, envs, horizon = np.random.default_rng(0), 32, 1500
    agent, centres = bg.make_agent("adaptive"), rng.random(envs)
    agent.attach(gym.make_vec("BrokerageEnv-twobit", envs, horizon=horizon))
    state, own_prices = agent.predict(np.zeros((envs, 4)))[1], []
    for played in range(1, horizon + 1):
        tiny = rng.choice([-1, 1], envs) * 10 ** rng.uniform(-8, 0, envs)
        prices = {
            "crowded": centres + tiny,
            "edges": tiny % 1,
            "bisection": centres + (-0.9) ** (played % 200),
        }.get(pattern, rng.random(envs)).clip(0, 1)
        bits = (prices > centres) if pattern == "contrary" else (prices <= centres)
        observations = np.column_stack([bits, bits, prices, np.full(envs, played / horizon)])
        own_prices.append(agent.predict(observations, state)[0][:, 0])
    assert np.isfinite(own_prices).all()
    if pattern not in ("contrary", "edges"):
        assert np.median(own_prices[-100:], axis=0) == pytest.approx(centres, abs=0.02)
