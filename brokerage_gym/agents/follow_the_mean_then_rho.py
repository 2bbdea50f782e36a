"""Algorithm 4, Follow the Mean then ρ (FTMTρ)."""

from typing import NamedTuple

import numpy as np

from brokerage_gym.agents import follow_the_mean
from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts.samples import Samples, add_sample, best_sample, clear_samples, new_samples
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.jit import inlined

_PHASE = record(mean=follow_the_mean.FollowTheMean.state_dtype, has_switched=bool)


class State(NamedTuple):
    phase: Record
    samples: Samples


@inlined
def start(state: State, turn: Turn) -> None:
    state.phase.has_switched = False
    follow_the_mean.start(state.phase.mean, turn)
    clear_samples(state.samples, turn.horizon)


@inlined
def choose(state: State, turn: Turn) -> float:
    if state.phase.has_switched:
        return best_sample(state.samples)
    return follow_the_mean.choose(state.phase.mean, turn)


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    follow_the_mean.learn(state.phase.mean, turn, seen)
    # Only a repeat of an earlier round's valuation counts, not a tie within this round.
    first_repeats = add_sample(state.samples, seen.first) > 1
    second_repeats = add_sample(state.samples, seen.second) > 1 + (seen.first == seen.second)
    if first_repeats or second_repeats:
        state.phase.has_switched = True


class FollowTheMeanThenRho(CompiledAgent):
    """FTM until a valuation repeats, which shows an atom, then FTρ. It has the guarantees of both."""

    feedback = "full"
    algorithm = Algorithm("ftmtrho", start, choose, learn)

    def new_state(self, games: int, extent: Extent) -> State:
        return State(np.zeros(games, _PHASE), new_samples(games, extent.horizon))
