"""`zooming`: two bits on any market, told the horizon and the range. Its regret is measured, not proved.

It finds the mean as `adaptive` does. Rounds near the mean cost little, so it spends some of them on a hunt
for atoms, for as long as that promises more than it costs. In the others it posts the best atom found, or the
mean.
"""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents import adaptive
from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts import curve as curves
from brokerage_gym.agents.parts import hunt as hunts
from brokerage_gym.agents.parts import jumps
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.jit import inlined, subroutine
from brokerage_gym.basics.streams import GOLDEN_RATIO
from brokerage_gym.markets.table import on_price_grid

_PLAN = record(eagerness=float, price=float, rounds=np.int64, hunts=np.int64, mark=np.int64)

# Tuned with those of parts/hunt.py.
_ACCEPTANCE_DOUBT = 0.05  # `adaptive`'s own does harm where a small group lies far from a tight crowd.
_FIRST_HUNT = 30
_REACH = 1.0  # of the round prices from the mean, in mean gains
_ROUND_STEPS, _ROUND_PRICES = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0), 5
_EAGERNESS = 2.0  # where the range is in real units, in which valuations usually do have atoms
_SECANT = 0.3  # in mean gains on each side, for the density
_LEAST_PROMISE = 22.0  # over the remaining rounds
_ROUNDS = 0.37  # at each price, divided by the square of the mass that is expected


class State(NamedTuple):
    plan: Record
    hunt: Record
    marks: jumps.Marks
    adaptive: adaptive.State


@inlined
def start(state: State, turn: Turn) -> None:
    adaptive.start(state.adaptive, turn)
    state.adaptive.epoch.acceptance_doubt = _ACCEPTANCE_DOUBT
    state.plan.eagerness = 1.0 if turn.value_range == (0.0, 1.0) else _EAGERNESS
    state.marks.tally.count, state.plan.hunts, state.plan.mark, state.hunt.has_atoms = 0, 0, 0, False


@inlined
def choose(state: State, turn: Turn) -> float:
    plan, epoch, price = state.plan, state.adaptive.epoch, adaptive.choose(state.adaptive, turn)
    if turn.played < _FIRST_HUNT:
        return price
    if epoch.began == turn.played or turn.played == _FIRST_HUNT:
        _survey(state, turn)
        plan.rounds = 0
    if epoch.is_probe:
        return price
    if not plan.rounds:
        _replan(state, turn)
    plan.rounds -= 1
    return float(plan.price)


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    adaptive.learn(state.adaptive, turn, seen)
    plan, marks = state.plan, state.marks.marks
    if not state.marks.tally.count:
        return
    if marks[plan.mark].price != seen.price or plan.mark >= state.marks.tally.count:
        if (
            seen.price != plan.price
            and abs(seen.price - state.hunt.mean) > hunts.REACH * state.hunt.mean_gain
        ):
            return
        plan.mark = _mark(state, seen.price)
    marks[plan.mark].bits += 2.0
    marks[plan.mark].accepted += seen.first + seen.second


@subroutine
def _replan(state: State, turn: Turn) -> None:
    plan, hunt = state.plan, state.hunt
    hunts.weigh(hunt, state.marks)
    # Until an atom is found, the bar rises with the horizon, which holds a vain hunt's cost near √T.
    least = _LEAST_PROMISE * (1.0 if hunt.has_atoms else math.sqrt(0.3 + turn.horizon / 1.4e4))
    if plan.eagerness * hunt.promise * (turn.horizon - turn.played) > least:
        plan.hunts += 1
        price = hunts.telling_price(hunt, state.marks, (0.5 + plan.hunts * GOLDEN_RATIO) % 1.0)
        # The second term bounds the time spent on planning.
        plan.rounds = math.ceil(_ROUNDS * (hunt.promise / hunt.sizes) ** 2 + (plan.hunts / 300) ** 2)
    else:
        price, plan.rounds = state.marks.marks[hunt.best].price if hunt.best >= 0 else hunt.mean, turn.horizon
    plan.price = on_price_grid(price)


@subroutine
def _survey(state: State, turn: Turn) -> None:
    """Mark the round prices near the mean, and read the new curve at every mark."""
    hunt, curve, (low, high) = state.hunt, state.adaptive.curve, turn.value_range
    hunt.mean, hunt.mean_gain = (
        curve.fit.mean,
        max(2.0 * (curve.fit.mean - curves.area_to(curve, curve.fit.mean)), 1e-6),
    )
    centre, reach = low + hunt.mean * (high - low), _REACH * hunt.mean_gain * (high - low)
    _mark(state, on_price_grid(hunt.mean))
    decade = 10.0 ** math.floor(math.log10(max(2.0 * reach, 1e-300)))
    for share in _ROUND_STEPS:
        step = share * decade
        if 2.0 * reach <= _ROUND_PRICES * step * (state.plan.eagerness + hunt.has_atoms):
            for multiple in range(
                math.floor((centre - reach) / step), math.ceil((centre + reach) / step) + 1
            ):
                mark = state.marks.marks[_mark(state, on_price_grid((multiple * step - low) / (high - low)))]
                mark.round_share = max(mark.round_share, min(step / (high - low), hunt.mean_gain))
    for mark in state.marks.marks[: state.marks.tally.count]:
        _describe(state, mark)


@subroutine
def _mark(state: State, price: float) -> int:
    place = jumps.mark_at(state.marks, price)
    if math.isnan(state.marks.marks[place].density):
        _describe(state, state.marks.marks[place])
    return place


@subroutine
def _describe(state: State, mark: Record) -> None:
    curve, reach = state.adaptive.curve, _SECANT * state.hunt.mean_gain
    fall = curves.acceptance_at(curve, mark.price - reach) - curves.acceptance_at(curve, mark.price + reach)
    mark.acceptance, mark.density = curves.acceptance_at(curve, mark.price), fall / (2.0 * reach)
    mark.shortfall = mark.price - curves.area_to(curve, mark.price)


class Zooming(CompiledAgent):
    """`adaptive`, and a hunt near the mean for atoms that are worth finding. Round prices come first."""

    feedback = "twobit"
    needs = ("value_range",)
    algorithm = Algorithm("zooming", start, choose, learn)

    def new_state(self, games: int, extent: Extent) -> State:
        plans, hunt = np.zeros(games, _PLAN), np.zeros(games, hunts.HUNT)
        return State(plans, hunt, jumps.new_marks(games), adaptive.new_state(games, extent))
