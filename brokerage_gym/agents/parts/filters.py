"""Sixteen Kalman filters of a moving level, mixed by how well each has predicted.

Eight are running means of different ages, for a level that jumps: weight flows into the youngest at the rate
of jumps, and on from each to the next as it ages. One holds that nothing moves, three follow random walks,
and four follow a level with a slope. Each also gets a trickle from the mixture, so none is lost for good.

How fast the level moves is stated for the whole horizon. The constants were tuned on "drift".
"""

import math

from brokerage_gym.agents.parts.bits import weigh_bits
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.jit import subroutine, vectorised

_AGES, _WALKS, _SLOPES = 8, 3, 4
STILL = _AGES
_COUNT = _AGES + 1 + _WALKS + _SLOPES
_BELIEF = ["weight", "level", "slope", "variance", "covariance", "slope_variance"]
_MOTION = ["walk", "bend", "ageing"]  # what a round adds to the two variances, and passes on of the weight
_SCRATCH = ["step", "information", "inflow", "inflow_offset", "inflow_variance"]
# A field for each quantity, and not a record for each filter, so that the loops use SIMD.
FILTERS = record(**dict.fromkeys(_BELIEF + _MOTION + _SCRATCH, (float, _COUNT)), mean=float, per_round=float)

_JUMPS, _JUMP_SIZE, _TRICKLE = 4.0, 0.18, 0.02
_OLDEST = 0.1  # of the horizon; the last running mean is older still
_STILL_ODDS = 100.0
_FIRST_VARIANCE = 0.05
_POWER = 16


@subroutine
def clear(filters: Record, horizon: int) -> None:
    filters.mean, filters.per_round = 0.5, 1.0 / max(horizon, 20)
    rate = filters.per_round
    for own in range(_COUNT):
        filters.level[own], filters.variance[own], filters.weight[own] = (
            0.5,
            _FIRST_VARIANCE,
            own >= _AGES - 1,
        )
        filters.slope[own] = filters.covariance[own] = filters.slope_variance[own] = 0.0
        filters.walk[own] = filters.bend[own] = filters.ageing[own] = 0.0
    filters.weight[STILL] = _STILL_ODDS
    for age in range(_AGES - 1):
        filters.ageing[age] = 0.9 * (rate / _OLDEST) ** (age / (_AGES - 2))
    for pace in range(_WALKS):
        filters.walk[STILL + 1 + pace] = (0.08 * 2.5**pace) ** 2 * rate
    for pace in range(_SLOPES):
        own, speed = _COUNT - _SLOPES + pace, 0.2 * 5.5**pace * rate
        filters.bend[own], filters.slope_variance[own] = speed * speed * rate, 0.2 * speed * rate


@vectorised
def see_level(filters: Record, measured: float, noise: float) -> None:
    """Weights go by a nearly normal t distribution. Heavier tails would favour the mode over the mean."""
    for own in range(_COUNT):
        information, surprise = 1.0 / (filters.variance[own] + noise), measured - filters.level[own]
        filters.step[own], filters.information[own] = surprise * information, information
        misfit = min(surprise * surprise * information, 1e6)
        filters.weight[own] *= math.sqrt(information) / (1.0 + misfit / (2 * _POWER - 1)) ** _POWER


@vectorised
def see_bits(filters: Record, distance: float, scale: float, accepted: float) -> None:
    """The price lay `distance` below where half would accept, if the level was the mixture's mean."""
    threshold = filters.mean - distance
    for own in range(_COUNT):
        likelihood, filters.step[own], filters.information[own] = weigh_bits(
            filters.level[own] - threshold, filters.variance[own], scale, accepted
        )
        filters.weight[own] *= likelihood


@vectorised
def advance(filters: Record) -> None:
    """Take in what was just seen, and predict the next round."""
    total = moment = second_moment = 0.0
    for own in range(_COUNT):
        step, information = filters.step[own], filters.information[own]
        variance, covariance = filters.variance[own], filters.covariance[own]
        slope = filters.slope[own] = filters.slope[own] + covariance * step
        level = filters.level[own] = filters.level[own] + variance * step + slope
        slope_variance = filters.slope_variance[own] - covariance * covariance * information
        kept = 1.0 - variance * information
        variance = filters.variance[own] = (
            kept * (variance + 2.0 * covariance) + slope_variance + filters.walk[own]
        )
        filters.covariance[own] = kept * covariance + slope_variance
        filters.slope_variance[own] = slope_variance + filters.bend[own]
        total += filters.weight[own]
        moment += filters.weight[own] * level
        second_moment += filters.weight[own] * (variance + level * level)
    filters.mean = moment / total
    _mix(filters, 1.0 / total, max(second_moment / total - filters.mean**2, 0.0))


@vectorised
def _mix(filters: Record, normaliser: float, spread: float) -> None:
    """Where weight flows into a filter, it takes on the mean and the variance of the two together."""
    mean, hazard, trickle, jumpy = filters.mean, _JUMPS * filters.per_round, _TRICKLE * filters.per_round, 0.0
    for own in range(_AGES):
        jumpy += filters.weight[own]
    filters.inflow[0], filters.inflow_offset[0] = hazard * jumpy * normaliser + trickle, 0.0
    filters.inflow_variance[0] = spread + _JUMP_SIZE**2
    for own in range(_COUNT - 1):
        filters.inflow[own + 1] = filters.weight[own] * filters.ageing[own] * normaliser
        filters.inflow_offset[own + 1] = filters.level[own] - mean
        filters.inflow_variance[own + 1] = filters.variance[own]
    for own in range(_COUNT):
        kept = filters.weight[own] * normaliser * (1.0 - filters.ageing[own]) * (1.0 - hazard * (own < _AGES))
        inflow, offset, other = filters.inflow[own], filters.level[own] - mean, filters.inflow_offset[own]
        weight = filters.weight[own] = kept + inflow + trickle
        share = 1.0 / weight
        centre = (kept * offset + inflow * other) * share
        squares = kept * (filters.variance[own] + offset**2) + inflow * (
            filters.inflow_variance[own] + other**2
        )
        filters.level[own], filters.variance[own] = (
            mean + centre,
            (squares + trickle * spread) * share - centre**2,
        )
        filters.covariance[own] *= kept * share
        filters.slope[own] *= kept * share
