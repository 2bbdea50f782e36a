"""One episode of an agent that is written in Python. `predict` and `evaluate` both drive it from here."""

import copy
import reprlib
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError
from brokerage_gym.game.feedback import FEEDBACK_MODELS, VALUATIONS
from brokerage_gym.game.games import as_price
from brokerage_gym.game.seats import Seat

if TYPE_CHECKING:
    from brokerage_gym.agents.base import Agent

Context = list[float] | Floats


class FeedbackAtPrice(tuple[float, float]):
    """Bits mean nothing without their price. This takes it to a built-in agent inside a user's."""

    price: float
    has_context: bool


class Episode:
    """Tells the agent what it declared that it needs, and nothing more, and starts it."""

    def __init__(self, agent: "Agent", horizon: int, seed: int, seat: Seat | None, context: Context) -> None:
        self._followed = None
        if seat is not None and agent.needs:
            for need in {"density_bound", "value_range"} & set(agent.needs):
                setattr(agent, need, getattr(seat.games.tables.drawn(seat.slot), need))
            if "market" in agent.needs:
                agent.market = seat.games.market(seat.slot)
                self._followed = seat if seat.games.records["moves"][seat.slot] else None
        if len(context):
            agent.context = np.array(context)
        agent.reset(horizon, np.random.default_rng(seed))
        self._agent, self._rounds_left, self._sees_gain = agent, horizon, "gain" in agent.needs
        model = seat.games.feedback if seat is not None else agent.feedback
        self._shows_price = model is None or FEEDBACK_MODELS[model].reveals != VALUATIONS
        self.first_price = self._checked(agent.act())

    def advance(self, first: float, second: float, posted: float, gain: float, context: Context) -> float:
        """Show the agent a round and the next one's context, and return its next price."""
        agent, feedback = self._agent, (first, second)
        if self._shows_price or len(context):
            feedback = FeedbackAtPrice(feedback)
            feedback.price, feedback.has_context = posted, bool(len(context))
        if self._sees_gain:
            agent.observe(feedback, gain)
        else:
            agent.observe(feedback)
        self._rounds_left -= 1
        if len(context):
            agent.context = np.array(context)
        if self._followed is not None:
            agent.market = self._followed.games.market(self._followed.slot)
        price = agent.act() if self._rounds_left else posted
        return price if type(price) is float and isfinite(price) else self._checked(price)

    def _checked(self, price: object) -> float:
        try:
            return price if isinstance(price, float) and isfinite(price) else as_price(price)
        except InputError as error:
            name = type(self._agent).__name__
            raise InputError(f"{name}.act() returned {reprlib.repr(price)}: {error}") from None


def fresh_copy(agent: "Agent") -> "Agent":
    """A deep copy, so that what an agent learns in one episode cannot reach another."""
    bare = copy.copy(agent)
    for name in ("_attachment", "_batch"):
        vars(bare).pop(name, None)
    try:
        return copy.deepcopy(bare)
    except TypeError as error:
        raise InputError(
            f"each run needs its own copy of {type(agent).__name__}, and copying failed ({error}). "
            "Pass a function that makes the agent, or create that attribute in reset()"
        ) from error
