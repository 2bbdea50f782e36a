"""`CompiledAgent`: an algorithm written once, as kernels, that serves one game or a thousand."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, allocate, arrays_of, turn_of
from brokerage_gym.agents.base import Agent
from brokerage_gym.agents.batch import PLAYER, AgentBatch, CopyBatch
from brokerage_gym.agents.episode import FeedbackAtPrice
from brokerage_gym.basics.arrays import Array, Floats, OwnsArrays
from brokerage_gym.basics.checks import MAX_HORIZON, InputError, whole_number
from brokerage_gym.basics.jit import compiled, record_at, row_of, variant
from brokerage_gym.game.feedback import OBSERVATION, OBSERVATION_SIZE
from brokerage_gym.game.games import Games, as_price
from brokerage_gym.game.seats import Seat
from brokerage_gym.markets.table import on_price_grid


class CompiledAgent(Agent, OwnsArrays):
    """An agent whose logic is an `Algorithm`. A subclass that changes `act` learns from its own prices."""

    algorithm: Algorithm = Algorithm("", *[NotImplemented] * 3)
    state_dtype: Any = np.uint8
    reads_context = False

    @property
    def parameters(self) -> Any:
        """A NamedTuple, which the kernels find in `turn.parameters`."""
        return ()

    @property
    def built_in_name(self) -> str:
        """That of the built-in agent that plays like this one. The paper's bounds go by it."""
        return self.algorithm.name

    def new_state(self, games: int, extent: Extent) -> Any:
        """An array, or a NamedTuple of them, with a row for each game."""
        return np.zeros(games, self.state_dtype)

    def tell(self, players: Array, games: Games, slots: range) -> None:
        """Pass on what this agent needs for the round about to be played, and nothing more."""
        players[["density_bound", "best_price", "low", "high"]] = np.nan
        if "density_bound" in self.needs:
            players["density_bound"] = games.tables.summaries(slice(slots.start, slots.stop))["density_bound"]
        if "market" in self.needs:
            players["best_price"] = [games.best_price(slot) for slot in slots]
        if "value_range" in self.needs:
            players[["low", "high"]] = [games.tables.value_range(slot) for slot in slots]

    @property
    def runs_compiled(self) -> bool:
        """False if `reset`, `act` or `observe` was changed: the kernels would bypass that."""
        methods = ("reset", "act", "observe")
        return all(getattr(self, name) == getattr(CompiledAgent, name).__get__(self) for name in methods)

    def reset(self, horizon: int, rng: np.random.Generator) -> None:
        for need in set(self.needs) - {"gain"} - vars(self).keys():
            raise InputError(f"{type(self).__name__} needs the {need}: set agent.{need} before reset()")
        extent = Extent(whole_number("horizon", horizon, 1, MAX_HORIZON), len(self.context))
        self._state = allocate(self.new_state, 1, extent, type(self).__name__)
        bound = self.density_bound if "density_bound" in self.needs else np.nan
        value_range = self.value_range if "value_range" in self.needs else (np.nan, np.nan)
        self._player = np.array(
            [(horizon, rng.integers(2**62), bound, np.nan, *value_range, 0, True)], PLAYER
        )
        self._last_context = np.zeros((1, extent.features))
        self._unseen: tuple[float, float, float] | None = 0.0, 0.0, 0.0

    def act(self) -> float:
        """The kernels run only now, since the round's context and market were not known before."""
        if self._unseen is not None:
            if len(self.context) != self._last_context.size:
                raise InputError(
                    f"the context had {self._last_context.size} entries at reset(), not {len(self.context)}"
                )
            self._player["best_price"] = self.market.optimal_price if "market" in self.needs else np.nan
            prices, observation = np.zeros(1), np.array([[*self._unseen, 0.0, *self.context]], float)
            arguments = self._state, self.parameters, self._player, self._last_context, observation, prices
            _mover(self.algorithm)(*arguments)
            self._posted = self._chosen = float(prices.item())
            self._unseen = None
        return self._chosen

    def observe(self, feedback: tuple[float, float], *gain: Any, **_: Any) -> None:
        if not (0 <= feedback[0] <= 1 and 0 <= feedback[1] <= 1):
            raise InputError(f"feedback must be two numbers in [0, 1], not {feedback}")
        if self.reads_context and getattr(feedback, "has_context", False) and "context" not in vars(self):
            raise InputError(
                f"the {type(self).__name__} inside this agent is not given the market's contexts. "
                "Set its .context before reset() and each act(), to an empty array if it is to ignore them"
            )
        CompiledAgent.act(self)
        self._player["played"] += 1
        price = feedback.price if isinstance(feedback, FeedbackAtPrice) else as_price(self._posted)
        self._unseen = feedback[0], feedback[1], on_price_grid(price)

    def __init_subclass__(cls) -> None:
        if cls.act is not CompiledAgent.act:
            cls.act = _noting_the_price(cls.act)  # type: ignore[method-assign]

    def _batch_type(self) -> type[AgentBatch]:
        return _KernelBatch if self.runs_compiled else CopyBatch


def _noting_the_price(act: Callable[[Any], float]) -> Any:
    @functools.wraps(act)
    def noting(agent: CompiledAgent) -> float:
        CompiledAgent.act(agent)  # or else it would overwrite the note later
        agent._posted = act(agent)
        return agent._posted

    return noting


@functools.cache
def _mover(algorithm: Algorithm) -> Any:
    name, start, choose, learn = algorithm

    @compiled
    @variant(name)
    def move(
        states: Any, parameters: Any, players: Array, contexts: Floats, observations: Floats, prices: Floats
    ) -> None:
        for slot in range(len(players)):
            player, seen = players[slot], record_at(observations[slot], 0, OBSERVATION)
            if player.is_due and player.played < player.horizon:
                state, context = row_of(states, slot), contexts[slot]
                turn = turn_of(player, player.played, context, parameters)
                if player.played:
                    learn(state, turn, Seen(seen.price, seen.first, seen.second))
                for feature in range(len(context)):
                    context[feature] = observations[slot, OBSERVATION_SIZE + feature]
                if not player.played:
                    start(state, turn)
                prices[slot] = on_price_grid(choose(state, turn))

    return move


class _KernelBatch(AgentBatch):
    """A row of state for each game, and one kernel call for all of them."""

    _agent: CompiledAgent

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._states, self._longest, self._parameters = (), 0, self._agent.parameters

    def _start(self, slot: int) -> None:
        agent, players = self._agent, self._players
        if players["horizon"][slot] > self._longest:
            longest = int(players["horizon"].max())
            grown = allocate(
                agent.new_state, len(players), Extent(longest, self._contexts.shape[1]), type(agent).__name__
            )
            for old, new in zip(arrays_of(self._states), arrays_of(grown), strict=False):
                new[tuple(map(slice, old.shape))] = old
            self._states, self._longest = grown, longest
        if agent.needs:
            self._tell(slot)

    def _tell(self, slot: int) -> None:
        games, place = cast(list[Seat], self._seats)[slot]
        self._agent.tell(self._players[slot : slot + 1], games, range(place, place + 1))

    def _move(self, observations: Floats) -> None:
        for slot, (games, place) in enumerate(self._seats or ()) if "market" in self._agent.needs else ():
            if games.records["moves"][place]:
                self._tell(slot)
        arguments = self._states, self._parameters, self._players, self._contexts, observations, self._prices
        _mover(self._agent.algorithm)(*arguments)
