"""The paper's upper bounds on expected regret, with their printed constants."""

import math

import numpy as np

from brokerage_gym.agents.explore_then_commit import tuned_exploration
from brokerage_gym.evaluation.result import Result

ANYTIME_AGENTS = ("ftm", "ftrho", "ftmtrho")
"""Their prices do not depend on the horizon, so their bounds hold at every round."""


def theorem_2(horizon: int, density_bound: float) -> float:
    return 0.5 + (density_bound / 4 * (1 + math.log(horizon - 1)) if horizon > 1 else 0.0)


def theorem_4(horizon: int, density_bound: float, exploration: int | None = None) -> float:
    """For any T₀, or without one for T₀ = ⌈√(MT)⌉."""
    if exploration is None:
        return 2.5 + 2 * math.sqrt(density_bound * horizon)
    return (
        exploration - 0.5 + density_bound * (horizon - exploration) * (2 / exploration**2 + 1 / exploration)
    )


def theorem_6(horizon: int) -> float:
    return 0.5 + 4 * (3 * math.sqrt(math.pi) + math.sqrt(2)) * math.sqrt(horizon - 1)


def theorem_7(horizon: int, density_bound: float) -> float:
    if math.isfinite(density_bound):
        return theorem_2(horizon, density_bound)
    return 7.5 + 6 * (2 * math.sqrt(math.pi) + math.sqrt(2)) * math.sqrt(horizon - 1)


def paper_bound(result: Result, rounds: int | None = None, agent: str | None = None) -> float | None:
    """The bound on the mean regret of the paper's `agent` over the result's markets, if one applies."""
    horizon, agent = rounds or result.horizon, agent or result.algorithm
    formulas = {
        "ftm": lambda bound: theorem_2(horizon, bound) if math.isfinite(bound) else math.inf,
        "etc": lambda bound: theorem_4(horizon, bound),
        "etc-blind": lambda bound: theorem_4(horizon, bound, tuned_exploration(horizon, 1.0)),
        "ftrho": lambda bound: theorem_6(horizon),
        "ftmtrho": lambda bound: theorem_7(horizon, bound),
    }
    if agent not in formulas or not result.is_stationary:
        return None
    bounds, counts = np.unique(result.density_bounds, return_counts=True)
    mean = float(np.average(list(map(formulas[agent], bounds.tolist())), weights=counts))
    return mean if math.isfinite(mean) else None
