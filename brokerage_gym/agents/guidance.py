"""The summary that the guided game shows: an algorithm's suggested action, and how far it can be trusted.

The suggestion is FTM's with full feedback, and with two bits what `adaptive` would post after this history.
Entries are scaled to about unit size and clipped to ±5. Saved policies depend on every one.
"""

import math

import numpy as np

from brokerage_gym.agents import adaptive
from brokerage_gym.agents.algorithm import Seen, Summary, Turn
from brokerage_gym.agents.parts import curve as curves
from brokerage_gym.agents.parts.clock import bounded, describe_clock, log_count
from brokerage_gym.basics.arrays import Floats32, Record, record
from brokerage_gym.basics.jit import inlined, record_at, subroutine

ERROR_SHIFT = 4.0
_MISSES = (-3.0, -1.0, 1.0, 3.0)  # in standard errors from the estimate
_BORDERS = (-5.0, -2.5, -1.2, -0.4, 0.4, 1.2, 2.5, 5.0)  # between zones, in spreads from the estimate
_ZONES = len(_BORDERS) + 1

_COMMON = dict.fromkeys(
    ["suggestion", "log_error", "is_probe", "log_played", "log_left", "log_spread"], np.float32
)
COMMON_FEATURES = record(**_COMMON)
_OF_VALUATIONS = record(**_COMMON, skewness=np.float32, lowest_gap=np.float32, highest_gap=np.float32)
_OF_BITS = record(
    **_COMMON,
    estimate=np.float32,
    log_density=(np.float32, len(_MISSES)),
    log_odds=(np.float32, len(_BORDERS)),
    **dict.fromkeys(["doubt", "log_bits", "surprise"], (np.float32, _ZONES)),
)
_MOMENTS = record(mean=float, squares=float, cubes=float, lowest=float, highest=float)


@inlined
def _start_moments(moments: Record, turn: Turn) -> None:
    moments.mean = moments.lowest = moments.highest = 0.5
    moments.squares = moments.cubes = 0.0


@inlined
def _learn_moments(moments: Record, turn: Turn, seen: Seen) -> None:
    for count, value in (
        (2 * turn.played - 1, seen.first),
        (2 * turn.played, seen.second),
    ):  # Welford's update
        step = (value - moments.mean) / count
        square = step * step * count * (count - 1)
        moments.mean += step
        moments.cubes += step * (square * (count - 2) - 3.0 * moments.squares)
        moments.squares += square
        moments.lowest = value if count == 1 else min(moments.lowest, value)
        moments.highest = value if count == 1 else max(moments.highest, value)


@inlined
def _describe_moments(moments: Record, turn: Turn, row: Floats32) -> None:
    features, count = record_at(row, 0, _OF_VALUATIONS), 2 * turn.played + 1
    # A little of the uniform's variance stands in while there are too few samples, and then fades.
    spread = math.sqrt((moments.squares + 1.0 / (12.0 * count)) / count)
    features.suggestion, features.is_probe = 2.0 * moments.mean - 1.0, 0.0
    features.log_error = bounded(math.log(2.0 * spread / math.sqrt(count)) + ERROR_SHIFT)
    features.log_spread = bounded(math.log(spread) + 2.0)
    features.skewness = bounded(moments.cubes / (count * spread**3))
    features.lowest_gap = bounded((moments.mean - moments.lowest) / spread - 2.0)
    features.highest_gap = bounded((moments.highest - moments.mean) / spread - 2.0)
    describe_clock(features, turn.played, turn.horizon)


@subroutine
def _describe_curve(features: Record, curve: curves.Curve) -> None:
    mean, error, spread = curve.fit.mean, math.sqrt(curve.fit.variance), curves.spread(curve)
    features.estimate, features.log_error = 2.0 * mean - 1.0, bounded(math.log(2.0 * error) + ERROR_SHIFT)
    features.log_spread = bounded(math.log(spread) + 2.5)
    for place, miss in enumerate(_MISSES):
        features.log_density[place] = bounded(
            math.log(curves.curvature(curve, miss * error) * spread + 0.005) + 2.0
        )
    for place, border in enumerate(_BORDERS):
        acceptance = curves.acceptance_at(curve, mean + spread * border)
        features.log_odds[place] = 0.4 * math.log((acceptance + 0.005) / (1.005 - acceptance))
    _describe_zones(features, curve, spread)


@inlined
def _describe_zones(features: Record, curve: curves.Curve, spread: float) -> None:
    """For each zone: its share of the estimate's variance, its bits, and how far they lie off the fit."""
    cell, low = 0, 0.0
    for zone in range(_ZONES):
        end = max(curve.fit.mean + spread * _BORDERS[zone], 0.0) if zone < len(_BORDERS) else 1.0
        doubt = bits = surplus = noise = 0.0
        while cell < curve.fit.cells:
            knot = curve.knots[cell + 1]
            high = min(knot.price, end)
            doubt, low = doubt + max(curves.leverage(curve, cell, curves.AT_MIDDLE), 0.0) * (high - low), high
            if knot.price > end:
                break
            expected = knot.bits * knot.acceptance
            bits, surplus = bits + knot.bits, surplus + knot.accepted - expected
            noise, cell = noise + expected * (1.0 - knot.acceptance), cell + 1
        features.doubt[zone] = bounded(4.0 * math.sqrt(max(doubt, 0.0) / curve.fit.variance) - 1.0)
        features.log_bits[zone] = bounded(log_count(bits / 2.0))
        features.surprise[zone] = bounded(2.0 * surplus / math.sqrt(noise + 0.5))


@inlined
def _describe_bits(state: adaptive.State, turn: Turn, row: Floats32) -> None:
    features = record_at(row, 0, _OF_BITS)
    features.suggestion = 2.0 * adaptive.choose(state, turn) - 1.0
    features.is_probe = state.epoch.is_probe
    if state.epoch.began == turn.played:
        _describe_curve(features, state.curve)
    describe_clock(features, turn.played, turn.horizon)


GUIDANCE = {
    "full": Summary(
        "guided_full",
        _OF_VALUATIONS,
        lambda games, extent: np.zeros(games, _MOMENTS),
        _start_moments,
        _describe_moments,
        _learn_moments,
    ),
    "twobit": Summary(
        "guided_twobit", _OF_BITS, adaptive.new_state, adaptive.start, _describe_bits, adaptive.learn
    ),
}
