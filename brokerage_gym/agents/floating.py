"""`adaptive` on a market whose level someone else follows. `tracking` and `contextual` are built on it.

Bits pull the level towards a quantile at no cost. Only the distance from there to the mean needs probes, and
it is the same at every level. So `adaptive` sees each price less the level, and its curve in turn tells the
follower what the bits mean.
"""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents import adaptive
from brokerage_gym.agents.algorithm import Extent, Seen, Turn, untold_turn
from brokerage_gym.agents.parts import curve as curves
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.jit import inlined, subroutine

_FRAME = record(
    warm_up=np.int64,  # rounds in which the level itself is posted
    origin=float,  # the level at their end, where the curve lies
    level=float,
    scale=float,  # of the logistic that stands for the curve near its mean
    estimate=float,  # of the mean, on the curve
)
_GUESSED_AT = (-6.0, -2.8, -1.2, 0.0, 1.2, 2.8, 6.0)  # in scales from the origin


class Habits(NamedTuple):
    first_scale: float
    guess_bits: float  # what a logistic of that scale counts for at first
    guess_rounds: float  # until it counts for half
    head_start: int  # rounds that `adaptive` believes to have played
    appetite: float
    scale_factor: float
    scale_reach: float  # in spreads on each side of the mean
    skew: float  # the distance from median to mean that is expected, in spreads


class State(NamedTuple):
    frame: Record
    adaptive: adaptive.State


def new_state(games: int, extent: Extent) -> State:
    return State(np.zeros(games, _FRAME), adaptive.new_state(games, extent))


@inlined
def start(state: State, turn: Turn, habits: Habits, warm_up: int) -> None:
    adaptive.start(state.adaptive, turn)
    state.frame.warm_up, state.frame.scale = warm_up, habits.first_scale


@inlined
def choose(state: State, turn: Turn, habits: Habits, level: float, zeal: float) -> float:
    """`zeal` is 1, or more where the curve is likely to last and so is worth more."""
    frame, (epoch, _, curve), played = state.frame, state.adaptive, turn.played - state.frame.warm_up
    frame.level = level
    if played < 0:
        return level
    clock = played + habits.head_start
    if clock >= epoch.ends:
        _prepare_epoch(state, habits, played, zeal)
    price = adaptive.choose(
        state.adaptive, untold_turn(clock, clock + turn.horizon - turn.played, turn.context, ())
    )
    if epoch.began == clock:
        _read_curve(frame, curve, habits, zeal)
    return float((price if epoch.is_probe else frame.estimate) + level - frame.origin)


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> float:
    """Return how far the price lay below where half would accept, on a logistic of `frame.scale`."""
    frame, curve = state.frame, state.adaptive.curve
    if turn.played <= frame.warm_up:
        return float(frame.level - seen.price)
    price = min(max(seen.price - frame.level + frame.origin, 0.0), 1.0)
    distance = frame.scale * _log_odds(curve, price)
    curves.pool(curve, price, seen.first + seen.second)
    return float(distance)


@subroutine
def _prepare_epoch(state: State, habits: Habits, played: int, zeal: float) -> None:
    frame, (epoch, _, curve) = state.frame, state.adaptive
    if not played:
        frame.origin = min(max(frame.level, 0.02), 0.98)
        for scales in _GUESSED_AT:
            curves.add_guess(
                curve, frame.origin + scales * habits.first_scale, 1.0 / (1.0 + math.exp(scales))
            )
    curve.fit.guess_bits = habits.guess_bits / (1.0 + (zeal * played / habits.guess_rounds) ** 2)
    epoch.appetite = habits.appetite * math.sqrt(zeal)


@subroutine
def _read_curve(frame: Record, curve: curves.Curve, habits: Habits, zeal: float) -> None:
    mean, spread, median = curve.fit.mean, curves.spread(curve), curves.median(curve)
    reach = habits.scale_reach * spread
    steepness = (_log_odds(curve, mean - reach) - _log_odds(curve, mean + reach)) / (2.0 * reach)
    frame.scale = habits.scale_factor / max(steepness, 0.25 / spread)
    expected = (zeal * habits.skew * spread) ** 2
    frame.estimate = median + (mean - median) * expected / (expected + curve.fit.variance)


@subroutine
def _log_odds(curve: curves.Curve, price: float) -> float:
    acceptance = curves.acceptance_at(curve, price)
    return math.log((acceptance + 0.01) / (1.01 - acceptance))
