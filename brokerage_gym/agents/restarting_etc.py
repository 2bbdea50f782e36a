"""`etc-restart`: Explore then Commit, started again at fixed intervals."""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents import explore_then_commit as etc
from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn, untold_turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.checks import MAX_HORIZON, whole_number
from brokerage_gym.basics.jit import inlined

_INTERVAL, _EXPLORATION = 4.3, 2.0  # times √T and √interval, tuned on "drift"


class Parameters(NamedTuple):
    """0 stands for the tuned value."""

    interval: int
    exploration: int


@inlined
def _since_restart(state: Record, turn: Turn) -> Turn:
    return untold_turn(turn.played - state.began, state.interval, turn.context, etc.Parameters(state.sweep))


@inlined
def start(state: Record, turn: Turn) -> None:
    long_enough = max(math.ceil(_INTERVAL * math.sqrt(turn.horizon)), 2 * turn.parameters.exploration)
    state.interval = turn.parameters.interval or long_enough
    tuned = min(math.ceil(_EXPLORATION * math.sqrt(state.interval)), state.interval)
    state.sweep, state.began = turn.parameters.exploration or tuned, -state.interval


@inlined
def choose(state: Record, turn: Turn) -> float:
    if turn.played == state.began + state.interval:
        state.began = turn.played
        etc.start(state.etc, _since_restart(state, turn))
    return etc.choose(state.etc, _since_restart(state, turn))


@inlined
def learn(state: Record, turn: Turn, seen: Seen) -> None:
    etc.learn(state.etc, _since_restart(state, turn), seen)


class RestartingExploreThenCommit(CompiledAgent):
    """Every `interval` rounds, forgets all and sweeps `exploration` prices. Both are tuned to the horizon."""

    feedback = "twobit"
    algorithm = Algorithm("etc-restart", start, choose, learn)
    state_dtype = record(
        interval=np.int64, sweep=np.int64, began=np.int64, etc=etc.ExploreThenCommit.state_dtype
    )

    def __init__(self, interval: int | None = None, exploration: int | None = None) -> None:
        self.interval = None if interval is None else whole_number("interval", interval, 1, MAX_HORIZON)
        longest = self.interval or MAX_HORIZON
        self.exploration = (
            None if exploration is None else whole_number("exploration", exploration, 1, longest)
        )

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.interval or 0, self.exploration or 0)
