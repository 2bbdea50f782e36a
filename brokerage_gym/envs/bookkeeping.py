"""The `statistics` of the v1 IDs: counts and sums of what was posted and seen, and the clock.

Nothing here is fitted, planned or suggested. Saved policies depend on every entry.
"""

import math

import numpy as np

from brokerage_gym.agents.algorithm import Seen, Summary, Turn
from brokerage_gym.agents.parts.clock import bounded, describe_clock, log_count
from brokerage_gym.basics.arrays import Floats32, Record, record
from brokerage_gym.basics.jit import inlined, record_at

_KNOTS = 17
_EACH_KNOT = (np.float32, _KNOTS)
_OF_BITS = record(
    **dict.fromkeys(["log_played", "log_left", "last_price", "last_balance", "mean_price"], np.float32),
    **dict.fromkeys(["balance", "log_count", "running_balance"], _EACH_KNOT),
)
_OF_VALUATIONS = record(
    **dict.fromkeys(["log_played", "log_left", "mean", "log_spread", "lowest", "highest"], np.float32),
    shares=_EACH_KNOT,
)
_BITS = record(
    **dict.fromkeys(["accepts_from", "rejects_before"], (float, _KNOTS + 1)),
    **dict.fromkeys(["prices", "last_price", "last_bits"], float),
)
_VALUATIONS = record(counts=(float, _KNOTS), total=float, squares=float, lowest=float, highest=float)


@inlined
def _knot_below(value: float) -> tuple[int, float]:
    """The knot at or below a value, and how far it lies towards the next."""
    knot = min(int(value * (_KNOTS - 1)), _KNOTS - 2)
    return knot, value * (_KNOTS - 1) - knot


@inlined
def _balance(accepts: float, rejects: float) -> float:
    return (accepts - rejects) / (accepts + rejects + 0.3)


@inlined
def _start_bits(state: Record, turn: Turn) -> None:
    for knot in range(_KNOTS + 1):
        state.accepts_from[knot] = state.rejects_before[knot] = 0.0
    state.prices, state.last_price, state.last_bits = 0.0, 0.5, 1.0


@inlined
def _learn_bits(state: Record, turn: Turn, seen: Seen) -> None:
    bits, place = seen.first + seen.second, seen.price * (_KNOTS - 1)
    for knot in range(_KNOTS + 1):
        share_from = min(max(place - knot + 1.0, 0.0), 1.0)
        state.accepts_from[knot] += share_from * bits
        state.rejects_before[knot] += (1.0 - share_from) * (2.0 - bits)
    state.prices, state.last_price, state.last_bits = state.prices + 2.0 * seen.price - 1.0, seen.price, bits


@inlined
def _describe_bits(state: Record, turn: Turn, row: Floats32) -> None:
    features, above, below = record_at(row, 0, _OF_BITS), state.accepts_from, state.rejects_before
    describe_clock(features, turn.played, turn.horizon)
    features.last_price, features.last_balance = 2.0 * state.last_price - 1.0, state.last_bits - 1.0
    features.mean_price = state.prices / max(turn.played, 1)
    moved, _ = _knot_below(state.last_price)
    for knot in range(moved, moved + 2) if turn.played else range(_KNOTS):
        accepts, rejects = above[knot] - above[knot + 1], below[knot + 1] - below[knot]
        features.balance[knot] = _balance(accepts, rejects)
        features.log_count[knot] = bounded(0.5 * (log_count(accepts + rejects) + 1.0))
    for knot in range(_KNOTS):
        features.running_balance[knot] = _balance(above[knot], below[knot + 1])


@inlined
def _start_valuations(state: Record, turn: Turn) -> None:
    for knot in range(_KNOTS):
        state.counts[knot] = 0.0
    state.total, state.squares, state.lowest, state.highest = 0.0, 0.0, 1.0, -1.0


@inlined
def _learn_valuations(state: Record, turn: Turn, seen: Seen) -> None:
    for valuation in (seen.first, seen.second):
        knot, upper = _knot_below(valuation)
        state.counts[knot] += 1.0 - upper
        state.counts[knot + 1] += upper
        centred = 2.0 * valuation - 1.0
        state.total, state.squares = state.total + centred, state.squares + centred * centred
        state.lowest, state.highest = min(state.lowest, centred), max(state.highest, centred)


@inlined
def _describe_valuations(state: Record, turn: Turn, row: Floats32) -> None:
    features, count = record_at(row, 0, _OF_VALUATIONS), max(2 * turn.played, 1)
    describe_clock(features, turn.played, turn.horizon)
    mean = features.mean = state.total / count
    features.log_spread = 0.25 * math.log(max(state.squares / count - mean * mean, 1e-8)) + 1.0
    features.lowest, features.highest = (state.lowest, state.highest) if turn.played else (0.0, 0.0)
    for knot in range(_KNOTS):
        features.shares[knot] = 4.0 * state.counts[knot] / count


STATISTICS = {
    "full": Summary(
        "statistics_full",
        _OF_VALUATIONS,
        lambda games, extent: np.zeros(games, _VALUATIONS),
        _start_valuations,
        _describe_valuations,
        _learn_valuations,
    ),
    "twobit": Summary(
        "statistics_twobit",
        _OF_BITS,
        lambda games, extent: np.zeros(games, _BITS),
        _start_bits,
        _describe_bits,
        _learn_bits,
    ),
}
