"""Knots for a continuous SciPy distribution."""

from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError

# An error e in the CDF moves ρ by at most about 4e.
_CDF_TOLERANCE = 2e-7
_MAX_KNOTS = 10**6
_CHECKED_FRACTIONS = np.array([[0.25], [0.5], [0.75]])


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

    landmarks = np.concatenate([np.linspace(0, 1, 65), frozen.ppf(np.linspace(0, 1, 65)), frozen.support()])
    knots = np.unique(np.clip(landmarks[~np.isnan(landmarks)], 0.0, 1.0))
    with np.errstate(all="ignore"):
        unbounded = bool(np.isinf(frozen.pdf(knots)).any())
    found, low, high = [knots], knots[:-1], knots[1:]
    while low.size:
        chord = rising(low) * (1 - _CHECKED_FRACTIONS) + rising(high) * _CHECKED_FRACTIONS
        error = np.abs(rising(low + (high - low) * _CHECKED_FRACTIONS) - chord).max(axis=0) / total
        middle = (low + high) / 2
        # No price lies between 0 and the least float32.
        split = (error > _CDF_TOLERANCE) & (low < middle) & (middle < high) & (high > 1e-45)
        found.append(middle[split])
        if sum(map(len, found)) > _MAX_KNOTS:
            raise InputError(f"the distribution's CDF is too rough to follow with {_MAX_KNOTS:,} knots")
        low, high = np.append(low[split], middle[split]), np.append(middle[split], high[split])
    knots = np.unique(np.concatenate(found))
    return knots, np.diff(np.maximum.accumulate(rising(knots))) / total, unbounded
