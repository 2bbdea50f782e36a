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

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined, subroutine

# A curve is a flat array: this header, then one row for each knot.
# The fields from AREA on hold only between a fit and the next `record`.
KNOTS, MEAN, VARIANCE, _CAPACITY, _RESOLUTION, _HEADER = range(6)
PRICE, BITS, ACCEPTED, ACCEPTANCE, LEVERAGE, _KEPT = range(6)
AREA, SLACK, _DIAGONAL, _NEXT, _SECOND_NEXT, _FOR_ACCEPTANCE, _FOR_LEVERAGE, _WIDTH = range(_KEPT, _KEPT + 8)

_KNOT_SPACING = 0.11  # times T^(-1/4), in price and in probability
_FLEXIBILITY = 0.05
_RELAXATION = 0.006  # times √t: kinks must not be smoothed away once the data can show them
_DENSITY_FLOOR = 0.25  # keeps flat stretches open to a cluster that has not been seen yet
_DECORRELATION = 3.4  # how fast the density forgets, over a unit of price or of probability
_NOISE_FLOOR = 0.05  # times t^(-2/3): a run of equal bits is not proof


@inlined
def knot_capacity(horizon: int) -> int:
    return int(24 * math.sqrt(math.sqrt(horizon)))


@inlined
def memory_size(horizon: int) -> int:
    return _HEADER + _WIDTH * (knot_capacity(horizon) + 1)


@inlined
def at(knot: int, field: int) -> int:
    """The index of a knot's field."""
    return _HEADER + _WIDTH * knot + field


@subroutine
def clear(curve: Floats, horizon: int) -> None:
    """Only S(0) = 1 and S(1) = 0 are known."""
    for index in range(at(2, 0)):
        curve[index] = 0.0
    curve[KNOTS], curve[_CAPACITY] = 2, knot_capacity(horizon)
    curve[_RESOLUTION] = _KNOT_SPACING / math.sqrt(math.sqrt(horizon))
    curve[at(0, ACCEPTANCE)] = curve[at(1, PRICE)] = 1.0


@inlined
def locate(curve: Floats, price: float) -> tuple[int, float]:
    """The cell that holds `price`, and how far across it the price lies."""
    cell, count = 0, int(curve[KNOTS]) - 1
    while count > 1:
        half = count >> 1
        cell += half * (curve[at(cell + half, PRICE)] <= price)
        count -= half
    low = curve[at(cell, PRICE)]
    return cell, (price - low) / (curve[at(cell + 1, PRICE)] - low)


@inlined
def between(curve: Floats, field: int, cell: int, fraction: float) -> float:
    return float(curve[at(cell, field)] + fraction * (curve[at(cell + 1, field)] - curve[at(cell, field)]))


@inlined
def cell_width(curve: Floats, cell: int) -> float:
    return float(curve[at(cell + 1, PRICE)] - curve[at(cell, PRICE)])


@inlined
def _cell_mass(curve: Floats, cell: int) -> float:
    return float(curve[at(cell, ACCEPTANCE)] - curve[at(cell + 1, ACCEPTANCE)])


@inlined
def leverage(curve: Floats, cell: int) -> float:
    """At the cell's middle, where S is also free to bend between the knots."""
    return float(between(curve, LEVERAGE, cell, 0.5) + curve[at(cell, SLACK)] * cell_width(curve, cell) / 8.0)


@inlined
def area(curve: Floats, cell: int, fraction: float) -> float:
    """The integral of S from 0."""
    height = between(curve, ACCEPTANCE, cell, fraction / 2.0)
    return float(curve[at(cell, AREA)] + fraction * cell_width(curve, cell) * height)


@inlined
def regret_at(curve: Floats, cell: int, fraction: float, area_to_mean: float) -> float:
    """The fitted regret of a price: 2∫ (S(p) − S(λ)) dλ from p to the mean (the paper's equation 1)."""
    distance = curve[MEAN] - between(curve, PRICE, cell, fraction)
    rectangle = distance * between(curve, ACCEPTANCE, cell, fraction)
    return float(max(2.0 * (rectangle - area_to_mean + area(curve, cell, fraction)), 0.0))


