"""Algorithm 2, Explore then Commit (ETC)."""

import math
from typing import NamedTuple

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.checks import MAX_HORIZON, InputError, whole_number
from brokerage_gym.basics.jit import inlined


class Parameters(NamedTuple):
    exploration: int  # T₀, or 0 for Theorem 4's


@inlined
def tuned_exploration(horizon: int, density_bound: float) -> int:
    """Theorem 4's T₀ = ⌈√(MT)⌉, at most T, with M = 1 where there is no bound or it is not told."""
    bound = density_bound if math.isfinite(density_bound) else 1.0
    # Round-off in M must not add a round when MT is a perfect square.
    return math.ceil(min(float(horizon), math.sqrt(bound * horizon) * (1 - 1e-9)))


@inlined
def start(state: Record, turn: Turn) -> None:
    state.exploration = turn.parameters.exploration or tuned_exploration(turn.horizon, turn.density_bound)
    state.accepted = 0.0


@inlined
def choose(state: Record, turn: Turn) -> float:
    if turn.played < state.exploration:
        return float((turn.played + 1) / state.exploration)
    return float(state.accepted / (2 * state.exploration))


@inlined
def learn(state: Record, turn: Turn, seen: Seen) -> None:
    if turn.played <= state.exploration:
        state.accepted += seen.first + seen.second


class ExploreThenCommit(CompiledAgent):
    """Sweeps the prices t/T₀, then posts the share of bits that were 1, which estimates the mean.

    `exploration` is T₀. Without it the agent is told the density bound M and uses Theorem 4's
    T₀ = ⌈√(MT)⌉ for regret O(√(MT)), or, if `blind`, is told nothing and uses ⌈√T⌉.
    """

    feedback = "twobit"
    algorithm = Algorithm("etc", start, choose, learn)
    state_dtype = record(exploration=float, accepted=float)

    def __init__(self, exploration: int | None = None, *, blind: bool = False) -> None:
        if exploration is not None and blind:
            raise InputError("give exploration or blind=True, not both")
        self.exploration = (
            None if exploration is None else whole_number("exploration", exploration, 1, MAX_HORIZON)
        )
        self.needs = ("density_bound",) if exploration is None and not blind else ()

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.exploration or 0)

    @property
    def built_in_name(self) -> str:
        return "" if self.exploration else "etc" if self.needs else "etc-blind"
