"""The default prior."""

import math

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.basics.jit import compiled, subroutine
from brokerage_gym.basics.streams import uniform
from brokerage_gym.markets.compiled_prior import CompiledPrior
from brokerage_gym.markets.table import fill_table, table_size

BINS = 64
_NARROWEST, _WIDEST = 0.02, 0.6


@subroutine
def _add_bump(masses: Floats, bump: Floats, key: np.uint64, position: int) -> None:
    """A bell with a different width on each side, cut off at 0 and 1."""
    centre = 0.05 + 0.9 * uniform(key, position)
    width = _NARROWEST * (_WIDEST / _NARROWEST) ** uniform(key, position + 1)
    skew = math.exp(1.6 * uniform(key, position + 2) - 0.8)
    weight = 0.2 + 0.8 * uniform(key, position + 3)
    for cell in range(BINS):
        distance = (cell + 0.5) / BINS - centre
        deviations = distance / width * (skew if distance < 0.0 else 1.0 / skew)
        # Student's t with 15 degrees of freedom: nearly normal, and free of exp.
        bump[cell] = 1.0 / (1.0 + deviations * deviations / 15.0) ** 8
    total = 0.0
    for cell in range(BINS):
        total += bump[cell]
    for cell in range(BINS):
        masses[cell] += weight / total * bump[cell]


@subroutine
def fill_one_smooth(table: Floats, key: np.uint64, workspace: Floats) -> None:
    knots, no_atoms, masses, bump = workspace[0][: BINS + 1], workspace[1], workspace[2], workspace[3]
    for knot in range(BINS + 1):
        knots[knot], masses[knot] = knot / BINS, 0.0
    for number in range(1 + int(3 * uniform(key, 0))):
        _add_bump(masses, bump, key, 1 + 4 * number)
    fill_table(table, knots, no_atoms, masses)


@compiled
def _fill_smooth(tables: Floats, starts: Integers, slots: Integers, keys: Keys, workspace: Floats) -> None:
    for slot in slots:
        fill_one_smooth(tables[starts[slot] :], keys[slot], workspace)


SMOOTH = CompiledPrior(_fill_smooth, table_size(BINS + 1, BINS), (4, BINS + 1))
"""A mixture of one to three bumps."""
