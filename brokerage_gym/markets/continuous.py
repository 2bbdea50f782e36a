"""Knots for a continuous SciPy distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError

# An error e in the CDF moves ρ by at most about 4e.
_CDF_TOLERANCE = 2e-7
_MAX_KNOTS = 10**6
_EVEN = np.linspace(0, 1, 65)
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

    knots = _sorted_knots(np.concatenate([_EVEN, frozen.ppf(_EVEN), frozen.support()]))
    with np.errstate(all="ignore"):
        unbounded = bool(np.isinf(frozen.pdf(knots)).any())
    return *_refine(rising, knots, total), unbounded


def fit_beta(a: float, b: float) -> tuple[Floats, Floats, bool]:
    """`fit_knots` of a Beta distribution, without freezing it or checking its arguments at each call."""
    from scipy import special, stats

    landmarks = np.append(_EVEN, stats.beta.ppf(_EVEN, a, b))
    return *_refine(lambda points: special.betainc(a, b, points), _sorted_knots(landmarks), 1.0), min(
        a, b
    ) < 1


def _sorted_knots(landmarks: Floats) -> Floats:
    return np.unique(np.clip(landmarks[~np.isnan(landmarks)], 0.0, 1.0))


def _refine(rising: Callable[[Floats], Floats], knots: Floats, total: float) -> tuple[Floats, Floats]:
    """Halve each cell until the CDF is straight enough at its quarters. A quarter is the next middle."""
    found, low, high, heights = [knots], knots[:-1], knots[1:], rising(knots)
    at_low, at_middle, at_high = heights[:-1], rising((low + high) / 2), heights[1:]
    while low.size:
        middle, (at_first, at_third) = (low + high) / 2, rising(low + (high - low) * _CHECKED_FRACTIONS[::2])
        chord = at_low * (1 - _CHECKED_FRACTIONS) + at_high * _CHECKED_FRACTIONS
        error = np.abs([at_first, at_middle, at_third] - chord).max(axis=0) / total
        # No price lies between 0 and the least float32.
        split = (error > _CDF_TOLERANCE) & (low < middle) & (middle < high) & (high > 1e-45)
        found.append(middle[split])
        if sum(map(len, found)) > _MAX_KNOTS:
            raise InputError(f"the distribution's CDF is too rough to follow with {_MAX_KNOTS:,} knots")
        halves = np.array(
            [[low, middle], [middle, high], [at_low, at_middle], [at_first, at_third], [at_middle, at_high]]
        )
        low, high, at_low, at_middle, at_high = halves[:, :, split].reshape(5, -1)
    knots = np.unique(np.concatenate(found))
    return knots, np.diff(np.maximum.accumulate(rising(knots))) / total
