"""The one representation of a market, with the one sampler and the one ρ.

A market is a piecewise-linear CDF with jumps, packed in a flat float64 table:

    header | alias columns, to sample in O(1) | knots | the CDF and its integral at each knot

The first knot is 0 and the last is 1. Kernels take a slice that starts at the header, so that
many tables can share one array.
"""

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import compiled, inlined, subroutine

KNOTS, COLUMNS, MEAN, OPTIMAL_PRICE, OPTIMAL_GAIN, DENSITY_BOUND, HEADER = range(7)
# A column holds a threshold, then (start, stretch) for the piece on each side of it.
COLUMN_WIDTH = 5
BELOW, UP_TO, INTEGRAL, DENSITY, KNOT_WIDTH = range(5)
_LINE = 8  # floats in a cache line


def table_size(knots: int, pieces: int) -> int:
    """The length of a table whose mass lies in `pieces` atoms and segments."""
    return HEADER + COLUMN_WIDTH * pieces + (1 + KNOT_WIDTH) * knots


def unpack(table: Floats) -> tuple[Floats, Floats]:
    """The knots, and for each a row of BELOW, UP_TO, INTEGRAL and DENSITY."""
    count, start = int(table[KNOTS]), _first_knot(table)
    rows = table[start + count : start + (1 + KNOT_WIDTH) * count]
    return table[start : start + count], rows.reshape(count, KNOT_WIDTH)


@inlined
def _first_knot(table: Floats) -> int:
    return HEADER + COLUMN_WIDTH * int(table[COLUMNS])


@inlined
def on_price_grid(price: float) -> float:
    """Prices and atoms are float32 values, so that posting an atom hits it in any precision."""
    return np.float64(np.float32(min(max(price, 0.0), 1.0)))


@inlined
def draw_valuation(table: Floats, uniform: float) -> float:
    scaled = uniform * table[COLUMNS]
    column = np.uint64(scaled)
    fraction = scaled - np.float64(column)
    # Unsigned indices spare Numba's test for a negative one.
    at = np.uint64(HEADER) + np.uint64(COLUMN_WIDTH) * column
    side = np.uint64(fraction >= table[at])
    at += np.uint64(1) + side + side
    return float(min(table[at] + table[at + np.uint64(1)] * abs(np.float64(side) - fraction), 1.0))


@inlined
def warm_up(table: Floats, draws: int) -> float:
    """Read the sampler's cache lines in order, which beats missing them at random in the next `draws`.

    Store the result, or the compiler drops the reads.
    """
    total = 0.0
    for at in range(HEADER, min(_first_knot(table), HEADER + _LINE * draws), _LINE):
        total += table[at]
    return total


@inlined
def locate(table: Floats, price: float, guess: int) -> int:
    """The last knot at or below `price`. Prices move slowly, so `guess` is usually right."""
    knots, count = table[_first_knot(table) :], int(table[KNOTS])
    if guess + 1 < count and knots[guess] <= price < knots[guess + 1]:
        return guess
    found = 0
    while count > 1:
        half = count >> 1
        found += half * (knots[found + half] <= price)
        count -= half
    return found


@inlined
def expected_gain(table: Floats, price: float, knot: int) -> float:
    """ρ(p) = 2·P[V ≤ p]·E[(V − p)⁺] + 2·P[V ≥ p]·E[(p − V)⁺], where `knot` locates p."""
    start = _first_knot(table)
    row = table[start + int(table[KNOTS]) + KNOT_WIDTH * knot :]
    past = price - table[start + knot]
    up_to = row[UP_TO] + row[DENSITY] * past
    below = row[BELOW] if past == 0.0 else up_to
    shortfall = row[INTEGRAL] + 0.5 * (row[UP_TO] + up_to) * past
    excess = table[MEAN] - price + shortfall
    return float(max(2.0 * (up_to * excess + (1.0 - below) * shortfall), 0.0))


