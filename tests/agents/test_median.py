import gymnasium as gym
import numpy as np
import pytest
from reference import on_grid, play

import brokerage_gym as bg


def test_each_price_is_a_step_towards_the_median():
    prices, valuations, _ = play(
        bg.make_agent("median", step=0.9), gym.make("BrokerageEnv-twobit", horizon=99), 0
    )
    expected = [0.5]
    for played, pair in enumerate(np.reshape(valuations, (-1, 2))[:-1], 1):
        step = 0.9 / played * (np.mean(expected[-1] <= pair) - 0.5)
        expected.append(on_grid(np.clip(expected[-1] + step, 0, 1)))
    assert prices == expected


def test_it_beats_etc_early_and_then_loses_what_the_median_does():
    assert bg.evaluate("median").ratio_to(bg.evaluate("etc-blind")).high < 0.6
    market = bg.Market.piecewise([0, 0.5, 1], [1.6, 0.4])
    result = bg.evaluate("median(step=1)", market=market, horizon=10**5, runs=8)
    assert result.mean / 10**5 == pytest.approx(market.optimal_gain - market.expected_gain(0.3125), rel=0.1)


@pytest.mark.parametrize("horizon", [100, 1000, 10_000])
def test_the_default_step_is_about_the_best(horizon):
    default, *others = (
        bg.evaluate(f"median(step={step})", horizon=horizon, runs=600).mean
        for step in (None, 0.1, 0.12, 0.15, 0.2, 0.25)
    )
    assert default < 1.05 * min(others)
