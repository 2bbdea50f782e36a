"""Theorems 6 to 9: markets without a bounded density."""

import math

from brokerage_gym.experiments.theorems.findings import (
    ILLUSTRATED,
    Bench,
    Finding,
    Line,
    Panel,
    bound_curve,
    curve,
    exponents,
)
from brokerage_gym.markets import Market


def theorem_6(bench: Bench) -> Finding:
    horizon, runs = (10**5, 24) if bench.quick else (10**6, 32)
    markets = {
        "four atoms": Market.four_atoms(horizon**-0.5),
        "needle": Market.needle(0.4),
        "uniform": Market.uniform(),
    }
    results = {name: bench.play("ftrho", market, horizon, runs) for name, market in markets.items()}
    check = bench.check_bound("ftrho", zip(markets.values(), results.values(), strict=True), every_round=True)
    chance = bench.play("random", markets["four atoms"], horizon, 4)
    lines = [
        *(curve(name, result) for name, result in results.items()),
        curve("random prices, four atoms", chance),
        bound_curve("the bound", chance, "ftrho"),
    ]
    return Finding(
        "Theorem 6",
        "FTρ's regret is at most 1/2 + 4(3√π + √2)√(T − 1) on any market.",
        check.status,
        f"{check.text} No round loses more than 1/2, so below "
        "T ≈ 2,900 the bound is vacuous on every market.",
        [Panel("FTρ and its bound", "T", "regret", lines)],
        {"worst_share": check.worst_share},
    )


def theorem_7(bench: Bench) -> Finding:
    horizon, families = 10**4 if bench.quick else 10**5, ("smooth", "four-atoms", "atoms-and-density")
    results = {
        family: {
            agent: bench.play(agent, family, horizon, bench.runs // 2)
            for agent in ("ftm", "ftrho", "ftmtrho")
        }
        for family in families
    }
    check = bench.check_bound("ftmtrho", [(family, own["ftmtrho"]) for family, own in results.items()], True)
    ratios = {
        family: own["ftmtrho"].mean / max(min(own["ftm"].mean, own["ftrho"].mean), 1e-300)
        for family, own in results.items()
    }
    panels = [
        Panel(
            family,
            "T",
            "regret",
            [
                curve("FTM", own["ftm"]),
                curve("FTρ", own["ftrho"]),
                curve("FTMTρ", own["ftmtrho"], "."),
                bound_curve("the bound", own["ftmtrho"], "ftmtrho"),
            ],
        )
        for family, own in results.items()
    ]
    return Finding(
        "Theorem 7",
        "FTMTρ has FTM's bound on a bounded density, and 7.5 + 6(2√π + √2)√(T − 1) otherwise.",
        check.status,
        f"{check.text} At T = {horizon:,} its regret as a ratio to the better of FTM and FTρ is "
        + ", ".join(f"{ratio:.2f} on {family}" for family, ratio in ratios.items())
        + ".",
        panels,
        {"worst_share": check.worst_share, "worst_ratio": max(ratios.values())},
    )


def theorem_8(bench: Bench) -> Finding:
    horizons = (1000, 3000, 10_000, 30_000) if bench.quick else (1000, 3000, 10_000, 30_000, 100_000)
    regrets = [
        max(
            bench.play("ftrho", Market.four_atoms(sign * horizon**-0.5), horizon, 2 * bench.runs).mean
            for sign in (-1, 1)
        )
        for horizon in horizons
    ]
    (power,) = exponents(regrets, horizons)
    return Finding(
        "Theorem 8",
        "With full feedback, every algorithm suffers Ω(√T) on some market.",
        ILLUSTRATED,
        "A lower bound covers all algorithms, so it can only be illustrated. On four atoms with ε = "
        f"±T^(−1/2), FTρ's regret grows as T^{power:.2f} (theory 0.5), to "
        f"{regrets[-1] / math.sqrt(horizons[-1]):.3f}·√T.",
        [Panel("FTρ on the worse sign of ε", "T", "regret", [Line("", horizons, regrets, "o-")])],
        {"power_of_t": power},
    )


def theorem_9(bench: Bench) -> Finding:
    horizons, needle = (100, 1000, 10_000, 100_000), 0.4987
    regrets = [bench.play("etc", Market.needle(needle), horizon).mean for horizon in horizons]
    (power,) = exponents(regrets, horizons)
    lines = [
        Line("ETC", horizons, regrets, "o-"),
        Line("T / 9", horizons, [horizon / 9 for horizon in horizons], "--"),
    ]
    return Finding(
        "Theorem 9",
        "With two bits and atoms, every algorithm suffers T/9 on some market.",
        ILLUSTRATED,
        f"A lower bound covers all algorithms, so it can only be illustrated. On a needle at {needle}, "
        f"ETC's regret grows as T^{power:.2f}, to T/{horizons[-1] / max(regrets[-1], 1e-300):.2f}. The "
        "theorem needs a continuum of prices: among float32 prices, `zooming` finds the needle by "
        "bisection.",
        [Panel("ETC on the needle", "T", "regret", lines)],
        {"power_of_t": power},
    )