@subroutine
def curvature(curve: Floats, miss: float) -> float:
    """The f for which posting the mean plus `miss` costs f·miss²: the density there, at that scale."""
    cell, fraction = locate(curve, curve[MEAN])
    area_to_mean = area(curve, cell, fraction)
    cell, fraction = locate(curve, min(max(curve[MEAN] + miss, 0.0), 1.0))
    return regret_at(curve, cell, fraction, area_to_mean) / (miss * miss)


@subroutine
def _insert_knot(curve: Floats, cell: int, fraction: float, price: float) -> None:
    acceptance = between(curve, ACCEPTANCE, cell, fraction)
    for knot in range(int(curve[KNOTS]), cell, -1):
        for field in range(_KEPT):
            curve[at(knot, field)] = curve[at(knot - 1, field)]
    new = curve[at(cell + 1, 0) :]
    new[PRICE], new[BITS], new[ACCEPTED], new[ACCEPTANCE] = price, 0.0, 0.0, acceptance
    curve[KNOTS] += 1


@inlined
def record(curve: Floats, price: float, accepted: float) -> None:
    """Pool a round's two bits, of which `accepted` were 1, at a knot."""
    cell, fraction = locate(curve, price)
    knot, last = cell + (fraction > 0.5), int(curve[KNOTS]) - 1
    nearness, width = min(fraction, 1.0 - fraction), cell_width(curve, cell)
    is_far = nearness * max(width, _cell_mass(curve, cell)) > curve[_RESOLUTION] or knot == 0 or knot == last
    if is_far and nearness * width > 1e-6 and curve[KNOTS] < curve[_CAPACITY]:
        _insert_knot(curve, cell, fraction, price)
        knot = cell + 1
    elif knot == 0 or knot == last:
        return
    row = curve[at(knot, 0) :]
    row[BITS] += 2.0
    row[ACCEPTED] += accepted
    row[PRICE] += (price - row[PRICE]) * 2.0 / row[BITS]


@subroutine
def _add_penalty(curve: Floats, cells: int, flexibility: float) -> None:
    """Cell masses, each in units of its own scale, are penalised as a first-order autoregression."""
    for knot in range(cells + 2):
        for field in range(_DIAGONAL, _WIDTH):
            curve[at(knot, field)] = 0.0
    last_weight = last_length = 0.0
    for cell in range(cells):
        width, low, high = cell_width(curve, cell), max(cell - 1, 0), min(cell + 2, cells)
        drop = curve[at(low, ACCEPTANCE)] - curve[at(high, ACCEPTANCE)]
        nearby_density = drop / (curve[at(high, PRICE)] - curve[at(low, PRICE)])
        mass = 0.25 * _cell_mass(curve, cell) + (0.75 * nearby_density + _DENSITY_FLOOR) * width
        # Tiny cells, such as those left by closing in on an atom, must not make the system singular.
        mass, length = max(mass, 1e-5), max(_DECORRELATION * (mass + width), 2e-3)
        variance = flexibility * mass * length / (1.0 + 0.5 * length)
        curve[at(cell, SLACK)] = variance * length / (1.0 + length)
        weight, gap = 1.0 / math.sqrt(variance), 0.5 * (length + last_length)
        correlation = 1.0 / (1.0 + gap + 0.5 * gap * gap) if cell else 0.0
        precision = 1.0 / (1.0 - correlation * correlation)
        # The cell's innovation is before·S[cell − 1] + here·S[cell] − weight·S[cell + 1].
        before = -correlation * last_weight
        here = weight - before
        curve[at(low, _DIAGONAL)] += precision * before * before
        curve[at(low, _NEXT)] += precision * before * here
        curve[at(low, _SECOND_NEXT)] -= precision * before * weight
        curve[at(cell, _DIAGONAL)] += precision * here * here
        curve[at(cell, _NEXT)] -= precision * here * weight
        curve[at(cell + 1, _DIAGONAL)] += precision * weight * weight
        last_weight, last_length = weight, length


