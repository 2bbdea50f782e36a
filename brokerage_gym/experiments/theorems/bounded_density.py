"""Figure 1 and Theorems 1 to 5: markets with a density bounded by M."""

import itertools
import math
from typing import Any

import numpy as np

from brokerage_gym.agents.explore_then_commit import ExploreThenCommit, tuned_exploration
from brokerage_gym.evaluation.bounds import theorem_4 as etc_bound
from brokerage_gym.evaluation.evaluate import evaluate
from brokerage_gym.evaluation.result import Result
from brokerage_gym.experiments.suite import BOUNDED_FAMILIES
from brokerage_gym.experiments.theorems.findings import (
    BROKEN,
    HOLDS,
    ILLUSTRATED,
    Bench,
    Finding,
    Line,
    Panel,
    bound_curve,
    curve,
    exponents,
)
from brokerage_gym.markets import PRIORS, Market

_ROUND_OFF = 1e-12
_EXPLORATION_FACTORS = np.array([0.25, 0.5, 1, 2, 4])


def figure_1(bench: Bench) -> Finding:
    bound, tilt = 4, 0.9
    market = Market.spike(bound, tilt)
    prices = np.linspace(0, 1, 2001)
    inside = 0.5 + np.linspace(-1, 1, 401) / (14 * bound)
    shift, height = market.optimal_price - 0.5, market.optimal_gain - market.expected_gain(0.5)
    density = Line("", np.repeat(market.knots, 2)[1:-1], np.repeat(market.densities, 2))
    return Finding(
        "Figure 1",
        "The spike's best price is 1/2 + ε/196, and it beats 1/2 by M·(ε/196)².",
        ILLUSTRATED,
        f"With M = {bound} and ε = {tilt}, the computed optimum lies ε/{tilt / shift:.1f} above 1/2, "
        f"and gains {height / (tilt / 196) ** 2:.3f}·(ε/196)² more.",
        [
            Panel("The hard density", "valuation", "density", [density], ""),
            Panel("Its expected gain", "price", "ρ", [Line("", prices, market.expected_gain(prices))], ""),
            Panel(
                "Inside the spike",
                "price",
                "ρ − ρ(1/2)",
                [Line("", inside, market.expected_gain(inside) - market.expected_gain(0.5))],
                "",
            ),
        ],
        {"shift": shift, "height": height},
    )


