"""Which market each of many games is playing. Their tables lie in one array, for the kernels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats, Integers, Keys, OwnsArrays
from brokerage_gym.basics.checks import InputError
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.priors import COMPILED_PRIORS, NamedPrior, Prior
from brokerage_gym.markets.table import SUMMARY, SUMMARY_SIZE, copy_table

Source = Market | Prior


class MarketTables(OwnsArrays, ABC):
    """Game `i` plays the table at `values[starts[i]]`. When tables move, `values` is a new array."""

    values: Floats
    starts: Integers
    sources: list[Source]
    """Where each game's next market comes from."""

    @abstractmethod
    def draw(self, slots: Integers, keys: Keys) -> None:
        """Give each of `slots` the market that `keys[slot]` decides. If a prior fails, nothing changes."""

    @abstractmethod
    def market(self, slot: int) -> Market: ...

    def summaries(self, slots: slice) -> Array:
        """For each of these games, its market's mean, optimum and density bound."""
        rows: Array = self.values[self.starts[slots, None] + np.arange(SUMMARY_SIZE)]
        return rows.view(SUMMARY)[:, 0]


def is_drawn_in_python(source: Source) -> bool:
    return not isinstance(source, Market) and not (
        isinstance(source, NamedPrior) and source.kind in COMPILED_PRIORS
    )


def tables_for(source: Source, size: int) -> MarketTables:
    if isinstance(source, NamedPrior) and source.kind in COMPILED_PRIORS:
        return _CompiledTables(source, size)
    return _OneTable(source, size) if isinstance(source, Market) else DrawnTables([source] * size)


def draw_market(source: Source, key: np.uint64) -> Market:
    if isinstance(source, Market):
        return source
    if isinstance(source, NamedPrior) and source.kind in COMPILED_PRIORS:
        return COMPILED_PRIORS[source.kind].market(key)
    market = source(np.random.Generator(np.random.PCG64(int(key))))
    if not isinstance(market, Market):
        raise InputError(f"a prior must return a Market, but {source!r} returned {market!r}")
    return market


class _OneTable(MarketTables):
    def __init__(self, market: Market, size: int) -> None:
        self._market, self.sources = market, [market] * size
        self.values, self.starts = market._table, np.zeros(size, np.int64)

    def draw(self, slots: Integers, keys: Keys) -> None:
        """Every episode plays the one table."""

    def market(self, slot: int) -> Market:
        return self._market


class _CompiledTables(MarketTables):
    """Drawn in place by a kernel."""

    def __init__(self, source: NamedPrior, size: int) -> None:
        prior, self._kind, self.sources = COMPILED_PRIORS[source.kind], source.kind, [source] * size
        self.values, self._workspace = np.zeros(size * prior.table_size), prior.new_workspace()
        self.starts = np.arange(size, dtype=np.int64) * prior.table_size

    def draw(self, slots: Integers, keys: Keys) -> None:
        COMPILED_PRIORS[self._kind].fill(self.values, self.starts, slots, keys, self._workspace)

    def market(self, slot: int) -> Market:
        return Market(copy_table(self.values[self.starts[slot] :]))


class DrawnTables(MarketTables):
    """Any source for each game. It appends each drawn table, and repacks the live ones when it is full."""

    def __init__(self, sources: Sequence[Source], playing: Sequence[Market] = ()) -> None:
        self.sources, self._markets = list(sources), dict(enumerate(playing))
        self.values, self.starts = np.empty(0), np.zeros(len(sources), np.int64)
        self._stored: dict[Market, int] = {}
        self._used = 0

    def draw(self, slots: Integers, keys: Keys) -> None:
        drawn = {slot: draw_market(self.sources[slot], keys[slot]) for slot in slots.tolist()}
        self._markets.update(drawn)
        if self._used + _total_size(set(drawn.values()) - self._stored.keys()) > len(self.values):
            drawn, self._stored, self._used = self._markets, {}, 0
            self.values = np.empty(2 * _total_size(set(drawn.values())))
        for slot, market in drawn.items():
            if market not in self._stored:
                self._stored[market] = self._used
                self.values[self._used :][: len(market._table)] = market._table
                self._used += len(market._table)
            self.starts[slot] = self._stored[market]

    def market(self, slot: int) -> Market:
        return self._markets[slot]


def _total_size(markets: set[Market]) -> int:
    return sum(len(market._table) for market in markets)
