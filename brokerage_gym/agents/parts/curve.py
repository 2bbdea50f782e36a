"""The acceptance curve S(p) = P[V ≥ p], fitted to two-bit feedback. Its integral is the mean valuation.

Bits are pooled at knots, which are placed where prices were posted, so the grid is as fine as the market
needs. The fit is a smoothing spline: least squares weighted by each knot's binomial noise, plus a penalty
on changes in the density. The penalty is relative to the previous fit's mass, so the curve is stiff where
it was flat and free where it was steep. Its weight falls with time, so the data outweigh it.

The same banded system gives each knot's *leverage*, the covariance of S(p) with the mean, which says
how much a probe at p would teach.

The constants were tuned on "wide", "smooth" and random histograms, and on no test prior.
"""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Array, Record, record
from brokerage_gym.basics.jit import inlined, subroutine

_FIT = record(
    cells=np.int64, most_cells=np.int64, resolution=float, mean=float, variance=float, guess_bits=float
)
_KNOT = record(
    price=float,
    bits=float,
    accepted=float,
    guess=float,  # a prior S(price) that counts as `guess_bits` bits, or 0 for none
    acceptance=float,  # S(price)
    leverage=float,
    # These hold from a fit until the next `pool`.
    area=float,  # the integral of S up to here
    slack=float,  # the variance with which S can bend before the next knot
    # The knot's row of the banded system, and its two right-hand sides.
    diagonal=float,
    next=float,
    second_next=float,
    for_acceptance=float,
    for_leverage=float,
)

AT_MIDDLE, ON_AVERAGE = 8.0, 12.0
_KNOT_SPACING = 0.11  # times T^(-1/4), in price and in probability
_FLEXIBILITY = 0.05
_RELAXATION = 0.006  # times √t: kinks must not be smoothed away once the data can show them
_DENSITY_FLOOR = 0.25  # keeps flat stretches open to a cluster that has not been seen yet
_DECORRELATION = 3.4  # how fast the density forgets, over a unit of price or of probability
_NOISE_FLOOR = 0.05  # times t^(-2/3): a run of equal bits is not proof


class Curve(NamedTuple):
    fit: Record
    knots: Array  # cell i lies between knots i and i + 1


@inlined
def knot_capacity(horizon: int) -> int:
    return int(24 * math.sqrt(math.sqrt(horizon)))


def new_curves(games: int, horizon: int) -> Curve:
    return Curve(np.zeros(games, _FIT), np.zeros((games, knot_capacity(horizon) + 1), _KNOT))


@subroutine
def clear(curve: Curve, horizon: int) -> None:
    """Only S(0) = 1 and S(1) = 0 are known."""
    for end in range(2):
        knot = curve.knots[end]
        knot.price, knot.acceptance = end, 1 - end
        knot.bits = knot.accepted = knot.guess = knot.leverage = knot.area = 0.0
    curve.fit.cells, curve.fit.most_cells = 1, knot_capacity(horizon) - 1
    curve.fit.resolution = _KNOT_SPACING / math.sqrt(math.sqrt(horizon))


@inlined
def locate(curve: Curve, price: float) -> tuple[int, float]:
    """The cell that holds `price`, and how far across it the price lies."""
    cell, count = 0, curve.fit.cells
    while count > 1:
        half = count >> 1
        cell += half * (curve.knots[np.uint64(cell + half)].price <= price)
        count -= half
    return cell, (price - ends(curve, cell)[0].price) / cell_width(curve, cell)


@inlined
def ends(curve: Curve, cell: int) -> tuple[Record, Record]:
    # Unsigned indices spare Numba's test for a negative one.
    return curve.knots[np.uint64(cell)], curve.knots[np.uint64(cell + 1)]


@inlined
def cell_width(curve: Curve, cell: int) -> float:
    low, high = ends(curve, cell)
    return float(high.price - low.price)


@inlined
def _cell_mass(curve: Curve, cell: int) -> float:
    low, high = ends(curve, cell)
    return float(low.acceptance - high.acceptance)


@inlined
def acceptance(curve: Curve, cell: int, fraction: float) -> float:
    low, high = ends(curve, cell)
    return float(low.acceptance + fraction * (high.acceptance - low.acceptance))


@subroutine
def acceptance_at(curve: Curve, price: float) -> float:
    cell, fraction = locate(curve, min(max(price, 0.0), 1.0))
    return acceptance(curve, cell, fraction)


