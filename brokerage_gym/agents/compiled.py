"""`CompiledAgent`: an algorithm written once, as a kernel, that serves one game or a thousand."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from brokerage_gym.agents.base import Agent, brief
from brokerage_gym.agents.crew import Crew
from brokerage_gym.basics.arrays import Array, Flags, Floats, Floats32, Integers, Keys
from brokerage_gym.basics.checks import MAX_AGENT_BYTES, MAX_HORIZON, InputError, whole_number
from brokerage_gym.basics.jit import compiled
from brokerage_gym.envs.truth import Truth
from brokerage_gym.markets.table import on_price_grid


class Turn(NamedTuple):
    """All that an algorithm knows when it chooses a price, apart from its own memory."""

    played: int  # rounds so far; at 0 the algorithm must set its memory up
    horizon: int
    first: float  # the last round's feedback
    second: float
    price: float  # the last round's price
    setting: float  # from `CompiledAgent.setting`
    noise: np.uint64  # the key of the agent's own random stream
    weights: Floats32


Algorithm = Callable[[Floats, Turn], float]


def compiled_for(algorithm: Algorithm, kernel: Any) -> Any:
    """Compile a kernel that closes over `algorithm`, under a name of its own in the cache."""
    kernel.__qualname__ = f"{kernel.__name__}_{algorithm.__name__}"
    return compiled(kernel)


class CompiledAgent(Agent):
    """An agent whose logic is `algorithm(memory, turn) -> price`."""

    algorithm: Algorithm
    weights: Floats32 = np.zeros(0, np.float32)
    learns_from_any_price = False

    def memory_size(self, horizon: int) -> int:
        """How many floats the algorithm keeps for one game."""
        return 1

    def setting(self, horizon: int) -> float:
        """The algorithm's parameter for an episode. What the agent `needs` is set by now."""
        return 0.0

    def new_memory(self, games: int, horizon: int) -> Floats:
        size = self.memory_size(horizon)
        if 8 * games * size > MAX_AGENT_BYTES:
            raise InputError(
                f"{type(self).__name__} would need {8 * games * size / 2**30:.0f} GiB for {games:,} "
                f"game(s) of horizon {horizon:,}; the limit is {MAX_AGENT_BYTES // 2**30} GiB. If that "
                "is not the env's horizon, call agent.attach(env)"
            )
        return np.zeros((games, size))

    @property
    def runs_compiled(self) -> bool:
        """False for a subclass that changes `reset`, `act` or `observe`: the kernel would bypass it."""
        methods = ("reset", "act", "observe")
        return all(getattr(type(self), name) is getattr(CompiledAgent, name) for name in methods)

    def crew(self, size: int) -> Crew:
        return _Kernels(self, size) if self.runs_compiled else super().crew(size)

    def reset(self, horizon: int, rng: np.random.Generator) -> None:
        whole_number("horizon", horizon, 1, MAX_HORIZON)
        for need in {"density_bound", "market"} & set(self.needs) - vars(self).keys():
            raise InputError(f"{type(self).__name__} needs the {need}: set agent.{need} before reset()")
        self._alone, self._played = _Kernels(self, 1), np.zeros(1, np.int64)
        self._prices = np.array([self._alone.start(0, horizon, int(rng.integers(2**62)), None)])

    def act(self) -> float:
        return float(self._prices[0])

    def observe(self, feedback: tuple[float, float], *gain: Any, **_: Any) -> None:
        rows = np.array([[feedback[0], feedback[1], self._prices.item(), 0.0]], np.float64)
        if not 0 <= rows.min() <= rows.max() <= 1:
            raise InputError(f"feedback must be two numbers in [0, 1], not {feedback}")
        self._played += 1
        self._alone.advance(np.ones(1, np.bool_), rows, self._played, self._prices, None)


@functools.cache
def _stepper(algorithm: Algorithm) -> Any:
    def step(
        memory: Floats,
        horizons: Integers,
        settings: Floats,
        noise: Keys,
        weights: Floats32,
        moving: Flags,
        rows: Floats,
        played: Integers,
        prices: Floats,
    ) -> None:
        for slot in range(len(rows)):
            if moving[slot] and played[slot] < horizons[slot]:
                first, second, price = rows[slot, 0], rows[slot, 1], rows[slot, 2]
                turn = Turn(
                    played[slot], horizons[slot], first, second, price, settings[slot], noise[slot], weights
                )
                prices[slot] = on_price_grid(algorithm(memory[slot], turn))

    return compiled_for(algorithm, step)


class _Kernels(Crew):
    """A row of memory for each game, and one kernel call for all of them."""

    def __init__(self, agent: CompiledAgent, size: int) -> None:
        self._agent, self.learns_from_any_price = agent, agent.learns_from_any_price
        self._memory = np.zeros((size, 0))
        self._horizons, self._settings = np.zeros(size, np.int64), np.zeros(size)
        self._noise = np.zeros(size, np.uint64)

    def start(self, slot: int, horizon: int, seed: int, games: Truth | None) -> float:
        agent, (size, width) = self._agent, self._memory.shape
        if agent.memory_size(horizon) > width:
            grown = agent.new_memory(size, horizon)
            grown[:, :width] = self._memory
            self._memory = grown
        brief(agent, games, slot)
        self._horizons[slot], self._settings[slot], self._noise[slot] = horizon, agent.setting(horizon), seed
        own = (
            array[slot : slot + 1] for array in (self._memory, self._horizons, self._settings, self._noise)
        )
        price = np.zeros(1)
        opening = np.ones(1, np.bool_), np.zeros((1, 4)), np.zeros(1, np.int64)
        _stepper(agent.algorithm)(*own, agent.weights, *opening, price)
        return price.item()

    def advance(self, moving: Array, rows: Array, played: Array, prices: Array, games: Truth | None) -> None:
        state = self._memory, self._horizons, self._settings, self._noise, self._agent.weights
        _stepper(self._agent.algorithm)(*state, moving, rows, played, prices)
