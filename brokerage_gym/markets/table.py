"""The one representation of a market, with the one sampler and the one ρ.

A market is a piecewise-linear CDF with jumps. Its table is a run of float64 values, so that many tables can
share one array, and kernels read it as records:

    SUMMARY | a COLUMN for each atom and segment, to sample in O(1) | the knots, 0 to 1 | a CDF_ROW for each

Result folders hold a digest of these bytes.
"""

import numpy as np

from brokerage_gym.basics.arrays import Floats, Record, record
from brokerage_gym.basics.jit import compiled, inlined, prefetch, record_at, subroutine

SUMMARY = record(
    knots=float, columns=float, mean=float, optimal_price=float, optimal_gain=float, density_bound=float
)
PIECE = record(start=float, stretch=float)
COLUMN = record(threshold=float, own=PIECE, alias=PIECE)
CDF_ROW = record(below=float, up_to=float, integral=float, density=float)
SUMMARY_SIZE, _PIECE_SIZE, _COLUMN_SIZE, _ROW_SIZE = (
    dtype.itemsize // 8 for dtype in (SUMMARY, PIECE, COLUMN, CDF_ROW)
)
_FEW_KNOTS = 256  # Among more, a wrong guess costs a miss of the cache.
NARROWEST_CELL = 1e-300  # The density of a narrower one could overflow.
LINE = 8  # floats in a cache line


@inlined
def table_size(knots: int, pieces: int) -> int:
    """The length of a table whose mass lies in `pieces` atoms and segments."""
    return SUMMARY_SIZE + _COLUMN_SIZE * pieces + (1 + _ROW_SIZE) * knots


def is_table(table: object) -> bool:
    if (
        not isinstance(table, np.ndarray)
        or table.dtype != float
        or table.ndim != 1
        or len(table) <= SUMMARY_SIZE
    ):
        return False
    knots, columns, *_ = table[:SUMMARY_SIZE].tolist()
    return bool(knots >= 2 and len(table) == table_size(knots, columns))


def summary_of(table: Floats) -> Record:
    return table[:SUMMARY_SIZE].view(SUMMARY)[0]


def copy_table(values: Floats) -> Floats:
    """The table that `values` starts with."""
    return values[: table_size(int(summary_of(values)["knots"]), int(summary_of(values)["columns"]))].copy()


def unpack(table: Floats) -> tuple[Floats, Record]:
    """The knots, and their CDF rows."""
    count = int(summary_of(table)["knots"])
    return table[-(1 + _ROW_SIZE) * count :][:count], table[-_ROW_SIZE * count :].view(CDF_ROW)


@inlined
def summary(table: Floats) -> Record:
    return record_at(table, 0, SUMMARY)


@inlined
def size_of(table: Floats) -> int:
    return table_size(int(summary(table).knots), int(summary(table).columns))


@inlined
def _column(table: Floats, index: int) -> Record:
    return record_at(table, SUMMARY_SIZE + _COLUMN_SIZE * index, COLUMN)


@inlined
def _first_knot(table: Floats) -> int:
    return SUMMARY_SIZE + _COLUMN_SIZE * int(summary(table).columns)


@inlined
def knot_at(table: Floats, knot: int) -> float:
    return float(table[_first_knot(table) + knot])


@inlined
def _cdf_row(table: Floats, knot: int) -> Record:
    return record_at(table, _first_knot(table) + int(summary(table).knots) + _ROW_SIZE * knot, CDF_ROW)


@inlined
def on_price_grid(price: float) -> float:
    """Prices and atoms are float32 values, so that posting an atom hits it in any precision."""
    return np.float64(np.float32(min(max(price, 0.0), 1.0)))


@inlined
def draw_valuation(table: Floats, uniform: float) -> float:
    scaled = uniform * summary(table).columns
    index = np.int64(scaled)
    fraction = scaled - np.float64(index)
    side = np.uint64(fraction >= _column(table, index).threshold)  # type: ignore[arg-type]
    # The column's own piece or its alias, without a branch that would be mispredicted.
    piece = record_at(table, SUMMARY_SIZE + _COLUMN_SIZE * index + 1 + _PIECE_SIZE * np.int64(side), PIECE)
    return float(min(piece.start + piece.stretch * abs(np.float64(side) - fraction), 1.0))


@inlined
def prefetch_sampler(table: Floats, draws: int) -> None:
    """Its cache lines in order, which beats missing them at random in the next `draws`."""
    for at in range(SUMMARY_SIZE, min(_first_knot(table), SUMMARY_SIZE + LINE * draws), LINE):
        prefetch(table, at)


@inlined
def locate(table: Floats, price: float, guess: int) -> int:
    """The last knot at or below `price`. Prices move slowly, and knots are often evenly spaced."""
    knots, count = table[_first_knot(table) :], int(summary(table).knots)
    if guess + 1 < count and (knots[guess] <= price) & (price < knots[guess + 1]):
        return guess
    guess = min(int(price * (count - 1)), count - 2)
    if count <= _FEW_KNOTS and (knots[guess] <= price) & (price < knots[guess + 1]):
        return guess
    found = 0
    while count > 1:
        half = count >> 1
        found += half * (knots[found + half] <= price)
        count -= half
    return found


@inlined
def prefetch_gain(table: Floats, price: float) -> None:
    """What ρ will read, if the knots are evenly spaced."""
    knots = int(summary(table).knots)
    knot = int((price if 0.0 < price < 1.0 else 0.0) * (knots - 1))
    row = _first_knot(table) + knots + _ROW_SIZE * knot
    for at in (_first_knot(table) + knot, row, row + _ROW_SIZE - 1):
        prefetch(table, at)


