"""Priors that a kernel draws, because a vector env needs thousands of markets at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.table import copy_table, table_size


@dataclass(frozen=True)
class CompiledPrior:
    fill: Callable[[Floats, Integers, Integers, Keys, Floats], None]
    """`fill(tables, starts, slots, keys, workspace)` draws each slot's table from its key."""
    most_knots: int
    workspace_rows: int

    @property
    def table_size(self) -> int:
        return table_size(self.most_knots, self.most_knots - 1)

    def new_workspace(self) -> Floats:
        return np.zeros((self.workspace_rows, self.most_knots))

    def market(self, key: np.uint64) -> Market:
        table, first = np.empty(self.table_size), np.zeros(1, np.int64)
        self.fill(table, first, first, np.array([key], np.uint64), self.new_workspace())
        return Market(copy_table(table))

    def __call__(self, rng: np.random.Generator) -> Market:
        return self.market(rng.integers(2**64, dtype=np.uint64))
