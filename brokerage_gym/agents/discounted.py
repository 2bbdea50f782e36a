"""`discounted`: Follow the Mean, with old valuations fading."""

import math
from typing import NamedTuple

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined

_MEMORY = 0.21  # times √T rounds, tuned on "drift"


class Parameters(NamedTuple):
    discount: float  # NaN for the tuned one


@inlined
def start(state: Record, turn: Turn) -> None:
    tuned = 1.0 - 1.0 / max(_MEMORY * math.sqrt(turn.horizon), 1.0)
    state.discount = tuned if math.isnan(turn.parameters.discount) else turn.parameters.discount
    state.total = state.count = 0.0


@inlined
def choose(state: Record, turn: Turn) -> float:
    return float(state.total / state.count) if turn.played else 0.5


@inlined
def learn(state: Record, turn: Turn, seen: Seen) -> None:
    state.total = state.discount * state.total + seen.first + seen.second
    state.count = state.discount * state.count + 2.0


class DiscountedMean(CompiledAgent):
    """Posts 1/2, then the mean of the valuations, each weighted by `discount` to the power of its age.

    The default is tuned to the horizon.
    """

    feedback = "full"
    algorithm = Algorithm("discounted", start, choose, learn)
    state_dtype = record(discount=float, total=float, count=float)

    def __init__(self, discount: float | None = None) -> None:
        self.discount = None if discount is None else real_number("discount", discount, 0, 1)

    @property
    def parameters(self) -> Parameters:
        return Parameters(math.nan if self.discount is None else float(self.discount))
