import dataclasses

import numpy as np
import pytest
from scipy import stats

import brokerage_gym as bg
from brokerage_gym.evaluation.statistics import mean_interval


@pytest.mark.parametrize(("agent", "market"), [("adaptive", "gaps"), ("ftmtrho", "four-atoms")])
def test_intervals_over_32_runs_cover_the_truth_on_long_tails(agent, market):
    """Student's interval alone covers it 87 or 88 times in 100."""
    population = bg.evaluate(agent, market=market, runs=4000, seed=3).regret
    low, high = mean_interval(np.random.default_rng(0).choice(population, (32, 4000)))
    assert 0.92 < np.mean((low <= population.mean()) & (population.mean() <= high)) < 0.97


def test_without_skew_it_is_students_interval():
    samples = np.array([9.0, 10, 11, 12, 13])
    assert mean_interval(samples) == pytest.approx(stats.t.interval(0.95, 4, 11, stats.sem(samples)))
    assert mean_interval(np.ones(5)) == (1, 1)


@pytest.mark.parametrize("spread", [0.0, 0.02, 0.3])
def test_an_interval_over_training_seeds_holds_both_noises(spread):
    rng, population = np.random.default_rng(0), bg.evaluate("ftm", runs=4000, seed=3).regret
    regrets = rng.choice(population, (256, 1, 2000)) * rng.normal(1, spread, (3, 2000))
    low, high = mean_interval(regrets.mean(axis=1), regrets.mean(axis=0))
    assert 0.935 < np.mean((low <= population.mean()) & (population.mean() <= high)) < 0.985


def test_a_row_of_equal_checkpoints_keeps_the_noise_of_runs():
    assert bg.evaluate(["ftm"] * 3).interval == pytest.approx(bg.evaluate("ftm").interval)


def test_a_ratio_is_paired():
    own, rival = bg.evaluate("ftrho"), bg.evaluate("ftm")
    expected = stats.bootstrap(
        (own.regret, rival.regret), lambda a, b: a.mean() / b.mean(), paired=True, method="percentile", rng=1
    ).confidence_interval
    ratio = own.ratio_to(rival)
    assert ratio.value == pytest.approx(own.mean / rival.mean)
    assert (ratio.low, ratio.high) == pytest.approx(tuple(expected), rel=0.01)
    assert dataclasses.astuple(bg.evaluate("ftmtrho").ratio_to(rival)) == (1, 1, 1)


def test_a_ratio_holds_the_noise_of_either_sides_checkpoints():
    prices, trial = (
        [f"constant(price={price})" for price in (0.1, 0.12, 0.14)],
        {"feedback": "full", "market": "uniform"},
    )
    row, single = bg.evaluate(prices, **trial), bg.evaluate("constant(price=0.3)", **trial)
    means = 1000 * (0.5 - np.array([0.1, 0.12, 0.14])) ** 2
    reach = stats.t.ppf(0.975, 2) * stats.sem(means) / means.mean()
    for ratio in (row.ratio_to(single), single.ratio_to(row)):
        assert (ratio.low / ratio.value, ratio.high / ratio.value) == pytest.approx(
            (1 - reach, 1 + reach), rel=1e-5
        )


def test_results_on_different_runs_are_refused():
    def result(**changes):
        return bg.evaluate(
            "ftm", **{"market": lambda rng: bg.Market.needle(0.4), "horizon": 9, "runs": 4, **changes}
        )

    for name, value in {
        "seed": 1,
        "horizon": 10,
        "runs": 5,
        "market": lambda rng: bg.Market.needle(0.3),
    }.items():
        with pytest.raises(bg.InputError, match=f"differ in their {name}"):
            result().ratio_to(result(**{name: value}))
    assert result().ratio_to(result(market="needle:0.4")).value == 1
    assert np.isnan(result(runs=1).ratio_to(result(runs=1)).low)
