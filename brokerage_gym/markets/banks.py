"""Which market each of many games is playing. A bank keeps their tables in one array for the kernels."""

from abc import ABC, abstractmethod

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.basics.checks import InputError
from brokerage_gym.markets import smooth
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.priors import NamedPrior, Prior


class Bank(ABC):
    """Game `i` plays the table that starts at `tables[offsets[i]]`."""

    tables: Floats
    offsets: Integers

    @abstractmethod
    def deal(self, slots: Integers, keys: Keys) -> None:
        """Give each of `slots` the market that `keys[slot]` decides."""

    @abstractmethod
    def market(self, slot: int) -> Market: ...


def open_bank(source: Market | Prior, size: int) -> Bank:
    if isinstance(source, Market):
        return _FixedBank(source, size)
    return _SmoothBank(size) if source == NamedPrior("smooth") else _PriorBank(source, size)


class _FixedBank(Bank):
    def __init__(self, market: Market, size: int) -> None:
        self._market = market
        self.tables, self.offsets = market._table, np.zeros(size, np.int64)

    def deal(self, slots: Integers, keys: Keys) -> None:
        """Every episode plays the one table."""

    def market(self, slot: int) -> Market:
        return self._market


class _SmoothBank(Bank):
    def __init__(self, size: int) -> None:
        self.tables = np.zeros(size * smooth.TABLE_SIZE)
        self.offsets = np.arange(size, dtype=np.int64) * smooth.TABLE_SIZE
        self._workspace = smooth.new_workspace()
        self._markets: dict[int, Market] = {}

    def deal(self, slots: Integers, keys: Keys) -> None:
        smooth.fill_smooth(self.tables, slots, keys, self._workspace)
        self._markets.clear()

    def market(self, slot: int) -> Market:
        if slot not in self._markets:
            self._markets[slot] = Market(self.tables[self.offsets[slot] :][: smooth.TABLE_SIZE].copy())
        return self._markets[slot]


class _PriorBank(Bank):
    """Appends each drawn table, and repacks the live ones when the array is full."""

    def __init__(self, prior: Prior, size: int) -> None:
        self._prior = prior
        self.tables, self.offsets = np.empty(0), np.zeros(size, np.int64)
        self._markets: dict[int, Market] = {}
        self._stored: dict[Market, int] = {}
        self._used = 0

    def deal(self, slots: Integers, keys: Keys) -> None:
        drawn = {slot: self._draw(keys[slot]) for slot in slots.tolist()}
        self._markets.update(drawn)
        if self._used + _total_size(set(drawn.values()) - self._stored.keys()) > len(self.tables):
            drawn, self._stored, self._used = self._markets, {}, 0
            self.tables = np.empty(2 * _total_size(set(drawn.values())))
        for slot, market in drawn.items():
            if market not in self._stored:
                self._stored[market] = self._used
                self.tables[self._used :][: len(market._table)] = market._table
                self._used += len(market._table)
            self.offsets[slot] = self._stored[market]

    def market(self, slot: int) -> Market:
        return self._markets[slot]

    def _draw(self, key: np.uint64) -> Market:
        market = self._prior(np.random.Generator(np.random.PCG64(int(key))))
        if not isinstance(market, Market):
            raise InputError(f"a prior must return a Market, but {self._prior!r} returned {market!r}")
        return market


def _total_size(markets: set[Market]) -> int:
    return sum(len(market._table) for market in markets)