@inlined
def cdf_parts(table: Floats, price: float, knot: int) -> tuple[float, float, float]:
    """P[V < p], P[V ≤ p] and E[(p − V)⁺], where `knot` locates p."""
    row, past = _cdf_row(table, knot), price - knot_at(table, knot)
    up_to = row.up_to + row.density * past
    return row.below if past == 0.0 else up_to, up_to, row.integral + 0.5 * (row.up_to + up_to) * past


@inlined
def expected_gain(table: Floats, price: float, knot: int) -> float:
    """ρ(p) = 2·P[V ≤ p]·E[(V − p)⁺] + 2·P[V ≥ p]·E[(p − V)⁺], where `knot` locates p."""
    below, up_to, shortfall = cdf_parts(table, price, knot)
    excess = summary(table).mean - price + shortfall
    return float(max(2.0 * (up_to * excess + (1.0 - below) * shortfall), 0.0))


@subroutine
def _fill_cdf(table: Floats, knots: Floats, atoms: Floats, masses: Floats, total: float) -> None:
    cumulative = integral = bound = 0.0
    for knot in range(len(knots)):
        table[_first_knot(table) + knot] = knots[knot]
        row = _cdf_row(table, knot)
        row.below = cumulative / total
        cumulative += atoms[knot]
        row.up_to, row.integral, row.density = cumulative / total, integral, 0.0
        if knot + 1 < len(knots):
            width, mass = knots[knot + 1] - knots[knot], masses[knot] / total
            row.density = mass / width
            integral += (row.up_to + 0.5 * mass) * width
            cumulative += masses[knot]
        bound = np.inf if atoms[knot] > 0.0 else max(bound, row.density)
    summary(table).mean, summary(table).density_bound = 1.0 - integral, bound


@subroutine
def _fill_optimum(table: Floats, knots: Floats, atoms: Floats) -> None:
    """ρ is highest at the mean or at an atom."""
    best_price = on_price_grid(summary(table).mean)
    best = expected_gain(table, best_price, locate(table, best_price, 0))
    for knot in range(len(knots)):
        if atoms[knot] > 0.0:
            gain = expected_gain(table, knots[knot], knot)
            if gain > best + 1e-15:
                best_price, best = knots[knot], gain
    summary(table).optimal_price, summary(table).optimal_gain = best_price, best


@subroutine
def _fill_alias(table: Floats, knots: Floats, atoms: Floats, masses: Floats, total: float) -> None:
    """Walker's alias method, in place: each light column is topped up from a heavy one."""
    count = unfilled = int(summary(table).columns)
    for knot in range(len(knots)):
        for is_segment in range(2 if knot + 1 < len(knots) else 1):
            mass = masses[knot] if is_segment else atoms[knot]
            if mass > 0.0:
                unfilled -= 1
                column = _column(table, unfilled)
                # A segment stops one float short, so it puts no mass on the next knot.
                width = max(knots[knot + 1] * (1.0 - 2.0**-53) - knots[knot], 0.0) if is_segment else 0.0
                column.threshold, column.own.start, column.own.stretch = (
                    mass / total * count,
                    knots[knot],
                    width,
                )
                column.alias.start, column.alias.stretch = knots[knot], width
    heavy = 0
    for scanned in range(count):
        light = _column(table, scanned)
        while light.threshold < 1.0:
            while heavy < count and _column(table, heavy).threshold < 1.0:
                heavy += 1
            if heavy == count:
                break
            donor = _column(table, heavy)
            light.alias.start, light.alias.stretch = donor.own.start, donor.own.stretch
            donor.threshold -= 1.0 - light.threshold
            if heavy > scanned:
                break
            light = donor  # The scan has passed it, and it may now be light itself.
    for index in range(count):
        column = _column(table, index)
        column.threshold = min(max(column.threshold, 1e-300), 1.0)
        column.own.stretch /= column.threshold
        column.alias.stretch /= max(1.0 - column.threshold, 1e-300)


@subroutine
def fill_table(table: Floats, knots: Floats, atoms: Floats, masses: Floats) -> None:
    """Tabulate the market with weight `atoms[i]` on knot i and `masses[i]` between it and the next."""
    total, pieces = 0.0, 0
    for knot in range(len(knots)):
        mass = masses[knot] if knot + 1 < len(knots) else 0.0
        total = total + atoms[knot] + mass
        pieces += int(atoms[knot] > 0.0) + int(mass > 0.0)
    summary(table).knots, summary(table).columns = len(knots), pieces
    _fill_cdf(table, knots, atoms, masses, total)
    _fill_optimum(table, knots, atoms)
    _fill_alias(table, knots, atoms, masses, total)


_fill_table = compiled(fill_table)


def tabulate(knots: Floats, atoms: Floats, masses: Floats) -> Floats:
    table = np.empty(table_size(len(knots), int(np.count_nonzero(atoms) + np.count_nonzero(masses))))
    _fill_table(table, knots, atoms, masses)
    return table


@compiled
def prices_to_gains(table: Floats, prices: Floats) -> None:
    knot = 0
    for index in range(len(prices)):
        price = on_price_grid(prices[index])
        knot = locate(table, price, knot)
        prices[index] = expected_gain(table, price, knot)


@compiled
def prices_to_cdf(table: Floats, prices: Floats) -> None:
    for index in range(len(prices)):
        price = on_price_grid(prices[index])
        _, up_to, _ = cdf_parts(table, price, locate(table, price, 0))
        prices[index] = min(up_to, 1.0) if prices[index] >= 0.0 else 0.0


@compiled
def uniforms_to_valuations(table: Floats, uniforms: Floats) -> None:
    for index in range(len(uniforms)):
        uniforms[index] = draw_valuation(table, uniforms[index])
