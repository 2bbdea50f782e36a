"""Knots for a continuous distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats, record
from brokerage_gym.basics.checks import InputError, real_array
from brokerage_gym.basics.jit import compiled
from brokerage_gym.markets.table import NARROWEST_CELL

# An error e in the CDF moves ρ by at most about 4e.
_CDF_TOLERANCE = 2e-7
_MAX_KNOTS = 10**6
EVEN = np.linspace(0, 1, 65)
_QUARTERS = (0.25, 0.5, 0.75)
_KNOT = record(price=float, height=float, opens_cell=bool)  # An open cell has yet to be checked.


def fit_knots(frozen: Any) -> tuple[Floats, Floats, bool]:
    """Knots on [0, 1], the mass between them, and whether the density is unbounded there."""
    if not all(hasattr(frozen, method) for method in ("pdf", "cdf", "sf", "ppf", "support")):
        raise InputError(
            f"from_scipy needs a frozen continuous distribution such as scipy.stats.norm(0.5, 0.1), not "
            f"{frozen!r}. For atoms, use Market.discrete"
        )
    try:
        at_zero = frozen.cdf(0.0)
    except TypeError:
        raise InputError("freeze the distribution with its parameters: scipy.stats.beta(2, 5)") from None
    if np.ndim(at_zero) != 0 or np.isnan(at_zero):
        raise InputError("the distribution's parameters must be valid single numbers")
    # Deep in the upper tail the CDF rounds to 1, while the survival function keeps its digits.
    rising = frozen.cdf if at_zero <= 0.5 else lambda points: -frozen.sf(points)
    total = rising(1.0) - rising(0.0)
    if not total > 0.0:
        raise InputError("the distribution has no mass on [0, 1]")

    knots = first_knots(np.append(frozen.ppf(EVEN), frozen.support()))
    with np.errstate(all="ignore"):
        unbounded = bool(np.isinf(frozen.pdf(knots)).any())
    return *refine(
        lambda points: real_array("the CDF", rising(points)), knots, rising(knots), total
    ), unbounded


def first_knots(landmarks: Floats) -> Floats:
    return np.unique(np.append(EVEN, landmarks[(landmarks > NARROWEST_CELL) & (landmarks < 1.0)]))


def refine(
    rising: Callable[[Floats], Floats], knots: Floats, heights: Floats, total: float
) -> tuple[Floats, Floats]:
    """Halve each cell until the CDF is straight enough at its quarters. Return the knots and their masses.

    `rising` is the CDF times `total`, plus any constant, and `heights` is what it gives at `knots`.
    """
    curve, cells = np.zeros(len(knots), _KNOT), len(knots) - 1
    curve["price"], curve["height"], curve["opens_cell"][:-1] = knots, heights, True
    while cells:
        _find_quarters(curve, quarters := np.empty(3 * cells))
        finer = np.empty(len(curve) + cells, _KNOT)
        halved = _halve_bent(curve, rising(quarters), total, finer)
        curve, cells = finer[: len(curve) + halved], 2 * halved
        if len(curve) > _MAX_KNOTS:
            raise InputError(f"the distribution's CDF is too rough to follow with {_MAX_KNOTS:,} knots")
    return curve["price"], np.diff(np.maximum.accumulate(curve["height"])) / total


@compiled
def _find_quarters(curve: Array, quarters: Floats) -> None:
    found = 0
    for at, low in enumerate(curve):
        if low.opens_cell:
            for along in _QUARTERS:
                quarters[found] = low.price + (curve[at + 1].price - low.price) * along
                found += 1


@compiled
def _halve_bent(curve: Array, at_quarters: Floats, total: float, finer: Array) -> int:
    """Copy `curve` to `finer`, with a knot in the middle of each open cell that is bent. Return how many."""
    seen = halved = 0
    for at, low in enumerate(curve):
        kept, bend = finer[at + halved], 0.0
        kept.price, kept.height, kept.opens_cell = low.price, low.height, False
        if not low.opens_cell:
            continue
        high = curve[at + 1]
        for along in _QUARTERS:
            bend = max(bend, abs(at_quarters[seen] - (low.height * (1.0 - along) + high.height * along)))
            seen += 1
        middle = (low.price + high.price) / 2
        # No price lies between 0 and the least float32.
        if bend / total > _CDF_TOLERANCE and low.price < middle < high.price and high.price > 1e-45:
            halved += 1
            added = finer[at + halved]
            added.price, added.height = middle, at_quarters[seen - 2]
            kept.opens_cell = added.opens_cell = True
    return halved
