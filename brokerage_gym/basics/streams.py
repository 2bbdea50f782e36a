"""Counter-based random numbers: a draw is a pure function of a key and a position.

So an episode replays from its key, in any batch, and there is no generator state to pickle.
The mixer is SplitMix64's (Steele, Lea and Flood, 2014).
"""

import math

import numpy as np

from brokerage_gym.basics.jit import inlined

GOLDEN_RATIO = (math.sqrt(5.0) - 1.0) / 2.0
"""Steps of this size, modulo 1, cover the unit interval more evenly than random draws would."""


@inlined
def child_key(key: np.uint64, position: int) -> np.uint64:
    bits = np.uint64(key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: np.uint64, position: int) -> float:
    """A number in [0, 1)."""
    return float(np.int64(child_key(key, position) >> np.uint64(11))) * 2.0**-53


@inlined
def normal(key: np.uint64, position: int) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(key, 2 * position)))
    return radius * math.cos(2.0 * math.pi * uniform(key, 2 * position + 1))
