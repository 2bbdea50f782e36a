"""The prior on which the shipped policies are trained and `adaptive` is tuned."""

import math

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys, Record, record
from brokerage_gym.basics.jit import compiled, inlined, record_at, subroutine
from brokerage_gym.basics.streams import child_key, normal, uniform
from brokerage_gym.markets.compiled_prior import CompiledPrior
from brokerage_gym.markets.smooth import fill_one_smooth
from brokerage_gym.markets.table import fill_table, table_size

_COUNTS = (1, 1, 2, 2, 2, 3, 4, 6)
_STEPS = 12  # bins on each side of a bump
_MOST_KNOTS = max(_COUNTS) * (2 * _STEPS + 1) + 2
_BUMP = record(centre=float, left=float, right=float, power=float, weight=float)
_BUMP_SIZE = _BUMP.itemsize // 8


@inlined
def _draw_bump(bump: Record, key: np.uint64, scale: float) -> None:
    width, skew = scale * math.exp(0.5 * normal(key, 0)), math.exp(0.5 * normal(key, 1))
    bump.centre, bump.left, bump.right = 0.02 + 0.96 * uniform(key, 4), width / skew, width * skew
    # A power of 1 gives exponential tails, 2 a bell and 8 nearly a box.
    bump.power, bump.weight = 2.0 ** (3.3 * uniform(key, 5) - 0.3), math.exp(-4.0 * uniform(key, 6))


@inlined
def _insert(knots: Floats, count: int, knot: float) -> int:
    """Add a knot to the sorted ones, which run from 0 to 1, and return how many there are."""
    knot = np.rint(knot * 1e6) / 1e6
    if not 0.0 < knot < 1.0:
        return count
    place = count
    while knots[place - 1] > knot:
        place -= 1
    if knots[place - 1] == knot:
        return count
    for later in range(count, place, -1):
        knots[later] = knots[later - 1]
    knots[place] = knot
    return count + 1


@subroutine
def _fill_bumps(table: Floats, key: np.uint64, workspace: Floats) -> None:
    knots, no_atoms, masses, own, bumps = workspace[0], workspace[1], workspace[2], workspace[3], workspace[4]
    bump_count, scale = _COUNTS[int(len(_COUNTS) * uniform(key, 0))], 0.004 * 100.0 ** uniform(key, 1)
    knots[0], knots[1], count = 0.0, 1.0, 2
    for number in range(bump_count):
        bump = record_at(bumps, _BUMP_SIZE * number, _BUMP)
        _draw_bump(bump, child_key(key, 2 + number), scale)
        reach = 8.0 ** (1.0 / bump.power) / _STEPS
        for step in range(-_STEPS, _STEPS + 1):
            count = _insert(
                knots, count, bump.centre + step * reach * (bump.left if step < 0 else bump.right)
            )
    for cell in range(count):
        masses[cell] = 0.0
    for number in range(bump_count):
        bump, total = record_at(bumps, _BUMP_SIZE * number, _BUMP), 0.0
        reach = 8.0 ** (1.0 / bump.power)
        for cell in range(count - 1):
            offset = (knots[cell] + knots[cell + 1]) / 2.0 - bump.centre
            distance = -offset / bump.left if offset < 0.0 else offset / bump.right
            own[cell] = (
                math.exp(-(distance**bump.power)) * (knots[cell + 1] - knots[cell])
                if distance < reach
                else 0.0
            )
            total += own[cell]
        for cell in range(count - 1):
            masses[cell] += bump.weight / total * own[cell]
    fill_table(table, knots[:count], no_atoms, masses)


@compiled
def _fill_wide(tables: Floats, starts: Integers, slots: Integers, keys: Keys, workspace: Floats) -> None:
    for slot in slots:
        table, key = tables[starts[slot] :], child_key(keys[slot], 1)
        if uniform(keys[slot], 0) < 0.3:
            fill_one_smooth(table, key, workspace)
        else:
            _fill_bumps(table, key, workspace)


WIDE = CompiledPrior(_fill_wide, table_size(_MOST_KNOTS, _MOST_KNOTS - 1), (5, _MOST_KNOTS))
"""Three times in ten a "smooth" market. Otherwise one to six bumps of any scale, weight and tail."""
