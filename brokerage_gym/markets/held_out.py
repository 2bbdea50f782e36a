"""The test priors. No agent is trained or tuned on them, and a test pins every one.

They draw with `Generator.random` alone, the call least likely to change between NumPy versions.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.markets.market import Market

_EDGES = np.linspace(0.0, 1.0, 201)
_CENTRES = (_EDGES[:-1] + _EDGES[1:]) / 2


def between(rng: Generator, low: float, high: float) -> float:
    return low + (high - low) * rng.random()


def _log_between(rng: Generator, low: float, high: float) -> float:
    return math.exp(between(rng, math.log(low), math.log(high)))


def histogram(heights: Floats, edges: Floats = _EDGES) -> Market:
    return Market.piecewise(edges, heights / (heights @ np.diff(edges)))


def either_way(rng: Generator, heights: Floats) -> Floats:
    return heights[::-1] if rng.random() < 0.5 else heights


def _dome(centre: float, reach: float) -> Floats:
    """A parabolic bump of unit mass on the bins."""
    heights = np.maximum(1 - ((_CENTRES - centre) / reach) ** 2, 0.0)
    return heights / float(heights.sum())


def skewed(rng: Generator) -> Market:
    """A log-normal, with its long tail on either side."""
    median, sigma = between(rng, 0.05, 0.3), between(rng, 0.4, 1.0)
    return histogram(either_way(rng, np.exp(-0.5 * (np.log(_CENTRES / median) / sigma) ** 2) / _CENTRES))


def many_modes(rng: Generator) -> Market:
    """Four to eight narrow domes over a thin floor."""
    heights = np.zeros(len(_CENTRES))
    for _ in range(int(between(rng, 4, 9))):
        heights += between(rng, 0.2, 1) * _dome(between(rng, 0.03, 0.97), between(rng, 0.02, 0.08))
    return histogram(heights + 0.05 * heights.mean())


def gaps(rng: Generator) -> Market:
    """Two to four flat blocks with nothing between them."""
    blocks = int(between(rng, 2, 5))
    cuts = np.cumsum(0.1 + rng.random(2 * blocks + 1))
    heights = np.zeros(2 * blocks + 1)
    heights[1::2] = 0.2 + rng.random(blocks)
    return histogram(heights, np.append(0.0, cuts / cuts[-1]))


def far_cluster(rng: Generator) -> Market:
    """One dome, and 2% to 10% of the traders near the far end."""
    share = between(rng, 0.02, 0.1)
    crowd = _dome(between(rng, 0.15, 0.35), between(rng, 0.05, 0.15))
    cluster = _dome(between(rng, 0.8, 0.95), between(rng, 0.015, 0.05))
    return histogram(either_way(rng, (1 - share) * crowd + share * cluster))


def high_density(rng: Generator) -> Market:
    """One lopsided triangle, with M from 25 to 200."""
    base, peak = 2 / _log_between(rng, 25, 200), between(rng, 0.2, 0.8)
    steps = np.linspace(0.0, 1.0, 33)
    heights = np.interp((steps[:-1] + steps[1:]) / 2, [0, peak, 1], [0, 1, 0])
    return histogram(heights, between(rng, 0.05, 0.85) + base * steps)


def round_numbers(rng: Generator) -> Market:
    """Atoms on the multiples of 0.05 under a bell, heavier on the multiples of 0.1 and 0.25."""
    steps = np.arange(21)
    bell = np.exp(-0.5 * ((steps / 20 - between(rng, 0.2, 0.8)) / between(rng, 0.08, 0.3)) ** 2)
    weights = bell * (0.5 + rng.random(21)) * (1 + 2 * (steps % 2 == 0) + 3 * (steps % 5 == 0))
    return Market.discrete(steps / 20, weights / weights.sum())


def atoms_and_density(rng: Generator) -> Market:
    """A dome, with 10% to 50% of the mass on one to three atoms inside it."""
    centre, reach, share = between(rng, 0.3, 0.7), between(rng, 0.15, 0.3), between(rng, 0.1, 0.5)
    count = int(between(rng, 1, 4))
    weights = 0.2 + rng.random(count)
    atoms = Market.discrete(centre + reach * (rng.random(count) - 0.5), weights / weights.sum())
    return Market.mixture([histogram(_dome(centre, reach)), atoms], [1 - share, share])


def spike(rng: Generator) -> Market:
    """Theorem 3's instance, with M from 2 to 32 and |ε| up to min(1, 7/M)."""
    bound = _log_between(rng, 2, 32)
    return Market.spike(bound, min(1.0, 7 / bound) * between(rng, -1, 1))


def four_atoms(rng: Generator) -> Market:
    """Theorem 8's instance, with |ε| up to 1/8."""
    return Market.four_atoms(between(rng, -0.125, 0.125))


def needle(rng: Generator) -> Market:
    """Theorem 9's instance, with the needle between 0.4 and 0.5."""
    return Market.needle(between(rng, 0.4, 0.5))


def lopsided(rng: Generator) -> Market:
    """A crowd of 60% to 75%, a second group well to one side, and a thin floor."""
    share = between(rng, 0.6, 0.75)
    crowd = _dome(between(rng, 0.2, 0.4), between(rng, 0.1, 0.18))
    group = _dome(between(rng, 0.75, 0.9), between(rng, 0.1, 0.2))
    heights, width = share * crowd + (1 - share) * group + 0.1 / len(_CENTRES), between(rng, 0.4, 0.7)
    # On part of the range, or else the constant 1/2 would be nearly the best price.
    return histogram(either_way(rng, heights), between(rng, 0, 1 - width) + width * _EDGES)


TEST_PRIORS: dict[str, Callable[[Generator], Market]] = {
    "skewed": skewed,
    "many-modes": many_modes,
    "gaps": gaps,
    "far-cluster": far_cluster,
    "high-density": high_density,
    "round-numbers": round_numbers,
    "atoms-and-density": atoms_and_density,
    "spike": spike,
    "four-atoms": four_atoms,
    "needle": needle,
    "lopsided": lopsided,
}
