"""`median`: Robbins–Monro steps towards the median valuation."""

from typing import NamedTuple

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined


class Parameters(NamedTuple):
    step: float


@inlined
def start(state: Record, turn: Turn) -> None:
    state.price = 0.5


@inlined
def choose(state: Record, turn: Turn) -> float:
    return float(state.price)


@inlined
def learn(state: Record, turn: Turn, seen: Seen) -> None:
    accepted = (seen.first + seen.second) / 2.0
    state.price = min(max(seen.price + turn.parameters.step / turn.played * (accepted - 0.5), 0.0), 1.0)


class FollowTheMedian(CompiledAgent):
    """After round t, moves the price by `step` / t times (the share of traders who would buy − 1/2).

    It never explores, so it is hard to beat at short horizons. But the best price is the mean, so on a skewed
    market its regret is linear in the end. The default step is the best on "smooth" at horizon 1,000.
    """

    feedback = "twobit"
    algorithm = Algorithm("median", start, choose, learn)
    state_dtype = record(price=float)

    def __init__(self, step: float = 0.15) -> None:
        self.step = real_number("step", step, 0)

    @property
    def parameters(self) -> Parameters:
        return Parameters(float(self.step))
