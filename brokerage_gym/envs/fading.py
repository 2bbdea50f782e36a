"""The `statistics` of the IDs for drift and for contexts: sums that fade at several rates.

Each round gives two signals. With two bits they are the price and the accepts less 1. With full feedback they
are the mean of the two valuations and their distance. Nothing here is fitted, planned or suggested, and saved
policies depend on every entry.
"""

import math
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents.algorithm import Extent, Seen, Summary, Turn
from brokerage_gym.agents.parts.clock import bounded, describe_clock
from brokerage_gym.basics.arrays import Array, Floats32, Record, record
from brokerage_gym.basics.jit import inlined, record_at
from brokerage_gym.game.feedback import FEEDBACK_MODELS

_SUMS = record(count=float, level=float, other=float, squares=float, products=float)
_CONTEXT_SUMS = record(entry=float, by_level=float, by_other=float)
_HEAD = record(**dict.fromkeys(["log_played", "log_left", "level", "other"], np.float32))
_HEAD_SIZE = _HEAD.itemsize // 4


class State(NamedTuple):
    last: Record
    sums: Array  # for each memory
    context_sums: Array  # for each memory and feature


@inlined
def _start(state: State, turn: Turn) -> None:
    state.last.level = state.last.other = 0.0
    for memory, sums in enumerate(state.sums):
        sums.count = sums.level = sums.other = sums.squares = sums.products = 0.0
        for own in state.context_sums[memory]:
            own.entry = own.by_level = own.by_other = 0.0


@inlined
def _add(state: State, memory: int, kept: float, turn: Turn) -> None:
    sums, level, other = state.sums[memory], state.last.level, state.last.other
    sums.count, sums.level, sums.other = (
        kept * sums.count + 1.0,
        kept * sums.level + level,
        kept * sums.other + other,
    )
    sums.squares, sums.products = kept * sums.squares + level * level, kept * sums.products + level * other
    for feature, own in enumerate(state.context_sums[memory]):
        entry = turn.context[feature]
        own.entry = kept * own.entry + entry
        own.by_level, own.by_other = kept * own.by_level + entry * level, kept * own.by_other + entry * other


@inlined
def _along_context(state: State, memory: int, turn: Turn, level: float, other: float) -> tuple[float, float]:
    """Each signal's covariances with the features, times this context less the mean one. So any d will do."""
    share, with_level, with_other = 1.0 / (state.sums[memory].count + 1e-9), 0.0, 0.0
    for feature, own in enumerate(state.context_sums[memory]):
        surplus = (turn.context[feature] - own.entry * share) * share
        with_level += surplus * (own.by_level - own.entry * level)
        with_other += surplus * (own.by_other - own.entry * other)
    return with_level, with_other


def _summary(name: str, memories: tuple[float, ...], sees_bits: bool, sees_contexts: bool) -> Summary:
    columns = ["level", "other", "lag", "spread", *["covariance"] * sees_bits]
    columns += ["level_along_context", "other_along_context"] * sees_contexts
    width = len(columns)

    def new_state(games: int, extent: Extent) -> State:
        context_sums = np.zeros((games, len(memories), extent.features * sees_contexts), _CONTEXT_SUMS)
        return State(
            np.zeros(games, record(level=float, other=float)),
            np.zeros((games, len(memories)), _SUMS),
            context_sums,
        )

    def learn(state: State, turn: Turn, seen: Seen) -> None:
        last, total = state.last, seen.first + seen.second
        last.level = 2.0 * seen.price - 1.0 if sees_bits else total - 1.0
        last.other = total - 1.0 if sees_bits else 4.0 * abs(seen.first - seen.second)
        for memory, rounds in enumerate(memories):
            _add(state, memory, 1.0 - 1.0 / rounds, turn)

    def describe(state: State, turn: Turn, row: Floats32) -> None:
        head, goes_on = record_at(row, 0, _HEAD), turn.played < turn.horizon
        describe_clock(head, turn.played, turn.horizon)
        head.level, head.other = state.last.level, state.last.other
        for memory, sums in enumerate(state.sums):
            own, share = row[_HEAD_SIZE + width * memory :], 1.0 / (sums.count + 1e-9)
            level, other = sums.level * share, sums.other * share
            own[0], own[1], own[2] = level, other, bounded(5.0 * (state.last.level - level))
            own[3] = 5.0 * math.sqrt(min(max(sums.squares * share - level * level, 0.0), 1.0))
            if sees_bits:
                own[4] = bounded(20.0 * (sums.products * share - level * other))
            if sees_contexts:
                with_level, with_other = _along_context(state, memory, turn, level, other)
                own[width - 2], own[width - 1] = (
                    bounded(24.0 * goes_on * with_level),
                    bounded(24.0 * goes_on * with_other),
                )

    features = record(
        **dict.fromkeys(_HEAD.names or (), np.float32),
        memories=(record(**dict.fromkeys(columns, np.float32)), len(memories)),
    )
    return Summary(name, features, new_state, _start, inlined(describe), inlined(learn))


DRIFT_STATISTICS = {
    name: _summary(f"drift_{name}", (2.0, 4.0, 8.0, 16.0, 32.0, 128.0, 512.0), model.shows_bits, False)
    for name, model in FEEDBACK_MODELS.items()
}
CONTEXT_STATISTICS = {
    name: _summary(f"context_{name}", (8.0, 32.0, 128.0, 512.0, math.inf), model.shows_bits, True)
    for name, model in FEEDBACK_MODELS.items()
}