def theorem_1(bench: Bench) -> Finding:
    rng, prices = np.random.default_rng(0), np.linspace(0, 1, 1025)
    families = (*BOUNDED_FAMILIES, "spike")
    markets: list[Any] = [PRIORS[family](rng) for family in families for _ in range(bench.runs // 4)]
    losses = np.array(
        [market.expected_gain(market.mean) - market.expected_gain(prices) for market in markets]
    )
    bounds = np.array([market.density_bound * (prices - market.mean) ** 2 for market in markets])
    is_broken = bool((losses < -_ROUND_OFF).any() or (losses > bounds + _ROUND_OFF).any())
    share = float((losses / bounds)[bounds > 1e-6].max())
    lines = []
    for market in (Market.uniform(), Market.beta(2, 5), Market.spike(4, 0.5)):
        lines.append(Line(repr(market), prices, market.optimal_gain - market.expected_gain(prices)))
        bound = market.density_bound * (prices - market.mean) ** 2
        lines.append(Line("", prices, np.where(bound < 0.3, bound, np.nan), "--"))
    return Finding(
        "Theorem 1",
        "With density ≤ M, the mean is the best price, and p loses at most M·|p − mean|².",
        BROKEN if is_broken else HOLDS,
        f"Over {len(markets)} markets and {len(prices)} prices, the loss reaches {share:.1%} of the bound, "
        f"and no price beats the mean by more than {max(0.0, -losses.min()):.0e}.",
        [Panel("Loss and its bound (dashed)", "price", "ρ(mean) − ρ(price)", lines, "")],
        {"worst_share": share},
    )


def _growth_per_log(result: Result, first: float, last: float) -> float:
    """The slope of mean regret against ln T between two rounds."""
    window = (result.rounds >= first) & (result.rounds <= last)
    return float(np.polyfit(np.log(result.rounds[window]), result.curves.mean(axis=0)[window], 1)[0])


def theorem_2(bench: Bench) -> Finding:
    bounds, horizon = ((2, 4, 8), 10**5) if bench.quick else ((2, 4, 8, 16), 10**6)
    markets = [Market.spike(bound, 0) for bound in bounds]
    spikes = [bench.play("ftm", market, horizon) for market in markets]
    others = [(family, bench.play("ftm", family, 10**4)) for family in ("uniform", *BOUNDED_FAMILIES)]
    check = bench.check_bound("ftm", [*zip(markets, spikes, strict=True), *others], every_round=True)
    # The mean's error fits inside the spike, and so feels M, only once T is well past 8M².
    slopes = [_growth_per_log(result, horizon / 30, horizon) for result in spikes]
    (power,) = exponents(slopes, bounds)
    decades = [_growth_per_log(spikes[0], horizon / 10 ** (age + 1), horizon / 10**age) for age in (1, 0)]
    lines = [
        line
        for bound, result in zip(bounds, spikes, strict=True)
        for line in (curve(f"M = {bound}", result), bound_curve("", result, "ftm"))
    ]
    return Finding(
        "Theorem 2",
        "FTM's regret is at most 1/2 + (M/4)(1 + ln(T − 1)).",
        check.status,
        f"{check.text} On the spike, regret per unit of ln T grows as "
        f"M^{power:.2f} (theory 1), and for M = 2 it is {decades[0]:.3f} and {decades[1]:.3f} in the last "
        "two decades (theory: constant).",
        [
            Panel("FTM on the spike, and the bound (dashed)", "T", "regret", lines),
            Panel("Late growth", "M", "regret per unit of ln T", [Line("", bounds, slopes, "o-")], ""),
        ],
        {"worst_share": check.worst_share, "power_of_m": power},
    )


def theorem_3(bench: Bench) -> Finding:
    bounds, horizon = ((2, 4, 8), 10**4) if bench.quick else ((2, 4, 8, 16), 10**5)
    lines, constants, advantages = [], [], []
    for bound in bounds:

        def prior(rng: np.random.Generator, bound: int = bound) -> Market:
            return Market.spike(bound, min(1, 7 / bound) * rng.uniform(-1, 1))

        learner, constant = (bench.play(agent, prior, horizon) for agent in ("ftm", "constant"))
        lines += [curve(f"FTM, M = {bound}", learner), curve("", constant, ":")]
        constants.append(learner.mean / (bound * math.log(horizon)))
        advantages.append(learner.mean / constant.mean)
    return Finding(
        "Theorem 3",
        "With full feedback, every algorithm suffers Ω(M log T) on some market once T ≥ c·M⁴.",
        ILLUSTRATED,
        "A lower bound covers all algorithms, so it can only be illustrated. On its hard instance at T = "
        f"{horizon:,}, FTM's regret is {min(constants):.3f} to {max(constants):.3f} times M·ln T. That is "
        f"{min(advantages):.2f} to {max(advantages):.2f} times the regret of a constant 1/2, which is "
        "linear in T but starts far lower.",
        [Panel("FTM and a constant 1/2 (dotted)", "T", "regret", lines)],
    )


def _plateau(bound: float) -> Market:
    """A quarter of the traders in a block of height M. It is wider than the spike, so M shows sooner."""
    reach = 0.125 / (bound - 0.75)
    return Market.mixture([Market.uniform(), Market.uniform(0.5 - reach, 0.5 + reach)], [0.75, 0.25])


def _sweep_exploration(market: Market, horizon: int, runs: int) -> tuple[list[float], float]:
    """ETC's regret at multiples of ⌈√(MT)⌉, and the least value of a parabola through the best three."""
    tried = _EXPLORATION_FACTORS * tuned_exploration(horizon, market.density_bound)
    regrets = [
        evaluate(ExploreThenCommit(round(rounds)), market=market, horizon=horizon, runs=runs).mean
        for rounds in tried
    ]
    best = int(np.clip(np.argmin(regrets), 1, len(regrets) - 2))
    parabola = np.polyfit([-1, 0, 1], np.log(regrets[best - 1 : best + 2]), 2)
    return regrets, float(np.exp(np.polyval(parabola, np.linspace(-1, 1, 101)).min()))


def theorem_4(bench: Bench) -> Finding:
    bounds, horizons = (2, 4, 8), (30_000, 200_000) if bench.quick else (100_000, 300_000, 1_000_000)
    grid = list(itertools.product(bounds, horizons))
    tuned = {(bound, horizon): bench.play("etc", _plateau(bound), horizon) for bound, horizon in grid}
    swept = {(bound, horizon): _sweep_exploration(_plateau(bound), horizon, 100) for bound, horizon in grid}
    trials = [
        (family, bench.play("etc", family, horizon))
        for family in (*BOUNDED_FAMILIES, "spike")
        for horizon in (1000, 10_000)
    ]
    check = bench.check_bound(
        "etc", [*((_plateau(bound), result) for (bound, _), result in tuned.items()), *trials], False
    )
    powers = exponents([result.mean for result in tuned.values()], *np.transpose(grid))
    best_powers = exponents([least for _, least in swept.values()], *np.transpose(grid))
    lines = []
    for bound in bounds:
        lines.append(
            Line(f"M = {bound}", horizons, [tuned[bound, horizon].mean for horizon in horizons], "o-")
        )
        lines.append(Line("", horizons, [etc_bound(horizon, bound) for horizon in horizons], "--"))
    sweeps = [
        Line(f"M = {bound}", _EXPLORATION_FACTORS, swept[bound, horizons[-1]][0], "o-") for bound in bounds
    ]
    return Finding(
        "Theorem 4",
        "ETC's regret with T₀ = ⌈√(MT)⌉ is at most 2.5 + 2√(MT).",
        check.status,
        f"{check.text} On a plateau of height M it grows as M^{powers[0]:.2f}·T^{powers[1]:.2f}, "
        f"and with the best T₀ of a sweep as M^{best_powers[0]:.2f}·T^{best_powers[1]:.2f} (theory 0.5 and "
        "0.5).",
        [
            Panel("ETC on the plateau, and the bound (dashed)", "T", "regret", lines),
            Panel(f"Other T₀, at T = {horizons[-1]:,}", "T₀ / √(MT)", "regret", sweeps),
        ],
        {"worst_share": check.worst_share, "power_of_m": best_powers[0], "power_of_t": best_powers[1]},
    )


def theorem_5(bench: Bench) -> Finding:
    bound, horizons = 2, (10**3, 10**4, 10**5) if bench.quick else (10**3, 10**4, 10**5, 10**6)
    regrets = {
        agent: [
            max(
                bench.play(
                    agent, Market.spike(bound, sign * (bound * horizon) ** -0.25), horizon, bench.runs // 2
                ).mean
                for sign in (-1, 1)
            )
            for horizon in horizons
        ]
        for agent in ("etc", "adaptive", "constant")
    }
    powers = {agent: exponents(values, horizons)[0] for agent, values in regrets.items()}
    constants = {agent: values[-1] / math.sqrt(bound * horizons[-1]) for agent, values in regrets.items()}
    return Finding(
        "Theorem 5",
        "With two bits, every algorithm suffers Ω(√(MT)) on some market.",
        ILLUSTRATED,
        "A lower bound covers all algorithms, so it can only be illustrated. On the worse of the spikes "
        "with M = 2 and ε = ±(MT)^(−1/4), regret grows as "
        + ", ".join(
            f"T^{powers[agent]:.2f} for {agent} (to {constants[agent]:.2g}·√(MT))" for agent in regrets
        )
        + ". The theorem's constant is tiny.",
        [
            Panel(
                "The worse of two spikes",
                "T",
                "regret",
                [Line(agent, horizons, values, "o-") for agent, values in regrets.items()],
            )
        ],
        {f"power_of_t_{agent}": power for agent, power in powers.items()},
    )
