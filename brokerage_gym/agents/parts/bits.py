"""What two bits say of a level that is believed to be normal, if acceptance is logistic around it."""

import math

from brokerage_gym.basics.jit import inlined

_PROBIT = math.pi / 8  # A logistic of scale 1 is close to a normal CDF of variance 8/π.
_LEAST_LIKELIHOOD = 5e-4


@inlined
def weigh_bits(distance: float, variance: float, scale: float, accepted: float) -> tuple[float, float, float]:
    """The bits' likelihood, the gradient of its log, and their information, as a Kalman update takes them.

    The price lay `distance` below where half would accept, give or take the level's `variance`.
    """
    sharpness = 1.0 / math.sqrt(scale * scale + _PROBIT * variance)
    size = abs(distance) * sharpness
    odds = (1.0 + size * (1 / 4 + size / 32)) ** 4  # nearly exp(size), which would not use SIMD
    chance = (odds if distance > 0.0 else 1.0) / (1.0 + odds)
    noise = chance * (1.0 - chance)
    correlation = 0.75 * _PROBIT * variance * sharpness * sharpness  # The two bits share the level's error.
    alike = (chance if accepted == 2.0 else 1.0 - chance) ** 2 + correlation * noise
    likelihood = 2.0 * noise * (1.0 - correlation) if accepted == 1.0 else alike
    worth = sharpness / (1.0 + correlation)
    return likelihood + _LEAST_LIKELIHOOD, (accepted - 2.0 * chance) * worth, 2.0 * noise * sharpness * worth
