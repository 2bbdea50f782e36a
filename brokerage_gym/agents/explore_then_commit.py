"""Algorithm 2, Explore then Commit (ETC)."""

import math

from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import MAX_HORIZON, InputError, whole_number
from brokerage_gym.basics.jit import inlined


@inlined
def explore_then_commit(accepted: Floats, turn: Turn) -> float:
    exploration = turn.setting
    if turn.played == 0:
        accepted[0] = 0.0
    elif turn.played <= exploration:
        accepted[0] += turn.first + turn.second
    if turn.played < exploration:
        return (turn.played + 1) / exploration
    return float(accepted[0] / (2 * exploration))


def tuned_exploration(horizon: int, density_bound: float = 1.0) -> int:
    """Theorem 4's T₀ = ⌈√(MT)⌉, at most T, with M = 1 where there is no bound."""
    bound = density_bound if math.isfinite(density_bound) else 1.0
    # Round-off in M must not add a round when MT is a perfect square.
    return min(horizon, math.ceil(math.sqrt(bound * horizon) * (1 - 1e-9)))


class ExploreThenCommit(CompiledAgent):
    """Sweeps the prices t/T₀, then posts the share of bits that were 1, which estimates the mean.

    `exploration` is T₀. Without it the agent is told the density bound M and uses Theorem 4's
    T₀ = ⌈√(MT)⌉ for regret O(√(MT)), or, if `blind`, is told nothing and uses ⌈√T⌉.
    """

    feedback = "twobit"
    algorithm = staticmethod(explore_then_commit)

    def __init__(self, exploration: int | None = None, *, blind: bool = False) -> None:
        if exploration is not None and blind:
            raise InputError("give exploration or blind=True, not both")
        self.exploration = (
            None if exploration is None else whole_number("exploration", exploration, 1, MAX_HORIZON)
        )
        self.needs = ("density_bound",) if exploration is None and not blind else ()

    def setting(self, horizon: int) -> float:
        return self.exploration or tuned_exploration(horizon, self.density_bound if self.needs else 1.0)
