"""Where the acceptance curve jumps. An atom at q makes S(q) exceed S at the next float32 price.

Bits are kept at *marks*, the very prices that were posted. Between marks S is taken to fall like a random
walk, so a Kalman filter from each end gives S on both sides of every cell. The gap between the two, against
its noise, is the evidence that the cell holds an atom. Posting where that is likely bisects the jump, with no
step that noise could make final.
"""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Array, Record, record
from brokerage_gym.basics.jit import inlined, subroutine
from brokerage_gym.markets.table import on_price_grid

_CAPACITY = 160
_MARK = record(
    price=float,
    bits=float,
    accepted=float,
    round_share=float,  # of the range: how far apart the prices lie that are as round as this one
    is_atom=bool,
    # What the fitted curve says here.
    acceptance=float,
    density=float,
    shortfall=float,  # E[(price − V)⁺]
    # The cell from here to the next mark: S at its ends, each from the marks on its own side.
    left=float,
    left_variance=float,
    right=float,
    jump=float,  # how far S falls in it beyond what the density explains
    variance=float,
    beside=float,  # ρ less the mean's, halfway up that jump
    worth=float,  # what each unit of an atom's mass adds to that
    promise=float,  # how much posting in it is worth
    certainty=float,  # that an atom in it lies on this very mark
)
_WALK = 0.014  # the variance of the mass between two prices, relative to that mass
_UNKNOWN, _CURVE_VARIANCE = 1.0, 0.01
_STEEPNESS_VARIANCE, _BEND = 0.2, 1.0  # at first, and added over a unit of mass
_WORTH_OF_ROUND = 0.05


class Marks(NamedTuple):
    tally: Record
    marks: Array


def new_marks(games: int) -> Marks:
    return Marks(np.zeros(games, record(count=np.int64)), np.zeros((games, _CAPACITY), _MARK))


@inlined
def next_price(price: float) -> float:
    return float(np.float64(np.nextafter(np.float32(price), np.float32(2.0))))


@inlined
def _place_of(own: Marks, price: float) -> int:
    place = 0
    while place < own.tally.count and own.marks[place].price < price:
        place += 1
    return place


@subroutine
def mark_at(own: Marks, price: float) -> int:
    """The mark of a float32 price. A new one has no density yet."""
    marks, place = own.marks, _place_of(own, price)
    if place < own.tally.count and marks[place].price == price:
        return place
    if own.tally.count == _CAPACITY:
        _merge_dullest(own)
        place = _place_of(own, price)
        if place < own.tally.count and marks[place].price == price:
            return place
    for later in range(own.tally.count, place, -1):
        marks[later] = marks[later - 1]
    own.tally.count += 1
    new = marks[place]
    new.price, new.density, new.is_atom = price, np.nan, False
    new.bits = new.accepted = new.round_share = new.jump = new.promise = 0.0
    return place


@subroutine
def _merge_dullest(own: Marks) -> None:
    """Make room by pooling two marks at their mean price."""
    marks, dullest, least = own.marks, 1, np.inf
    for place in range(1, own.tally.count):
        low, high = marks[place - 1], marks[place]
        loss = (low.density * (high.price - low.price) + max(low.jump, 0.0)) ** 2 * (
            min(low.bits, high.bits) + 1.0
        )
        loss += _WORTH_OF_ROUND * (low.round_share + high.round_share > 0.0)
        if loss < least and not (low.is_atom or high.is_atom or marks[max(place - 2, 0)].is_atom):
            dullest, least = place, loss
    low, high = marks[dullest - 1], marks[dullest]
    low.price = on_price_grid(
        low.price + (high.price - low.price) * high.bits / (low.bits + high.bits + 1e-9)
    )
    low.bits, low.accepted, low.round_share = low.bits + high.bits, low.accepted + high.accepted, 0.0
    own.tally.count -= 1
    for place in range(dullest, own.tally.count):
        marks[place] = marks[place + 1]


class _Belief(NamedTuple):
    """Of S, and of how steep it is here as a share of the fitted density, which smears atoms."""

    level: float
    steepness: float
    variance: float
    covariance: float
    steepness_variance: float


@inlined
def _with_bits(belief: _Belief, mark: Record) -> _Belief:
    level, steepness, variance, covariance, steepness_variance = belief
    pooled = min(max((mark.accepted + 4.0 * level) / (mark.bits + 4.0), 0.1), 0.9)
    weight = 1.0 / (variance * mark.bits + pooled * (1.0 - pooled))
    step, information = weight * (mark.accepted - mark.bits * level), weight * mark.bits
    kept = 1.0 - variance * information
    return _Belief(
        level + variance * step,
        min(max(steepness + covariance * step, 0.0), 3.0),
        kept * variance,
        kept * covariance,
        steepness_variance - covariance * covariance * information,
    )


@inlined
def _across(belief: _Belief, marks: Array, cell: int, sign: float) -> _Belief:
    """At the cell's other end. S falls to the right, where `sign` is -1."""
    level, steepness, variance, covariance, steepness_variance = belief
    low, high = marks[cell], marks[cell + 1]
    mass = (low.density + high.density) / 2.0 * (high.price - low.price)
    doubt = _UNKNOWN if low.is_atom else _WALK * (mass + 0.1 * (high.price - low.price))
    variance += sign * mass * (2.0 * covariance + sign * mass * steepness_variance) + doubt
    covariance += sign * mass * steepness_variance
    return _Belief(
        level + sign * mass * steepness, steepness, variance, covariance, steepness_variance + _BEND * mass
    )


@subroutine
def filter_both_ways(own: Marks) -> None:
    marks, last = own.marks, own.tally.count - 1
    belief = _Belief(marks[0].acceptance, 1.0, _CURVE_VARIANCE, 0.0, _STEEPNESS_VARIANCE)
    for cell in range(last):
        belief = _with_bits(belief, marks[cell])
        marks[cell].left, marks[cell].left_variance = belief.level, belief.variance
        belief = _across(belief, marks, cell, -1.0)
    belief = _Belief(marks[last].acceptance, 1.0, _CURVE_VARIANCE, 0.0, _STEEPNESS_VARIANCE)
    for cell in range(last - 1, -1, -1):
        mark, above = marks[cell], _with_bits(belief, marks[cell + 1])
        belief = _across(above, marks, cell, 1.0)
        mark.right, mark.jump = above.level, mark.left - belief.level
        mark.variance = mark.left_variance + (above.variance if mark.is_atom else belief.variance)


@inlined
def weigh_size(mark: Record, size: float, less: float) -> tuple[float, float]:
    """The odds that the cell gives an atom of about this mass, divided by exp(less), and its likely mass."""
    jump, doubt = mark.jump, size * size / 9.0
    precision = 1.0 / (mark.variance + doubt)
    fit = 0.5 * (max(jump, 0.0) ** 2 / mark.variance - (jump - size) ** 2 * precision)
    return math.exp(fit - less) * math.sqrt(mark.variance * precision), size + (
        jump - size
    ) * doubt * precision
