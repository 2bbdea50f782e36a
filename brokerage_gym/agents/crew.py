"""The bookkeeping behind `Agent.predict`: from a stream of observations to episodes and rounds."""

from abc import ABC, abstractmethod

import numpy as np

from brokerage_gym.basics.arrays import Array, Flags, Floats, Floats32, Integers
from brokerage_gym.basics.checks import MAX_HORIZON, InputError
from brokerage_gym.basics.jit import compiled
from brokerage_gym.envs.truth import Truth

_DEFAULT_HORIZON = 1000
_STARTS, _OUT_OF_STEP, _NOT_BITS = 1, 2, 4


class Crew(ABC):
    """Plays many games for one agent."""

    learns_from_any_price = False
    """Whether the agent reads the posted price from the observation, and does not assume its own."""

    @abstractmethod
    def start(self, slot: int, horizon: int, seed: int, games: Truth | None) -> float:
        """Begin an episode in one game, and return its first price."""

    @abstractmethod
    def advance(self, moving: Array, rows: Array, played: Array, prices: Array, games: Truth | None) -> None:
        """Show each `moving` game its row of feedback, and write its next price."""


@compiled
def _follow(rows: Floats, horizons: Integers, played: Integers, moving: Flags, two_bit: bool) -> int:
    """Mark the games that are one round on, and return what else the rows show."""
    found = 0
    for slot in range(len(rows)):
        rounds = rows[slot, 3] * horizons[slot]
        moving[slot] = 0 <= played[slot] < horizons[slot] and abs(rounds - played[slot] - 1) < 1e-6
        if rows[slot, 3] == 0.0:
            found |= _STARTS
        elif not (moving[slot] or abs(rounds - played[slot]) < 1e-6):
            found |= _OUT_OF_STEP
        for column in range(3):
            value = rows[slot, column]
            if not 0.0 <= value <= 1.0:
                found |= _OUT_OF_STEP
            elif two_bit and column < 2 and 0.0 < value < 1.0:
                found |= _NOT_BITS
    if found <= _STARTS:
        for slot in range(len(rows)):
            played[slot] += moving[slot]
    return found


class Roster:
    """The `state` of `predict`: how far each game has come, and the crew that plays them."""

    def __init__(
        self, crew: Crew, size: int, feedback: str | None, games: Truth | None, rng: np.random.Generator
    ) -> None:
        if games is not None and len(games.horizons) != size:
            raise InputError(
                f"the agent is attached to {len(games.horizons)} envs but got {size} observations"
            )
        self._crew, self._games, self._rng, self._two_bit = crew, games, rng, feedback == "twobit"
        self._horizons = np.full(size, _DEFAULT_HORIZON if games is None else games.horizons, np.int64)
        self._played, self._seeds = np.full(size, -1, np.int64), np.zeros(size, np.int64)
        self._moving, self._prices = np.zeros(size, np.bool_), np.zeros(size)

    def respond(self, rows: Floats) -> Floats32:
        if len(rows) != len(self._played):
            raise InputError(
                f"the agent is playing {len(self._played)} envs but got {len(rows)} observations"
            )
        found = _follow(rows, self._horizons, self._played, self._moving, self._two_bit)
        if found & _OUT_OF_STEP and self._games is None:
            self._correct_horizons(rows)
            found = _follow(rows, self._horizons, self._played, self._moving, self._two_bit)
        if found & _OUT_OF_STEP:
            raise InputError(
                "the agent must see each of the env's observations, unchanged, from the reset on"
            )
        if found & _NOT_BITS:
            raise InputError("the agent needs twobit feedback, but this game gives full feedback")
        self._crew.advance(self._moving, rows, self._played, self._prices, self._games)
        if found & _STARTS:
            for slot in np.flatnonzero(rows[:, 3] == 0.0).tolist():
                self._played[slot], self._seeds[slot] = 0, self._rng.integers(2**62)
                self._prices[slot] = self._start(slot)
        return self._prices.astype(np.float32)

    def _start(self, slot: int) -> float:
        return self._crew.start(slot, self._horizons.item(slot), self._seeds.item(slot), self._games)

    def _correct_horizons(self, rows: Floats) -> None:
        """Observations show the horizon only after the first round. Start again if the guess was wrong."""
        for slot in np.flatnonzero((self._played == 0) & (rows[:, 3] >= 1 / MAX_HORIZON) & (rows[:, 3] <= 1)):
            self._horizons[slot] = round(1 / rows[slot, 3])
            if self._start(int(slot)) != self._prices[slot] and not self._crew.learns_from_any_price:
                raise InputError(
                    "the agent's first price depends on the horizon, which the first observation does not "
                    "show. Call agent.attach(env) first"
                )
