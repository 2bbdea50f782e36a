"""`AgentBatch`: the `state` of `Agent.predict`. It turns observations into episodes and rounds."""

import inspect
from abc import ABC, abstractmethod
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from brokerage_gym.agents.episode import Episode, fresh_copy
from brokerage_gym.basics.arrays import Array, Floats, Floats32, OwnsArrays, record
from brokerage_gym.basics.checks import MAX_HORIZON, InputError
from brokerage_gym.basics.jit import compiled, record_at
from brokerage_gym.basics.randomness import reseed_generators
from brokerage_gym.game.feedback import (
    ACCEPTANCES,
    DEFAULT_HORIZON,
    FEEDBACK_MODELS,
    OBSERVATION,
    OBSERVATION_SIZE,
    PROGRESS,
    VALUATIONS,
)
from brokerage_gym.game.seats import Seat

if TYPE_CHECKING:
    from brokerage_gym.agents.base import Agent

PLAYER = record(
    horizon=np.int64,
    seed=np.uint64,
    density_bound=float,
    best_price=float,
    low=float,  # and high: the range of values
    high=float,
    played=np.int64,
    is_due=bool,  # it has just started, or has feedback to learn from
)
"""The agent's side of one game."""
_STARTS, _OUT_OF_STEP, _NOT_BITS = 1, 2, 4
_TELLING_ROUNDS = 20  # On the needle, all valuations of so many rounds are 0 or 1 once in ten million times.


@compiled
def _follow(players: Array, observations: Floats, forbidden: int) -> int:
    """Return what the observations show. Unless any of that is `forbidden`, move the players on."""
    found = 0
    for slot in range(len(players)):
        player, seen = players[slot], record_at(observations[slot], 0, OBSERVATION)
        player.is_due = seen.progress == 0.0 or seen.progress == (player.played + 1) / player.horizon
        is_in_step = seen.progress <= 1.0 and (
            player.is_due or seen.progress == player.played / player.horizon
        )
        found |= _STARTS * (seen.progress == 0.0) | _NOT_BITS * (0 < seen.first < 1 or 0 < seen.second < 1)
        if not (is_in_step and 0 <= seen.first <= 1 and 0 <= seen.second <= 1 and 0 <= seen.price <= 1):
            found |= _OUT_OF_STEP
        for entry in observations[slot, OBSERVATION_SIZE:]:
            found |= _OUT_OF_STEP * (not 0 <= entry <= 1)
    if not found & forbidden:
        for slot in range(len(players)):
            goes_on = record_at(observations[slot], 0, OBSERVATION).progress != 0.0
            players[slot].played = players[slot].played + players[slot].is_due if goes_on else 0
    return found


