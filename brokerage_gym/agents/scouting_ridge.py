"""`scouting-ridge`: ridge regression from two bits, after Bachoc, Cesari and Colomboni."""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents import ridge
from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts import regression
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined
from brokerage_gym.basics.streams import uniform

_SCOUTING = record(threshold=float, variance=float, is_on=bool)


class Parameters(NamedTuple):
    penalty: float
    threshold: float


class State(NamedTuple):
    scouting: Record
    model: regression.Regression


@inlined
def start(state: State, turn: Turn) -> None:
    ridge.start(state.model, turn)
    size, bound = len(state.model.inputs), turn.density_bound if math.isfinite(turn.density_bound) else 1.0
    squared = 2 * size * math.log(1 + 2 * size * turn.horizon) / (bound * turn.horizon)
    state.scouting.threshold = turn.parameters.threshold * math.sqrt(squared)


@inlined
def choose(state: State, turn: Turn) -> float:
    scouting, estimate = state.scouting, ridge.choose(state.model, turn)
    scouting.variance = regression.variance(state.model)
    scouting.is_on = 2.0 * scouting.variance > scouting.threshold
    return uniform(turn.seed, turn.played) if scouting.is_on else estimate


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    if state.scouting.is_on:  # At a uniform price, a bit's expectation is the mean valuation.
        regression.fit_point(state.model, state.scouting.variance, (seen.first + seen.second) / 2.0, 1.0)


class ScoutingRidge(CompiledAgent):
    """Like `Ridge`, but it learns only where 2cᵀA⁻¹c > threshold·√(2d·ln(1 + 2dT) / (MT)).

    It then posts a uniform price, and adds ccᵀ to A and c times the mean bit to b. It is told M, and takes 1
    where that is infinite.
    """

    feedback = "twobit"
    needs = ("density_bound",)
    reads_context = True
    algorithm = Algorithm("scouting-ridge", start, choose, learn)

    def __init__(self, threshold: float = 1.0, penalty: float = 1.0) -> None:
        self.threshold, self.penalty = (
            real_number("threshold", threshold, 0),
            real_number("penalty", penalty, 1e-6),
        )

    @property
    def parameters(self) -> Parameters:
        return Parameters(float(self.penalty), float(self.threshold))

    def new_state(self, games: int, extent: Extent) -> State:
        return State(np.zeros(games, _SCOUTING), regression.new_regressions(games, max(extent.features, 1)))
