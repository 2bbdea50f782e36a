"""The clock as policies see it, and the scale that all their features share."""

import math
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Floats32, Record
from brokerage_gym.basics.jit import inlined

FEATURE_BOUND = 5.0


@inlined
def bounded(feature: float) -> float:
    return min(max(feature, -FEATURE_BOUND), FEATURE_BOUND)


@inlined
def log_count(count: float) -> float:
    return 0.5 * math.log(1.0 + count) - 1.0


@inlined
def describe_clock(features: Record, played: int, horizon: int) -> None:
    features.log_played = bounded(log_count(played) - 1.0)
    features.log_left = bounded(log_count(horizon - played) - 2.0)


def shows_whole_rounds(observations: Floats32, layout: np.dtype[Any]) -> bool:
    """Whether the rounds played and left are whole numbers, as they are until something rescales them."""
    features = np.ascontiguousarray(observations, np.float32).view(layout)
    rounds = np.exp(2.0 * np.array([features["log_played"], features["log_left"]], float).T + [4.0, 6.0])
    return bool(np.allclose(rounds, rounds.round(), rtol=2e-6, atol=0))
