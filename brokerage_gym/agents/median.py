"""`median`: Robbins–Monro steps towards the median valuation."""

import math
from typing import NamedTuple

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined

_TRAVEL = 1.12  # The sum of step / t over the episode, which is about step · (ln T + 0.58).


class Parameters(NamedTuple):
    step: float  # NaN for the tuned one


@inlined
def start(state: Record, turn: Turn) -> None:
    tuned = _TRAVEL / (math.log(turn.horizon) + 0.58)
    state.price, state.step = 0.5, tuned if math.isnan(turn.parameters.step) else turn.parameters.step


@inlined
def choose(state: Record, turn: Turn) -> float:
    return float(state.price)


@inlined
def learn(state: Record, turn: Turn, seen: Seen) -> None:
    accepted = (seen.first + seen.second) / 2.0
    state.price = min(max(seen.price + state.step / turn.played * (accepted - 0.5), 0.0), 1.0)


class FollowTheMedian(CompiledAgent):
    """After round t, moves the price by `step` / t times (the share of traders who would buy − 1/2).

    It never explores, so it is hard to beat at short horizons. But the best price is the mean, so on a skewed
    market its regret is linear in the end. The default step is tuned to the horizon, on "smooth".
    """

    feedback = "twobit"
    algorithm = Algorithm("median", start, choose, learn)
    state_dtype = record(price=float, step=float)

    def __init__(self, step: float | None = None) -> None:
        self.step = None if step is None else real_number("step", step, 0)

    @property
    def parameters(self) -> Parameters:
        return Parameters(math.nan if self.step is None else float(self.step))
