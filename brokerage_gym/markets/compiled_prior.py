"""Priors that a kernel draws, because a vector env needs thousands of markets at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.schedule import Schedule, unpacked


@dataclass(frozen=True)
class CompiledPrior:
    fill: Callable[[Floats, Integers, Integers, Keys, Floats], None]
    """`fill(tables, starts, slots, keys, workspace)` draws each slot's table or timetable from its key."""
    most_floats: int
    workspace_shape: tuple[int, int]
    features: int = 0

    def market(self, key: np.uint64) -> Market | Schedule:
        table, first = np.empty(self.most_floats), np.zeros(1, np.int64)
        self.fill(table, first, first, np.array([key], np.uint64), np.zeros(self.workspace_shape))
        return unpacked(table)

    def __call__(self, rng: np.random.Generator) -> Market | Schedule:
        return self.market(rng.integers(2**64, dtype=np.uint64))