@subroutine
def median(curve: Curve) -> float:
    cell = 0
    while curve.knots[cell + 1].acceptance > 0.5:
        cell += 1
    low = curve.knots[cell]
    return float(low.price + cell_width(curve, cell) * (low.acceptance - 0.5) / _cell_mass(curve, cell))


@subroutine
def spread(curve: Curve) -> float:
    """∫S(1 − S), which is half the mean distance between two traders."""
    total = 1e-9
    for cell in range(curve.fit.cells):
        low, high = curve.knots[cell].acceptance, curve.knots[cell + 1].acceptance
        total += cell_width(curve, cell) * ((low + high) / 2 - (low * low + low * high + high * high) / 3)
    return total


@inlined
def leverage(curve: Curve, cell: int, stiffness: float) -> float:
    """S can bend between knots too. `stiffness` is `AT_MIDDLE` or `ON_AVERAGE` over the cell."""
    low, high = ends(curve, cell)
    return float(
        low.leverage + 0.5 * (high.leverage - low.leverage) + low.slack * cell_width(curve, cell) / stiffness
    )


@inlined
def area(curve: Curve, cell: int, fraction: float) -> float:
    """The integral of S from 0."""
    height = acceptance(curve, cell, fraction / 2.0)
    return float(ends(curve, cell)[0].area + fraction * cell_width(curve, cell) * height)


@subroutine
def area_to(curve: Curve, price: float) -> float:
    cell, fraction = locate(curve, price)
    return area(curve, cell, fraction)


@inlined
def regret_at(curve: Curve, cell: int, fraction: float, area_to_mean: float) -> float:
    """The fitted regret of a price: 2∫ (S(p) − S(λ)) dλ from p to the mean (the paper's equation 1)."""
    distance = curve.fit.mean - (ends(curve, cell)[0].price + fraction * cell_width(curve, cell))
    rectangle = distance * acceptance(curve, cell, fraction)
    return float(max(2.0 * (rectangle - area_to_mean + area(curve, cell, fraction)), 0.0))


@subroutine
def curvature(curve: Curve, miss: float) -> float:
    """The f for which posting the mean plus `miss` costs f·miss²: the density there, at that scale."""
    cell, fraction = locate(curve, min(max(curve.fit.mean + miss, 0.0), 1.0))
    return regret_at(curve, cell, fraction, area_to(curve, curve.fit.mean)) / (miss * miss)


@subroutine
def _insert_knot(curve: Curve, cell: int, fraction: float, price: float) -> None:
    height, knots = acceptance(curve, cell, fraction), curve.knots
    curve.fit.cells += 1
    for place in range(curve.fit.cells, cell, -1):
        knots[place] = knots[place - 1]
    new = knots[cell + 1]
    new.price, new.bits, new.accepted, new.guess, new.acceptance = price, 0.0, 0.0, 0.0, height


@subroutine
def add_guess(curve: Curve, price: float, acceptance: float) -> None:
    if 0.01 < price < 0.99:
        cell, fraction = locate(curve, price)
        _insert_knot(curve, cell, fraction, price)
        curve.knots[cell + 1].guess = curve.knots[cell + 1].acceptance = acceptance


@inlined
def pool(curve: Curve, price: float, accepted: float) -> None:
    """Pool a round's two bits, of which `accepted` were 1, at a knot."""
    cell, fraction = locate(curve, price)
    place, nearness, width = cell + (fraction > 0.5), min(fraction, 1.0 - fraction), cell_width(curve, cell)
    is_end = place == 0 or place == curve.fit.cells
    is_far = nearness * max(width, _cell_mass(curve, cell)) > curve.fit.resolution or is_end
    if is_far and nearness * width > 1e-6 and curve.fit.cells < curve.fit.most_cells:
        _insert_knot(curve, cell, fraction, price)
        place = cell + 1
    elif is_end:
        return
    knot = curve.knots[np.uint64(place)]
    knot.bits += 2.0
    knot.accepted += accepted
    knot.price += (price - knot.price) * 2.0 / knot.bits


