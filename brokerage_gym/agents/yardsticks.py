"""Agents that learn nothing. They mark the two ends of every table."""

from collections.abc import Callable
from typing import Any, NamedTuple

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined
from brokerage_gym.basics.streams import uniform


class Constant(NamedTuple):
    price: float


@inlined
def _start(state: Any, turn: Turn) -> None:
    pass


@inlined
def _learn(state: Any, turn: Turn, seen: Seen) -> None:
    pass


def _posting(name: str, choose: Callable[[Any, Turn], float]) -> Algorithm:
    return Algorithm(name, _start, inlined(choose), _learn)


class ConstantPrice(CompiledAgent):
    """Posts one price in every round."""

    algorithm = _posting("constant", lambda state, turn: turn.parameters.price)

    def __init__(self, price: float = 0.5) -> None:
        self.price = real_number("price", price, 0, 1)

    @property
    def parameters(self) -> Constant:
        return Constant(float(self.price))


class Oracle(CompiledAgent):
    """Is told the market, and posts its optimal price."""

    needs = ("market",)
    algorithm = _posting("oracle", lambda state, turn: turn.best_price)


class RandomPrice(CompiledAgent):
    """Posts a uniform price in every round."""

    algorithm = _posting("random", lambda state, turn: uniform(turn.seed, turn.played))