@subroutine
def _fill_cdf(table: Floats, knots: Floats, atoms: Floats, masses: Floats, total: float) -> None:
    count, start = len(knots), _first_knot(table)
    cumulative = integral = bound = 0.0
    for knot in range(count):
        table[start + knot] = knots[knot]
        row = table[start + count + KNOT_WIDTH * knot :]
        row[BELOW] = cumulative / total
        cumulative += atoms[knot]
        row[UP_TO], row[INTEGRAL], row[DENSITY] = cumulative / total, integral, 0.0
        if knot + 1 < count:
            width, mass = knots[knot + 1] - knots[knot], masses[knot] / total
            row[DENSITY] = mass / width
            integral += (row[UP_TO] + 0.5 * mass) * width
            cumulative += masses[knot]
        bound = np.inf if atoms[knot] > 0.0 else max(bound, row[DENSITY])
    table[MEAN], table[DENSITY_BOUND] = 1.0 - integral, bound


@subroutine
def _fill_optimum(table: Floats, knots: Floats, atoms: Floats) -> None:
    """ρ is highest at the mean or at an atom."""
    best_price = on_price_grid(table[MEAN])
    best = expected_gain(table, best_price, locate(table, best_price, 0))
    for knot in range(len(knots)):
        if atoms[knot] > 0.0:
            gain = expected_gain(table, knots[knot], knot)
            if gain > best + 1e-15:
                best_price, best = knots[knot], gain
    table[OPTIMAL_PRICE], table[OPTIMAL_GAIN] = best_price, best


@subroutine
def _fill_alias(table: Floats, knots: Floats, atoms: Floats, masses: Floats, total: float) -> None:
    """Walker's alias method, in place: each light column is topped up from a heavy one."""
    count, cells = int(table[COLUMNS]), table[HEADER:]
    end = at = COLUMN_WIDTH * count
    for knot in range(len(knots)):
        for is_segment in range(2 if knot + 1 < len(knots) else 1):
            mass = masses[knot] if is_segment else atoms[knot]
            if mass > 0.0:
                at -= COLUMN_WIDTH
                # A segment stops one float short, so it puts no mass on the next knot.
                width = max(knots[knot + 1] * (1.0 - 2.0**-53) - knots[knot], 0.0) if is_segment else 0.0
                cells[at] = mass / total * count
                cells[at + 1] = cells[at + 3] = knots[knot]
                cells[at + 2] = cells[at + 4] = width
    heavy = 0
    for scanned in range(0, end, COLUMN_WIDTH):
        light = scanned
        while cells[light] < 1.0:
            while heavy < end and cells[heavy] < 1.0:
                heavy += COLUMN_WIDTH
            if heavy == end:
                break
            cells[light + 3], cells[light + 4] = cells[heavy + 1], cells[heavy + 2]
            cells[heavy] -= 1.0 - cells[light]
            if heavy > scanned:
                break
            light = heavy  # The scan has passed this donor, which may now be light itself.
    for at in range(0, end, COLUMN_WIDTH):
        cells[at] = min(max(cells[at], 1e-300), 1.0)
        cells[at + 2] /= cells[at]
        cells[at + 4] /= max(1.0 - cells[at], 1e-300)


@subroutine
def fill_table(table: Floats, knots: Floats, atoms: Floats, masses: Floats) -> None:
    """Tabulate the market with weight `atoms[i]` on knot i and `masses[i]` between it and the next."""
    total, pieces = 0.0, 0
    for knot in range(len(knots)):
        mass = masses[knot] if knot + 1 < len(knots) else 0.0
        total = total + atoms[knot] + mass
        pieces += int(atoms[knot] > 0.0) + int(mass > 0.0)
    table[KNOTS], table[COLUMNS] = len(knots), pieces
    _fill_cdf(table, knots, atoms, masses, total)
    _fill_optimum(table, knots, atoms)
    _fill_alias(table, knots, atoms, masses, total)


@compiled
def _fill_one(table: Floats, knots: Floats, atoms: Floats, masses: Floats) -> None:
    fill_table(table, knots, atoms, masses)


def tabulate(knots: Floats, atoms: Floats, masses: Floats) -> Floats:
    table = np.empty(table_size(len(knots), int(np.count_nonzero(atoms) + np.count_nonzero(masses))))
    _fill_one(table, knots, atoms, masses)
    return table


@compiled
def prices_to_gains(table: Floats, prices: Floats) -> None:
    knot = 0
    for index in range(len(prices)):
        price = on_price_grid(prices[index])
        knot = locate(table, price, knot)
        prices[index] = expected_gain(table, price, knot)


@compiled
def uniforms_to_valuations(table: Floats, uniforms: Floats) -> None:
    for index in range(len(uniforms)):
        uniforms[index] = draw_valuation(table, uniforms[index])
