"""`Agent`: the class that users subclass."""

from __future__ import annotations

import copy
import difflib
import reprlib
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from brokerage_gym.agents.crew import Crew, Roster
from brokerage_gym.basics.arrays import Array, Floats32
from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.envs.games import as_price
from brokerage_gym.envs.ids import FEEDBACK_MODELS, agreed_feedback
from brokerage_gym.envs.truth import Truth, truth_of

if TYPE_CHECKING:
    from brokerage_gym.markets import Market

NEEDS = ("density_bound", "market", "gain")


class Agent:
    """A broker for one episode at a time. Write `reset`, `act` and `observe`; batches are handled for you.

    Two class attributes are optional:

    - `feedback`: `"full"` or `"twobit"`, if the agent works with only one. The other is then refused.
    - `needs`: what it must be told beyond the feedback. `"density_bound"` and `"market"` become
      attributes before each `reset`. With `"gain"`, `observe(feedback, gain)` also gets the realised gain.
      Every table shows what an agent was told.
    """

    feedback: str | None = None
    needs: tuple[str, ...] = ()
    density_bound: float
    market: Market

    _PREDICT_STATE: ClassVar[tuple[str, ...]] = ("_roster", "_games", "_rng")
    _roster: Roster | None = None
    _games: Truth | None = None
    _rng: np.random.Generator | None = None

    def reset(self, horizon: int, rng: np.random.Generator) -> None:
        """Start an episode of `horizon` rounds in a new market. Take all randomness from `rng`."""

    def act(self) -> float:
        """The price to post."""
        raise NotImplementedError(f"{type(self).__name__} must define act()")

    def observe(self, feedback: tuple[float, float], *gain: Any, **_: Any) -> None:
        """Learn from two valuations, or from the two bits 1{price ≤ V}."""

    def attach(self, env: Any, seed: int | None = None) -> Agent:
        """Tell `predict` which env it will play, and return the agent.

        The agent learns the horizon and whatever it `needs`, and a wrong feedback model is refused.
        """
        games = truth_of(env)
        check_agent(self, games.feedback)
        self._games, self._roster, self._rng = games, None, np.random.default_rng(seed)
        return self

    def predict(
        self,
        observation: Array,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
    ) -> tuple[Floats32, Any]:
        """Stable-Baselines3's interface, for one raw observation or a batch. Call it once each round.

        An observation shows when an episode starts, so `episode_start` is not needed. Without `state`,
        the agent goes on from its last call. `deterministic` does not change an algorithm.
        """
        rows = np.asarray(observation)
        if rows.ndim not in (1, 2) or rows.shape[-1] != 4 or rows.dtype != np.float64:
            raise InputError(
                f"{type(self).__name__} plays the BrokerageEnv IDs, whose observations are 4 float64 values, "
                f"but got {rows.dtype} of shape {rows.shape}"
            )
        batch = np.ascontiguousarray(rows).reshape(-1, 4)
        if state is not None and not isinstance(state, Roster):
            raise InputError(f"state must be what predict() last returned, not {reprlib.repr(state)}")
        if state is None:
            state = (
                self._roster if self._roster is not None and batch[:, 3].any() else self._enlist(len(batch))
            )
        self._roster = state
        prices = state.respond(batch)
        return (prices if rows.ndim == 1 else prices[:, None]), state

    def crew(self, size: int) -> Crew:
        """What plays `size` games for this agent."""
        return _Copies(self, size)

    def _enlist(self, size: int) -> Roster:
        check_agent(self, None)
        if self.needs and self._games is None:
            raise InputError(
                f"{type(self).__name__} needs the {' and '.join(self.needs)}, which observations do not "
                "show. Call agent.attach(env) first, or use bg.evaluate"
            )
        if self._rng is None:
            self._rng = np.random.default_rng()
        return Roster(self.crew(size), size, self.feedback, self._games, self._rng)


def check_agent(agent: Agent, feedback: str | None) -> None:
    """Refuse a wrong declaration, or an agent made for the other feedback model."""
    name = type(agent).__name__
    if isinstance(agent.needs, str):
        raise InputError(f"{name}.needs must be a tuple, such as ({agent.needs!r},)")
    for need in agent.needs:
        one_of(f"need of {name}", need, NEEDS)
    if agent.feedback is not None:
        one_of(f"feedback of {name}", agent.feedback, FEEDBACK_MODELS)
    agreed_feedback(feedback, agent.feedback, name)
    # observe() is optional, so a misspelt one would give a plausible regret from no feedback.
    if type(agent).observe is Agent.observe:
        methods = [method for method, value in vars(type(agent)).items() if callable(value)]
        for method in difflib.get_close_matches("observe", methods, cutoff=0.85):
            raise InputError(f"{name} defines {method}() but not observe(), so it would get no feedback")


def fresh_copy(agent: Agent) -> Agent:
    """A deep copy, so that what an agent learns in one episode cannot reach another."""
    bare = copy.copy(agent)
    for name in Agent._PREDICT_STATE:
        vars(bare).pop(name, None)
    try:
        return copy.deepcopy(bare)
    except TypeError as error:
        raise InputError(
            f"each run needs its own copy of {type(agent).__name__}, and copying failed ({error}). "
            "Pass a function that makes the agent, or create that attribute in reset()"
        ) from error


def brief(agent: Agent, games: Truth | None, slot: int) -> None:
    """Tell the agent what it declared that it needs about the market, and nothing more."""
    if games is not None and "density_bound" in agent.needs:
        agent.density_bound = games.market(slot).density_bound
    if games is not None and "market" in agent.needs:
        agent.market = games.market(slot)


def checked_price(agent: Agent, price: object) -> float:
    if isinstance(price, float) and isfinite(price):
        return price
    try:
        return as_price(price)
    except InputError as error:
        raise InputError(f"{type(agent).__name__}.act() returned {reprlib.repr(price)}: {error}") from None


class _Copies(Crew):
    """One copy of a Python agent for each game."""

    def __init__(self, agent: Agent, size: int) -> None:
        self._template = fresh_copy(agent)
        self._agents: dict[int, Agent] = {}

    def start(self, slot: int, horizon: int, seed: int, games: Truth | None) -> float:
        agent = self._agents[slot] = fresh_copy(self._template)
        brief(agent, games, slot)
        agent.reset(horizon, np.random.default_rng(seed))
        return checked_price(agent, agent.act())

    def advance(self, moving: Array, rows: Array, played: Array, prices: Array, games: Truth | None) -> None:
        for slot in np.flatnonzero(moving).tolist():
            agent, (first, second, _, progress) = self._agents[slot], rows[slot].tolist()
            gain = (games.last_gain(slot),) if games is not None and "gain" in agent.needs else ()
            agent.observe((first, second), *gain)
            if progress < 1.0:
                prices[slot] = checked_price(agent, agent.act())
