"""What a compiled algorithm consists of, and what it is told."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats, Floats32, Record
from brokerage_gym.basics.checks import MAX_AGENT_BYTES, InputError
from brokerage_gym.basics.jit import inlined


class Turn(NamedTuple):
    """All that an algorithm knows apart from its state. What the agent does not need is NaN."""

    played: int  # rounds so far, including one that is being learned from
    horizon: int
    seed: np.uint64  # the key of the agent's own random stream
    density_bound: float
    best_price: float
    value_range: tuple[float, float]
    context: Floats  # of the round that is being priced, or learned from
    parameters: Any  # the agent's own NamedTuple


class Extent(NamedTuple):
    """What the size of an algorithm's state may depend on."""

    horizon: int
    features: int = 0


class Seen(NamedTuple):
    """A round's price and its feedback."""

    price: float
    first: float
    second: float


class Algorithm(NamedTuple):
    """Three kernels over one game's state: a record, or a NamedTuple of records and arrays."""

    name: str
    start: Callable[[Any, Turn], None]
    """Sets the state up. It may hold what an earlier episode left."""
    choose: Callable[[Any, Turn], float]
    """Gives the next price. It is called once a round."""
    learn: Callable[[Any, Turn, Seen], None]


class Summary(NamedTuple):
    """Like an `Algorithm`, but it describes the history to a policy where that would choose a price."""

    name: str
    features: np.dtype[Any]
    """Their names. Each is a float32, and envs show them as a flat array."""
    new_state: Callable[[int, Extent], Any]
    start: Callable[[Any, Turn], None]
    describe: Callable[[Any, Turn, Floats32], None]
    """Updates the last round's features, once a round."""
    learn: Callable[[Any, Turn, Seen], None]

    @property
    def size(self) -> int:
        return self.features.itemsize // 4


@inlined
def turn_of(player: Record, played: int, context: Floats, parameters: Any) -> Turn:
    told = player.horizon, player.seed, player.density_bound, player.best_price, (player.low, player.high)
    return Turn(np.int64(played), *told, context, parameters)  # type: ignore[arg-type]


@inlined
def untold_turn(played: int, horizon: int, context: Floats, parameters: Any) -> Turn:
    clock = np.int64(played), np.int64(horizon)
    return Turn(*clock, np.uint64(0), np.nan, np.nan, (np.nan, np.nan), context, parameters)  # type: ignore[arg-type]


def arrays_of(state: Any) -> Iterator[Array]:
    if isinstance(state, np.ndarray):
        yield state
    else:
        yield from (array for part in state for array in arrays_of(part))


def allocate(new_state: Callable[[int, Extent], Any], games: int, extent: Extent, who: str) -> Any:
    """`new_state(games, extent)`, unless that is past the limit."""
    size = games * sum(
        math.prod(array.shape[1:]) * array.itemsize for array in arrays_of(new_state(0, extent))
    )
    if size > MAX_AGENT_BYTES:
        raise InputError(
            f"{who} would need {size / 2**30:.0f} GiB for {games:,} game(s) of horizon {extent.horizon:,}; "
            f"the limit is {MAX_AGENT_BYTES // 2**30} GiB"
        )
    return new_state(games, extent)