class AgentBatch(OwnsArrays, ABC):
    """Plays one game for each observation of a batch. Without `seats` it knows only what they show."""

    def __init__(
        self, agent: "Agent", shape: tuple[int, ...], seats: list[Seat] | None, rng: np.random.Generator
    ) -> None:
        size, self._width = (len(seats), seats[0].games.observation_size) if seats else shape
        self._agent, self._seats, self._rng = fresh_copy(agent), seats, rng
        if seats is None and agent.needs:
            self._ask_to_attach(f"needs the {' and '.join(agent.needs)}, which observations do not show")
        self._players, self._prices = np.zeros(size, PLAYER), np.zeros(size)
        self._players[["played", "density_bound", "best_price", "low", "high"]] = -1, *[np.nan] * 4
        self._players["horizon"] = (
            [games.records["horizon"][slot] for games, slot in seats] if seats else DEFAULT_HORIZON
        )
        self._contexts = np.zeros((size, self._width - OBSERVATION_SIZE))  # of the round that was priced last
        reveals = FEEDBACK_MODELS[agent.feedback].reveals if agent.feedback else None
        self._forbidden = _OUT_OF_STEP | _NOT_BITS * (reveals == ACCEPTANCES)
        self._awaits_valuation = seats is None and reveals == VALUATIONS

    @abstractmethod
    def _start(self, slot: int) -> None:
        """Prepare one game's episode."""

    @abstractmethod
    def _move(self, observations: Floats) -> None:
        """Give each player that is due its feedback, if it has played, and write its price."""

    def respond(self, observations: Floats) -> Floats32:
        if len(observations) != len(self._players):
            raise InputError(
                f"the agent is playing {len(self._players)} envs but got {len(observations)} observations"
            )
        if observations.shape[1] != self._width:
            raise InputError(
                f"this game's observations have {self._width} entries, not {observations.shape[1]}"
            )
        found = _follow(self._players, observations, self._forbidden)
        if found & _OUT_OF_STEP and self._seats is None and (self._players["played"] == 0).any():
            self._learn_horizons(observations)
            found = _follow(self._players, observations, self._forbidden)
        if found & _OUT_OF_STEP:
            raise InputError(
                "the agent must see each of the env's observations, unchanged, from the reset on"
            )
        if found & self._forbidden:
            raise InputError("the agent needs twobit feedback, but this game gives full feedback")
        if self._awaits_valuation:
            self._doubt_feedback(shows_valuation=bool(found & _NOT_BITS))
        if found & _STARTS:
            for slot in np.flatnonzero(self._players["played"] == 0).tolist():
                self._players["seed"][slot] = self._rng.integers(2**62)
                self._contexts[slot] = observations[slot, OBSERVATION_SIZE:]
                self._start(slot)
        self._move(observations)
        return self._prices.astype(np.float32)

    def _learn_horizons(self, observations: Floats) -> None:
        """Only the second observation shows the horizon, so the first price must not depend on it."""
        players, opening, progress = self._players, self._prices.copy(), observations[:, PROGRESS]
        players["is_due"] = (players["played"] == 0) & (progress >= 1 / MAX_HORIZON) & (progress <= 1)
        for slot in np.flatnonzero(players["is_due"]).tolist():
            players["horizon"][slot] = round(1 / progress[slot])
            self._start(slot)
        self._move(np.column_stack([observations[:, :OBSERVATION_SIZE], self._contexts]))
        if (self._prices != opening).any():
            self._ask_to_attach("has a first price that depends on the horizon, which it was not told")

    def _doubt_feedback(self, shows_valuation: bool) -> None:
        """Valuations of 0 and 1 look like bits. No episode may end while that is all there has been."""
        self._awaits_valuation, played = not shows_valuation, self._players["played"]
        is_ending = ((played > 0) & (played + 1 >= self._players["horizon"])).any()
        if self._awaits_valuation and (is_ending or played.sum() >= _TELLING_ROUNDS):
            self._ask_to_attach("needs full feedback, but has seen only 0 and 1, as in the twobit game")

    def _ask_to_attach(self, cause: str) -> None:
        raise InputError(
            f"{type(self._agent).__name__} {cause}. Call agent.attach(env) first, or use bg.evaluate"
        )


class CopyBatch(AgentBatch):
    """A copy of a Python agent for each game."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._episodes: dict[int, Episode] = {}
        # These games run side by side, so each needs its own of any list or the like on the class.
        for name, value in inspect.getmembers(type(self._agent)):
            if isinstance(value, list | dict | set | deque | np.ndarray) and not name.startswith("__"):
                vars(self._agent).setdefault(name, value)

    def _start(self, slot: int) -> None:
        player, seat = self._players[slot], self._seats[slot] if self._seats else None
        agent, seed = fresh_copy(self._agent), int(player["seed"])
        reseed_generators(agent, seed)
        self._episodes[slot] = Episode(
            agent, int(player["horizon"]), seed, seat, self._contexts[slot].tolist()
        )

    def _move(self, observations: Floats) -> None:
        seats = self._seats if "gain" in self._agent.needs else None
        for slot, (*_, played, is_due) in enumerate(self._players.tolist()):
            if is_due and played:
                first, second, price, _, *context = observations[slot].tolist()
                gain = seats[slot].games.last_gain(seats[slot].slot) if seats else np.nan
                self._prices[slot] = self._episodes[slot].advance(first, second, price, gain, context)
            elif is_due:
                self._prices[slot] = self._episodes[slot].first_price
