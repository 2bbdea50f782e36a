"""`tracking`: for markets that drift, told only the horizon. Its regret is measured, not proved.

A mixture of filters follows the level. With full feedback that is the mean, and is posted. With two bits it
is a quantile, and `adaptive` finds the way from there to the mean.
"""

from typing import NamedTuple

import numpy as np

from brokerage_gym.agents import floating
from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts import filters
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.jit import inlined

# Tuned on "drift", "smooth" and "wide", and on no test prior.
_NOISE_MEMORY = 0.2  # of the horizon
_NOISE_DOUBT = 80.0
_WARM_UP, _ZEAL = 40, 3.0
_HABITS = floating.Habits(
    first_scale=0.07,
    guess_bits=3.0,
    guess_rounds=1200.0,
    head_start=22,
    appetite=0.74,
    scale_factor=1.3,
    scale_reach=0.3,
    skew=0.24,
)


@inlined
def _start_full(state: Record, turn: Turn) -> None:
    filters.clear(state.filters, turn.horizon)
    state.noise = 0.0


@inlined
def _choose_full(state: Record, turn: Turn) -> float:
    return float(min(max(state.filters.mean, 0.0), 1.0))


@inlined
def _learn_full(state: Record, turn: Turn, seen: Seen) -> None:
    # A round's two valuations show the noise, whatever the level does. A few can understate it.
    memory = min(float(turn.played), max(_NOISE_MEMORY * turn.horizon, 10.0))
    state.noise += ((seen.first - seen.second) ** 2 / 4.0 - state.noise) / memory
    noise = state.noise * (1.0 + _NOISE_DOUBT / float(turn.played) ** 2) + 1e-13
    filters.see_level(state.filters, (seen.first + seen.second) / 2.0, noise)
    filters.advance(state.filters)


class State(NamedTuple):
    filters: Record
    shape: floating.State


@inlined
def _start_bits(state: State, turn: Turn) -> None:
    filters.clear(state.filters, turn.horizon)
    floating.start(state.shape, turn, _HABITS, _WARM_UP)


@inlined
def _choose_bits(state: State, turn: Turn) -> float:
    mixture = state.filters
    if turn.played == _WARM_UP:  # From here on, the curve alone explains a market that stands still.
        mixture.level[filters.STILL], mixture.variance[filters.STILL] = mixture.mean, 0.0
    zeal = 1.0 + _ZEAL * mixture.weight[filters.STILL] * turn.played / turn.horizon
    return min(max(floating.choose(state.shape, turn, _HABITS, mixture.mean, zeal), 0.0), 1.0)


@inlined
def _learn_bits(state: State, turn: Turn, seen: Seen) -> None:
    distance = floating.learn(state.shape, turn, seen)
    filters.see_bits(state.filters, distance, state.shape.frame.scale, seen.first + seen.second)
    filters.advance(state.filters)


class FullTracking(CompiledAgent):
    """Posts the level that a mixture of running means, random walks and trends predicts."""

    feedback = "full"
    algorithm = Algorithm("tracking-full", _start_full, _choose_full, _learn_full)
    state_dtype = record(filters=filters.FILTERS, noise=float)


class TwoBitTracking(CompiledAgent):
    """Follows the level from the bits, and probes for the distance from there to the mean."""

    feedback = "twobit"
    algorithm = Algorithm("tracking-twobit", _start_bits, _choose_bits, _learn_bits)

    def new_state(self, games: int, extent: Extent) -> State:
        return State(np.zeros(games, filters.FILTERS), floating.new_state(games, extent))