@inlined
def _bit_noise(curve: Floats, knot: int) -> float:
    """Taken with the neighbours, so that a knot's luck does not decide its own weight."""
    acceptance = (between(curve, ACCEPTANCE, knot - 1, 0.5) + between(curve, ACCEPTANCE, knot, 0.5)) / 2.0
    return acceptance * (1.0 - acceptance)


@subroutine
def _solve(curve: Floats, cells: int, noise_floor: float) -> None:
    """Add the data, and solve the five-band system for the inner knots by Gaussian elimination."""
    curve[at(1, _FOR_ACCEPTANCE)] -= curve[at(0, _NEXT)]
    curve[at(2, _FOR_ACCEPTANCE)] -= curve[at(0, _SECOND_NEXT)]
    for knot in range(1, cells):
        row, trust = curve[at(knot, 0) :], 1.0 / (_bit_noise(curve, knot) + noise_floor)
        row[_DIAGONAL] = 1.0 / (row[_DIAGONAL] + trust * row[BITS])
        row[_FOR_ACCEPTANCE] += trust * row[ACCEPTED]
        row[_FOR_LEVERAGE] += 0.5 * (cell_width(curve, knot - 1) + cell_width(curve, knot))
        row[_WIDTH + _NEXT] -= row[_NEXT] * row[_DIAGONAL] * row[_SECOND_NEXT]
        for ahead, coupling in ((_WIDTH, row[_NEXT]), (2 * _WIDTH, row[_SECOND_NEXT])):
            factor = coupling * row[_DIAGONAL]
            row[ahead + _DIAGONAL] -= factor * coupling
            row[ahead + _FOR_ACCEPTANCE] -= factor * row[_FOR_ACCEPTANCE]
            row[ahead + _FOR_LEVERAGE] -= factor * row[_FOR_LEVERAGE]
    for field in (ACCEPTANCE, LEVERAGE):
        curve[at(cells + 1, field)] = 0.0
    for knot in range(cells - 1, 0, -1):
        row = curve[at(knot, 0) :]
        for field, source in ((ACCEPTANCE, _FOR_ACCEPTANCE), (LEVERAGE, _FOR_LEVERAGE)):
            known = row[_NEXT] * row[_WIDTH + field] + row[_SECOND_NEXT] * row[2 * _WIDTH + field]
            row[field] = (row[source] - known) * row[_DIAGONAL]


@subroutine
def _make_monotone(curve: Floats, cells: int) -> None:
    """Take the middle of the curve's upper and lower monotone envelopes, and integrate it."""
    upper, lower = 0.0, 1.0
    for knot in range(cells - 1, 0, -1):
        upper = curve[at(knot, _DIAGONAL)] = max(upper, curve[at(knot, ACCEPTANCE)])
    for knot in range(1, cells):
        lower = min(lower, curve[at(knot, ACCEPTANCE)])
        curve[at(knot, ACCEPTANCE)] = min(max(0.5 * (lower + curve[at(knot, _DIAGONAL)]), 0.0), 1.0)
    for cell in range(cells):
        curve[at(cell + 1, AREA)] = area(curve, cell, 1.0)


@subroutine
def fit(curve: Floats, played: int) -> None:
    """Refit the curve, its MEAN and the VARIANCE of that mean."""
    cells = int(curve[KNOTS]) - 1
    _add_penalty(curve, cells, _FLEXIBILITY * (1.0 + _RELAXATION * math.sqrt(played)))
    _solve(curve, cells, _NOISE_FLOOR * (2.0 + played) ** (-2 / 3))
    # The mean is taken before the curve is made monotone, which would bias it.
    mean = variance = 0.0
    for cell in range(cells):
        width = cell_width(curve, cell)
        mean += width * between(curve, ACCEPTANCE, cell, 0.5)
        variance += width * (between(curve, LEVERAGE, cell, 0.5) + curve[at(cell, SLACK)] * width / 12.0)
    curve[MEAN], curve[VARIANCE] = min(max(mean, 0.0), 1.0), max(variance, 1e-14)
    _make_monotone(curve, cells)
