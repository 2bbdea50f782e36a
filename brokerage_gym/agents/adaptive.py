"""`adaptive`: where to probe with two bits, told only the horizon.

The best price is the mean, E[V] = ∫ S(p) dp with S(p) = P[V ≥ p]. Missing it by δ costs about f·δ² a
round, where f is the density at the mean. With n(p) probes per unit of price, δ² = ∫ S(1 − S) / 2n dp,
and a probe costs its regret c(p). Over T more rounds the sum of the two is least for

    n(p) = √(f·T·S(1 − S) / (2·c(p))).

Each epoch refits S, estimates f and c from the fit, and probes where the evidence is short of n(p).
In all other rounds it posts the estimated mean. Its regret is measured, not proved.
"""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts import curve as curves
from brokerage_gym.basics.arrays import Array, Record, record
from brokerage_gym.basics.jit import inlined, subroutine
from brokerage_gym.basics.streams import GOLDEN_RATIO

_EPOCH = record(
    began=np.int64,
    ends=np.int64,
    owed=float,  # probes, over all prices
    probe_rate=float,
    credit=float,  # a probe is made each time that this reaches 1
    phase=float,  # which quantile of the plan is probed next
    is_probe=bool,
    appetite=float,
    acceptance_doubt=float,
)
_PLAN_STEP = record(price=float, owed_below=float)
_EPOCH_GROWTH = 0.15  # so there are O(log T) fits

# Tuned on "wide", "smooth" and random histograms, and on no test prior.
_APPETITE = 1.1  # probes wanted, relative to n(p)
_HASTE = 2.0  # probes made in an epoch, relative to those owed
_DENSITY_DOUBT = 0.45  # a fitted gap at the mean may hide traders
_ACCEPTANCE_DOUBT = 0.4  # a fitted S of 0 or 1 may hide a far cluster


class State(NamedTuple):
    epoch: Record
    plan: Array
    curve: curves.Curve


def new_state(games: int, extent: Extent) -> State:
    plan = np.zeros((games, curves.knot_capacity(extent.horizon)), _PLAN_STEP)
    return State(np.zeros(games, _EPOCH), plan, curves.new_curves(games, extent.horizon))


@inlined
def start(state: State, turn: Turn) -> None:
    state.epoch.ends, state.epoch.credit, state.epoch.phase = 0, 0.5, 0.5
    state.epoch.appetite, state.epoch.acceptance_doubt = _APPETITE, _ACCEPTANCE_DOUBT
    curves.clear(state.curve, turn.horizon)


@inlined
def choose(state: State, turn: Turn) -> float:
    epoch = state.epoch
    if turn.played >= epoch.ends:
        _begin_epoch(state, turn.played, turn.horizon)
    epoch.credit += epoch.probe_rate
    epoch.is_probe = epoch.credit >= 1.0
    if not epoch.is_probe:
        return float(state.curve.fit.mean)
    owed_below = epoch.phase * epoch.owed
    epoch.credit, epoch.phase = epoch.credit - 1.0, (epoch.phase + GOLDEN_RATIO) % 1.0
    return _planned_price(state.plan, owed_below)


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    curves.pool(state.curve, seen.price, seen.first + seen.second)


@subroutine
def _begin_epoch(state: State, played: int, horizon: int) -> None:
    epoch, length = state.epoch, max(1, int(_EPOCH_GROWTH * played))
    curves.refit(state.curve, played)
    epoch.began, epoch.ends = played, played + length
    epoch.owed = _plan_probes(state, played, horizon - played)
    epoch.probe_rate = min(_HASTE * epoch.owed / length, 1.0)


@inlined
def _plan_probes(state: State, played: int, rounds_left: int) -> float:
    """Write how many probes are owed below each knot, and return the total."""
    epoch, plan, curve = state
    miss, area_to_mean = 2.0 * math.sqrt(curve.fit.variance), curves.area_to(curve, curve.fit.mean)
    density = (curves.curvature(curve, -miss) + curves.curvature(curve, miss)) / 2.0
    density += _DENSITY_DOUBT / math.sqrt(math.sqrt(1 + played))
    least_noise, owed = epoch.acceptance_doubt * (2.0 + played) ** -0.8, 0.0
    for cell in range(curve.fit.cells):
        acceptance = curves.acceptance(curve, cell, 0.5)
        noise = acceptance * (1.0 - acceptance) + least_noise
        cost = curves.regret_at(curve, cell, 0.5, area_to_mean) + 2.0 * density * curve.fit.variance
        wanted = epoch.appetite * math.sqrt(density * rounds_left * noise / (2.0 * cost))
        # The evidence at a price, its neighbours' included, is worth noise / (2·leverage) probes.
        leverage = curves.leverage(curve, cell, curves.AT_MIDDLE)
        if 2.0 * leverage * wanted > noise:
            owed += curves.cell_width(curve, cell) * (wanted - noise / (2.0 * leverage))
        plan[cell + 1].price, plan[cell + 1].owed_below = curve.knots[cell + 1].price, owed
    return owed


@inlined
def _planned_price(plan: Array, owed_below: float) -> float:
    step = 1
    while plan[step].owed_below <= owed_below:
        step += 1
    low, high = plan[step - 1], plan[step]
    return float(
        low.price
        + (high.price - low.price) * (owed_below - low.owed_below) / (high.owed_below - low.owed_below)
    )


class Adaptive(CompiledAgent):
    """Keeps learning the acceptance curve, and probes each price as often as that is worth."""

    feedback = "twobit"
    algorithm = Algorithm("adaptive", start, choose, learn)

    def new_state(self, games: int, extent: Extent) -> State:
        return new_state(games, extent)
