"""Knots for a Beta distribution. A prior asks for thousands, and SciPy's CDF is too slow for that."""

import math

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import compiled, subroutine
from brokerage_gym.markets.continuous import EVEN, first_knots, refine

_MOST_WEIGHT = 200.0  # Past this a + b, the fraction is long and its factor loses digits.


def fit_beta(a: float, b: float) -> tuple[Floats, Floats]:
    """Knots on [0, 1], and the mass between them."""
    from scipy import special

    knots, log_beta = first_knots(special.betaincinv(a, b, EVEN)), special.betaln(a, b)

    def cdf(points: Floats) -> Floats:
        if a + b > _MOST_WEIGHT:
            return np.asarray(special.betainc(a, b, points))
        heights: Floats = np.exp(a * np.log(points) + b * np.log1p(-points) - log_beta)
        _factors_to_cdf(a, b, points, heights, np.empty((3, len(points))))
        return heights

    with np.errstate(divide="ignore"):
        return refine(cdf, knots, special.betainc(a, b, knots), 1.0)


@compiled
def _factors_to_cdf(a: float, b: float, points: Floats, heights: Floats, work: Floats) -> None:
    """`heights` starts as xᵃ(1 − x)ᵇ / B(a, b) at rising points. Each uses the tail that converges fast."""
    from_end, lower = work[0], 0
    for at, point in enumerate(points):
        lower += point < (a + 1.0) / (a + b + 2.0)
        from_end[at] = point if at < lower else 1.0 - point
    _factors_to_tails(a, b, from_end[:lower], heights, work[1], work[2])
    _factors_to_tails(b, a, from_end[lower:], heights[lower:], work[1], work[2])
    for at in range(lower, len(points)):
        heights[at] = 1.0 - heights[at]


@subroutine
def _factors_to_tails(
    a: float, b: float, points: Floats, heights: Floats, top: Floats, bottom: Floats
) -> None:
    """The incomplete beta function's continued fraction, from the bottom up, for all points at once.

    Its depth is empirical. A test holds it to SciPy's CDF.
    """
    for at in range(len(points)):
        top[at] = bottom[at] = 1.0
    for level in range(int(9.0 * math.sqrt((a + b + 2.0) / (b + 1.0)) + 1.5 * math.sqrt(a + b)), -1, -1):
        depth = a + 2.0 * level
        odd = -(a + level) * (a + b + level) / (depth * (depth + 1.0))
        even = (level + 1.0) * (b - level - 1.0) / ((depth + 1.0) * (depth + 2.0))
        for at in range(len(points)):
            bottom[at] = top[at] + even * points[at] * bottom[at]
            top[at] = bottom[at] + odd * points[at] * top[at]
    for at in range(len(points)):
        heights[at] *= bottom[at] / (a * top[at])
