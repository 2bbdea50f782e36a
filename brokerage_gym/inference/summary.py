"""The summary of an episode's history that the `BrokerageRL` IDs and the shipped policies observe.

It is computed from raw observations alone. Entries are scaled to about unit size and clipped to ±5.
docs/training.md lists them. The first is a suggested action: FTM's with full feedback, and with two bits
what `adaptive` would post after this history. The rest say how far that suggestion can be trusted.
"""

import math
from collections.abc import Sequence

import numpy as np

from brokerage_gym.basics.arrays import Floats, Floats32, Integers
from brokerage_gym.basics.checks import MAX_AGENT_BYTES, InputError
from brokerage_gym.basics.jit import compiled, inlined, subroutine
from brokerage_gym.inference import curve as curves
from brokerage_gym.inference import probing
from brokerage_gym.inference.curve import at

FEATURE_BOUND, ERROR_SHIFT = 5.0, 4.0
SUGGESTION, LOG_ERROR, IS_PROBE, _LOG_PLAYED, _LOG_LEFT, _LOG_SPREAD, _SHARED = range(7)

_SKEWNESS, _LOWEST_GAP, _HIGHEST_GAP, _FULL_FEATURES = range(_SHARED, _SHARED + 4)
_MEAN, _SQUARES, _CUBES, _LOWEST, _HIGHEST, _FULL_SIZE = range(_FULL_FEATURES, _FULL_FEATURES + 6)

_MISSES = (-3.0, -1.0, 1.0, 3.0)  # in standard errors from the estimate
_BORDERS = (-5.0, -2.5, -1.2, -0.4, 0.4, 1.2, 2.5, 5.0)  # between zones, in spreads from the estimate
_ZONES = len(_BORDERS) + 1
_ESTIMATE, _LOG_DENSITY = _SHARED, _SHARED + 1
_LOG_ODDS = _LOG_DENSITY + len(_MISSES)
_DOUBT = _LOG_ODDS + len(_BORDERS)
_LOG_BITS, _SURPRISE, _TWO_BIT_FEATURES = _DOUBT + _ZONES, _DOUBT + 2 * _ZONES, _DOUBT + 3 * _ZONES


def feature_count(feedback: str) -> int:
    return _TWO_BIT_FEATURES if feedback == "twobit" else _FULL_FEATURES


def counts_whole_rounds(features: Floats32) -> bool:
    """Whether the rounds played and left are whole numbers, as they are until something rescales them."""
    rounds = np.exp(2.0 * (features[..., [_LOG_PLAYED, _LOG_LEFT]] + np.array([2.0, 3.0])))
    return bool(np.allclose(rounds, rounds.round(), rtol=2e-6, atol=0))


def memory_size(two_bit: bool, horizon: int) -> int:
    return _TWO_BIT_FEATURES + probing.memory_size(horizon) if two_bit else _FULL_SIZE


@subroutine
def _absorb_valuations(memory: Floats, played: int, first: float, second: float) -> None:
    if played == 0:
        memory[_MEAN], memory[_SQUARES], memory[_CUBES] = 0.5, 0.0, 0.0
        memory[_LOWEST] = memory[_HIGHEST] = 0.5
    else:
        for count, value in ((2 * played - 1, first), (2 * played, second)):  # Welford's update
            step = (value - memory[_MEAN]) / count
            square = step * step * count * (count - 1)
            memory[_MEAN] += step
            memory[_CUBES] += step * (square * (count - 2) - 3.0 * memory[_SQUARES])
            memory[_SQUARES] += square
            memory[_LOWEST] = value if count == 1 else min(memory[_LOWEST], value)
            memory[_HIGHEST] = value if count == 1 else max(memory[_HIGHEST], value)
    # A little of the uniform's variance stands in while there are too few samples, and then fades.
    count = 2 * played + 1
    spread = math.sqrt((memory[_SQUARES] + 1.0 / (12.0 * count)) / count)
    memory[SUGGESTION], memory[IS_PROBE] = 2.0 * memory[_MEAN] - 1.0, 0.0
    memory[LOG_ERROR] = math.log(2.0 * spread / math.sqrt(count)) + ERROR_SHIFT
    memory[_LOG_SPREAD] = math.log(spread) + 2.0
    memory[_SKEWNESS] = memory[_CUBES] / (count * spread**3)
    memory[_LOWEST_GAP] = (memory[_MEAN] - memory[_LOWEST]) / spread - 2.0
    memory[_HIGHEST_GAP] = (memory[_HIGHEST] - memory[_MEAN]) / spread - 2.0


@inlined
def _log_count(count: float) -> float:
    return 0.5 * math.log(1.0 + count) - 1.0


