"""`Agent`: the class that users subclass."""

import difflib
import reprlib
from typing import Any

import numpy as np

from brokerage_gym.agents.batch import AgentBatch, CopyBatch
from brokerage_gym.basics.arrays import Array, Floats, Floats32
from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.game.feedback import FEEDBACK_MODELS, OBSERVATION_SIZE, PROGRESS, agreed_feedback
from brokerage_gym.game.seats import Seat, seats_of
from brokerage_gym.markets import Market

NEEDS = {
    "density_bound": "told M",
    "market": "told the market",
    "gain": "sees its gain",
    "value_range": "told the range",
}
"""What an agent can ask for beyond the feedback, and how tables say so."""


class Agent:
    """A broker for one episode at a time. Write `reset`, `act` and `observe`; batches are handled for you.

    Two class attributes are optional:

    - `feedback`: `"full"` or `"twobit"`, if the agent works with only one. The other is then refused.
    - `needs`: what it must be told beyond the feedback. `"density_bound"`, `"value_range"` and `"market"`
      become attributes before each `reset`, and `market` follows a schedule from round to round. With
      `"gain"`, `observe(feedback, gain)` also gets the realised gain. Tables show what an agent was told.

    Where the market has contexts, `self.context` is the round's, from before `reset` or `act` until after
    `observe`. Elsewhere it is empty.
    """

    feedback: str | None = None
    needs: tuple[str, ...] = ()
    density_bound: float
    value_range: tuple[float, float]
    market: Market
    context: Floats = np.empty(0)

    _attachment: tuple[list[Seat], np.random.Generator] | None = None
    _batch: AgentBatch | None = None

    def reset(self, horizon: int, rng: np.random.Generator) -> None:
        """Start an episode of `horizon` rounds in a new market. Take all randomness from `rng`."""

    def act(self) -> float:
        """The price to post."""
        raise NotImplementedError(f"{type(self).__name__} must define act()")

    def observe(self, feedback: tuple[float, float], *gain: Any, **_: Any) -> None:
        """Learn from two valuations, or from the two bits 1{price ≤ V}."""

    def attach(self, env: Any, seed: int | None = None) -> "Agent":
        """Tell `predict` which env it will play, and return the agent.

        The agent learns the horizon and whatever it `needs`, and a wrong feedback model is refused.
        """
        seats = seats_of(env)
        check_agent(self, seats[0].games.feedback)
        self._attachment, self._batch = (seats, np.random.default_rng(seed)), None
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
        given = np.asarray(observation)
        if given.ndim not in (1, 2) or given.shape[-1] < OBSERVATION_SIZE or given.dtype != np.float64:
            raise InputError(
                f"{type(self).__name__} plays the BrokerageEnv IDs, which show {OBSERVATION_SIZE} "
                f"float64 values and any context, but got {given.dtype} of shape {given.shape}"
            )
        rows = np.ascontiguousarray(given).reshape(-1, given.shape[-1])
        if state is None:
            state = self._batch if np.count_nonzero(rows[:, PROGRESS]) else None
        elif not isinstance(state, AgentBatch):
            raise InputError(f"state must be what predict() last returned, not {reprlib.repr(state)}")
        if state is None:
            check_agent(self, None)
            state = self._batch_type()(
                self, rows.shape, *(self._attachment or (None, np.random.default_rng()))
            )
        self._batch = state
        prices = state.respond(rows)
        return (prices if given.ndim == 1 else prices[:, None]), state

    def _batch_type(self) -> type[AgentBatch]:
        return CopyBatch


def check_agent(agent: Agent, feedback: str | None) -> None:
    """Refuse a wrong declaration, or an agent made for another feedback model."""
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
