"""`median`: Robbins–Monro steps towards the median valuation."""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Array, Record, record
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined

# Tuned on "smooth", on "drift", and on linear priors like "context" with d from 2 to 20.
_TRAVEL = 1.12  # The sum of step / t over the episode, which is about step · (ln T + 0.58).
_LEAST_STEP = 0.65  # times 1/√T
_CONTEXT_STEP = 0.28

_LINE = record(level=float, chosen=float, step=float, least_step=float)
_FEATURE = record(slope=float, mean=float, squares=float)


class Parameters(NamedTuple):
    """NaN stands for the tuned value."""

    step: float
    least_step: float


class State(NamedTuple):
    line: Record
    features: Array


@inlined
def start(state: State, turn: Turn) -> None:
    line, (step, least_step) = state.line, turn.parameters
    tuned = _CONTEXT_STEP if len(state.features) else _TRAVEL / (math.log(turn.horizon) + 0.58)
    line.level, line.step = 0.5, tuned if math.isnan(step) else step
    line.least_step = _LEAST_STEP / math.sqrt(turn.horizon) if math.isnan(least_step) else least_step
    for feature in state.features:
        feature.slope = feature.mean = feature.squares = 0.0


@inlined
def choose(state: State, turn: Turn) -> float:
    price = state.line.level
    for place, feature in enumerate(state.features):
        price += feature.slope * (turn.context[place] - feature.mean)
    state.line.chosen = price
    return float(min(max(price, 0.0), 1.0))


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    line, played, delay = state.line, turn.played, len(state.features)
    move = max(line.step / (played + delay), line.least_step) * ((seen.first + seen.second) / 2.0 - 0.5)
    level = seen.price - (line.chosen - line.level) + move
    for place, feature in enumerate(state.features):
        surplus = turn.context[place] - feature.mean
        feature.mean += surplus / played
        feature.squares += surplus * surplus * (1.0 - 1.0 / played)
        level += feature.slope * surplus / played  # The line stays where it is as its centre moves.
        feature.slope += move * (turn.context[place] - feature.mean) * played / (feature.squares + 0.1)
    line.level = min(max(level, 0.0), 1.0)


class FollowTheMedian(CompiledAgent):
    """After round t, moves the price by max(`step` / t, `least_step`) times (the share who would buy − 1/2).

    It never explores, so it is hard to beat at short horizons. But the best price is the mean, so on a skewed
    market its regret is linear in the end. A least step lets it follow drift, and `"auto"` is tuned to the
    horizon, as the default `step` is.

    With d contexts the price is linear in them, and t + d stands for t. Each slope makes the same move, times
    its feature's distance from that feature's mean, divided by its variance.
    """

    feedback = "twobit"
    reads_context = True
    algorithm = Algorithm("median", start, choose, learn)

    def __init__(self, step: float | None = None, least_step: float | str = 0.0) -> None:
        self.step = None if step is None else real_number("step", step, 0)
        self.least_step = "auto" if least_step == "auto" else real_number("least_step", least_step, 0)

    @property
    def parameters(self) -> Parameters:
        least_step = math.nan if self.least_step == "auto" else float(self.least_step)
        return Parameters(math.nan if self.step is None else float(self.step), least_step)

    def new_state(self, games: int, extent: Extent) -> State:
        return State(np.zeros(games, _LINE), np.zeros((games, extent.features), _FEATURE))