@subroutine
def _describe_curve(features: Floats, curve: Floats) -> None:
    mean, error = curve[curves.MEAN], math.sqrt(curve[curves.VARIANCE])
    spread = 1e-9
    for cell in range(int(curve[curves.KNOTS]) - 1):  # ∫S(1 − S), half the mean distance between two traders
        low, high = curve[at(cell, curves.ACCEPTANCE)], curve[at(cell + 1, curves.ACCEPTANCE)]
        spread += curves.cell_width(curve, cell) * (
            (low + high) / 2 - (low * low + low * high + high * high) / 3
        )
    features[_ESTIMATE], features[LOG_ERROR] = 2.0 * mean - 1.0, math.log(2.0 * error) + ERROR_SHIFT
    features[_LOG_SPREAD] = math.log(spread) + 2.5
    for miss in range(len(_MISSES)):
        features[_LOG_DENSITY + miss] = (
            math.log(curves.curvature(curve, _MISSES[miss] * error) * spread + 0.005) + 2.0
        )
    for border in range(len(_BORDERS)):
        cell, fraction = curves.locate(curve, min(max(mean + spread * _BORDERS[border], 0.0), 1.0))
        acceptance = curves.between(curve, curves.ACCEPTANCE, cell, fraction)
        features[_LOG_ODDS + border] = 0.4 * math.log((acceptance + 0.005) / (1.005 - acceptance))
    _describe_zones(features, curve, spread)


@subroutine
def _describe_zones(features: Floats, curve: Floats, spread: float) -> None:
    """For each zone: its share of the estimate's variance, its bits, and how far they lie off the fit."""
    cell, cells, low = 0, int(curve[curves.KNOTS]) - 1, 0.0
    for zone in range(_ZONES):
        end = max(curve[curves.MEAN] + spread * _BORDERS[zone], 0.0) if zone < len(_BORDERS) else 1.0
        doubt = bits = surplus = noise = 0.0
        while cell < cells:
            knot = curve[at(cell + 1, 0) :]
            high = min(knot[curves.PRICE], end)
            doubt, low = doubt + max(curves.leverage(curve, cell), 0.0) * (high - low), high
            if knot[curves.PRICE] > end:
                break
            expected = knot[curves.BITS] * knot[curves.ACCEPTANCE]
            bits, surplus = bits + knot[curves.BITS], surplus + knot[curves.ACCEPTED] - expected
            noise, cell = noise + expected * (1.0 - knot[curves.ACCEPTANCE]), cell + 1
        features[_DOUBT + zone] = 4.0 * math.sqrt(max(doubt, 0.0) / curve[curves.VARIANCE]) - 1.0
        features[_LOG_BITS + zone] = _log_count(bits / 2.0)
        features[_SURPRISE + zone] = 2.0 * surplus / math.sqrt(noise + 0.5)


@subroutine
def _absorb_bits(memory: Floats, played: int, horizon: int, accepted: float, price: float) -> None:
    prober = memory[_TWO_BIT_FEATURES:]
    memory[SUGGESTION] = 2.0 * probing.next_price(prober, played, horizon, accepted, price) - 1.0
    memory[IS_PROBE] = prober[probing.IS_PROBE]
    if prober[probing.FITTED_AT] == played:
        _describe_curve(memory, prober[probing.curve_start(prober) :])


@inlined
def absorb(
    memory: Floats, two_bit: bool, played: int, horizon: int, first: float, second: float, price: float
) -> None:
    """Take in the feedback of round `played`. Round 0 starts an episode."""
    if two_bit:
        _absorb_bits(memory, played, horizon, first + second, price)
    else:
        _absorb_valuations(memory, played, first, second)
    memory[_LOG_PLAYED], memory[_LOG_LEFT] = _log_count(played) - 1.0, _log_count(horizon - played) - 2.0


@inlined
def write_features(memory: Floats, features: Floats32) -> None:
    for index in range(len(features)):
        features[index] = min(max(memory[index], -FEATURE_BOUND), FEATURE_BOUND)


@compiled
def _update(
    memory: Floats, horizons: Integers, seen: Integers, two_bit: bool, raw: Floats, features: Floats32
) -> None:
    for slot in range(len(raw)):
        played = int(raw[slot, 3] * horizons[slot] + 0.5)
        if played != seen[slot]:
            absorb(memory[slot], two_bit, played, horizons[slot], raw[slot, 0], raw[slot, 1], raw[slot, 2])
            seen[slot] = played
        write_features(memory[slot], features[slot])


class Summaries:
    """Follows the raw observations of a batch of games. Showing it an observation twice changes nothing."""

    def __init__(self, feedback: str, horizons: Sequence[int]) -> None:
        self._two_bit, self._horizons = feedback == "twobit", np.array(horizons, np.int64)
        size = memory_size(self._two_bit, max(horizons))
        if 8 * size * len(horizons) > MAX_AGENT_BYTES:
            raise InputError(f"the summaries of so many envs would pass {MAX_AGENT_BYTES // 2**30} GiB")
        self._memory, self._seen = np.zeros((len(horizons), size)), np.full(len(horizons), -1, np.int64)
        self._shape = len(horizons), feature_count(feedback)

    def update(self, raw: Floats) -> Floats32:
        features = np.empty(self._shape, np.float32)
        _update(self._memory, self._horizons, self._seen, self._two_bit, raw, features)
        return features

    def update_one(self, raw: Floats) -> Floats32:
        features: Floats32 = self.update(raw[None])[0]
        return features
