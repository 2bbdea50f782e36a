"""Agents that learn nothing. They mark the two ends of every table."""

from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined
from brokerage_gym.basics.streams import uniform


@inlined
def post_setting(memory: Floats, turn: Turn) -> float:
    return turn.setting


@inlined
def post_at_random(memory: Floats, turn: Turn) -> float:
    return uniform(turn.noise, turn.played)


class ConstantPrice(CompiledAgent):
    """Posts one price in every round."""

    algorithm = staticmethod(post_setting)

    def __init__(self, price: float = 0.5) -> None:
        self.price = real_number("price", price, 0, 1)

    def setting(self, horizon: int) -> float:
        return self.price


class Oracle(CompiledAgent):
    """Is told the market, and posts its optimal price."""

    needs = ("market",)
    algorithm = staticmethod(post_setting)

    def setting(self, horizon: int) -> float:
        return self.market.optimal_price


class RandomPrice(CompiledAgent):
    """Posts a uniform price in every round."""

    algorithm = staticmethod(post_at_random)
