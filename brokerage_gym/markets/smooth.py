"""The default prior. It is compiled, because a vector env draws thousands of markets at once."""

import math

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.basics.jit import compiled, subroutine
from brokerage_gym.basics.streams import uniform
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.table import fill_table, table_size

BINS = 64
TABLE_SIZE = table_size(BINS + 1, BINS)
_NARROWEST, _WIDEST = 0.02, 0.6


def new_workspace() -> Floats:
    """Rows for the knots, the (absent) atoms, the masses and one bump."""
    workspace = np.zeros((4, BINS + 1))
    workspace[0] = np.linspace(0.0, 1.0, BINS + 1)
    return workspace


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


@compiled
def fill_smooth(tables: Floats, slots: Integers, keys: Keys, workspace: Floats) -> None:
    """Draw a mixture of one to three bumps into each slot, from that slot's key."""
    masses = workspace[2]
    for slot in slots:
        for cell in range(BINS):
            masses[cell] = 0.0
        for bump in range(1 + int(3 * uniform(keys[slot], 0))):
            _add_bump(masses, workspace[3], keys[slot], 1 + 4 * bump)
        fill_table(tables[slot * TABLE_SIZE :], workspace[0], workspace[1], masses)


def smooth_market(key: np.uint64) -> Market:
    table = np.empty(TABLE_SIZE)
    fill_smooth(table, np.zeros(1, np.int64), np.array([key], np.uint64), new_workspace())
    return Market(table)


def draw_smooth(rng: np.random.Generator) -> Market:
    return smooth_market(rng.integers(2**64, dtype=np.uint64))