@subroutine
def _add_penalty(curve: Curve, flexibility: float) -> None:
    """Cell masses, each in units of its own scale, are penalised as a first-order autoregression."""
    knots, cells = curve.knots, curve.fit.cells
    for knot in knots[: cells + 2]:
        knot.diagonal = knot.next = knot.second_next = knot.for_acceptance = knot.for_leverage = 0.0
    last_weight = last_length = 0.0
    for cell in range(cells):
        (low, high), width = ends(curve, cell), cell_width(curve, cell)
        lower, higher = knots[max(cell - 1, 0)], knots[min(cell + 2, cells)]
        nearby_density = (lower.acceptance - higher.acceptance) / (higher.price - lower.price)
        mass = 0.25 * _cell_mass(curve, cell) + (0.75 * nearby_density + _DENSITY_FLOOR) * width
        # Tiny cells, such as those left by closing in on an atom, must not make the system singular.
        mass, length = max(mass, 1e-5), max(_DECORRELATION * (mass + width), 2e-3)
        variance = flexibility * mass * length / (1.0 + 0.5 * length)
        low.slack = variance * length / (1.0 + length)
        weight, gap = 1.0 / math.sqrt(variance), 0.5 * (length + last_length)
        correlation = 1.0 / (1.0 + gap + 0.5 * gap * gap) if cell else 0.0
        precision = 1.0 / (1.0 - correlation * correlation)
        # The cell's innovation is before·S(lower) + here·S(low) − weight·S(high).
        before = -correlation * last_weight
        here = weight - before
        lower.diagonal += precision * before * before
        lower.next += precision * before * here
        lower.second_next -= precision * before * weight
        low.diagonal += precision * here * here
        low.next -= precision * here * weight
        high.diagonal += precision * weight * weight
        last_weight, last_length = weight, length


@subroutine
def _solve(curve: Curve, noise_floor: float) -> None:
    """Add the data, and solve the five-band system for the inner knots by Gaussian elimination."""
    knots, cells = curve.knots, curve.fit.cells
    first, second = ends(curve, 1)
    first.for_acceptance -= knots[0].next
    second.for_acceptance -= knots[0].second_next
    for place in range(1, cells):
        knot, (first, second) = knots[place], ends(curve, place + 1)
        # The noise is taken with the neighbours, so that a knot's luck does not decide its own weight.
        around = (acceptance(curve, place - 1, 0.5) + acceptance(curve, place, 0.5)) / 2.0
        trust = 1.0 / (around * (1.0 - around) + noise_floor)
        guessed = curve.fit.guess_bits if knot.guess else 0.0
        knot.diagonal = 1.0 / (knot.diagonal + trust * (knot.bits + guessed))
        knot.for_acceptance += trust * (knot.accepted + guessed * knot.guess)
        knot.for_leverage += 0.5 * (cell_width(curve, place - 1) + cell_width(curve, place))
        first.next -= knot.next * knot.diagonal * knot.second_next
        for later, coupling in ((first, knot.next), (second, knot.second_next)):
            factor = coupling * knot.diagonal
            later.diagonal -= factor * coupling
            later.for_acceptance -= factor * knot.for_acceptance
            later.for_leverage -= factor * knot.for_leverage
    knots[cells + 1].acceptance = knots[cells + 1].leverage = 0.0
    for place in range(cells - 1, 0, -1):
        knot, (first, second) = knots[place], ends(curve, place + 1)
        known = knot.next * first.acceptance + knot.second_next * second.acceptance
        knot.acceptance = (knot.for_acceptance - known) * knot.diagonal
        known = knot.next * first.leverage + knot.second_next * second.leverage
        knot.leverage = (knot.for_leverage - known) * knot.diagonal


@subroutine
def _make_monotone(curve: Curve) -> None:
    """Take the middle of the curve's upper and lower monotone envelopes, and integrate it."""
    inner, upper, lower = curve.knots[1 : curve.fit.cells], 0.0, 1.0
    for knot in inner[::-1]:
        upper = knot.area = max(upper, knot.acceptance)  # The area's place is free until the last loop.
    for knot in inner:
        lower = min(lower, knot.acceptance)
        knot.acceptance = min(max(0.5 * (lower + knot.area), 0.0), 1.0)
    for cell in range(curve.fit.cells):
        ends(curve, cell)[1].area = area(curve, cell, 1.0)


@subroutine
def refit(curve: Curve, played: int) -> None:
    """Fit the curve, its mean and the variance of that mean."""
    _add_penalty(curve, _FLEXIBILITY * (1.0 + _RELAXATION * math.sqrt(played)))
    _solve(curve, _NOISE_FLOOR * (2.0 + played) ** (-2 / 3))
    # The mean is taken before the curve is made monotone, which would bias it.
    mean = variance = 0.0
    for cell in range(curve.fit.cells):
        mean += cell_width(curve, cell) * acceptance(curve, cell, 0.5)
        variance += cell_width(curve, cell) * leverage(curve, cell, ON_AVERAGE)
    curve.fit.mean, curve.fit.variance = min(max(mean, 0.0), 1.0), max(variance, 1e-14)
    _make_monotone(curve)
