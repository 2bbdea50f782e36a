"""Which market each of many games is playing. Their tables lie in one array, for the kernels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats, Integers, Keys, OwnsArrays
from brokerage_gym.basics.checks import InputError
from brokerage_gym.markets.compiled_prior import CompiledPrior
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.packed import UNIT_RANGE
from brokerage_gym.markets.priors import COMPILED_PRIORS, NamedPrior
from brokerage_gym.markets.schedule import Schedule, unpacked
from brokerage_gym.markets.specs import Source
from brokerage_gym.markets.table import SUMMARY, SUMMARY_SIZE

Drawn = Market | Schedule


class Demand(NamedTuple):
    """What the games need of their markets."""

    features: int
    horizons: Array

    def check_features(self, features: int) -> None:
        if features != self.features:
            raise InputError(
                f"this env was made for contexts of d = {self.features}, but the market has d = {features}"
            )

    def check(self, drawn: Drawn, slots: Integers | int) -> None:
        if isinstance(drawn, Schedule):
            self.check_features(drawn.features)
            drawn.check_horizon(int(self.horizons[slots].max(initial=0)))
        elif self.features:
            self.check_features(0)


class MarketTables(OwnsArrays, ABC):
    """Game `i` plays what starts at `values[starts[i]]`. When tables move, `values` is a new array."""

    values: Floats
    starts: Integers
    sources: list[Source]
    """Where each game's next market comes from."""

    @abstractmethod
    def draw(self, slots: Integers, keys: Keys, demand: Demand) -> None:
        """Give each of `slots` the market that `keys[slot]` decides. If a prior fails, nothing changes."""

    @abstractmethod
    def drawn(self, slot: int) -> Drawn: ...

    def value_range(self, slot: int) -> tuple[float, float]:
        return self.drawn(slot).value_range

    def summaries(self, slots: slice) -> Array:
        """For each of these games, its market's mean, optimum and density bound."""
        rows: Array = self.values[self.starts[slots, None] + np.arange(SUMMARY_SIZE)]
        return rows.view(SUMMARY)[:, 0]


def _compiled(source: Source) -> CompiledPrior | None:
    return COMPILED_PRIORS.get(source.kind) if isinstance(source, NamedPrior) else None


def is_drawn_in_python(source: Source) -> bool:
    return callable(source) and not _compiled(source)


def tables_for(source: Source, size: int) -> MarketTables:
    if isinstance(source, Drawn):
        return _OneTable(source, size)
    return _CompiledTables(source, size) if _compiled(source) else DrawnTables([source] * size)


def draw_market(source: Source, key: np.uint64) -> Drawn:
    if not callable(source):
        return source
    if prior := _compiled(source):
        return prior.market(key)
    market = source(np.random.Generator(np.random.PCG64(int(key))))
    if not isinstance(market, Drawn):
        raise InputError(f"a prior must return a Market or a Schedule, but {source!r} returned {market!r}")
    return market


def example_of(source: Source) -> Drawn:
    return draw_market(source, np.uint64(0))


def features_of(source: Source) -> int:
    """d. A prior shows it only by drawing."""
    drawn = _compiled(source) or example_of(source)
    return 0 if isinstance(drawn, Market) else drawn.features


class _OneTable(MarketTables):
    def __init__(self, market: Drawn, size: int) -> None:
        self._market, self.sources = market, [market] * size
        self.values, self.starts = market._table, np.zeros(size, np.int64)

    def draw(self, slots: Integers, keys: Keys, demand: Demand) -> None:
        demand.check(self._market, slots)

    def drawn(self, slot: int) -> Drawn:
        return self._market


class _CompiledTables(MarketTables):
    """Drawn in place by a kernel."""

    def __init__(self, source: Source, size: int) -> None:
        self.sources = [source] * size
        self.values, self._workspace = (
            np.zeros(size * self._prior.most_floats),
            np.zeros(self._prior.workspace_shape),
        )
        self.starts = np.arange(size, dtype=np.int64) * self._prior.most_floats

    @property
    def _prior(self) -> CompiledPrior:
        return cast(CompiledPrior, _compiled(self.sources[0]))

    def draw(self, slots: Integers, keys: Keys, demand: Demand) -> None:
        demand.check_features(self._prior.features)
        self._prior.fill(self.values, self.starts, slots, keys, self._workspace)

    def drawn(self, slot: int) -> Drawn:
        return unpacked(self.values[self.starts[slot] :])

    def value_range(self, slot: int) -> tuple[float, float]:
        return UNIT_RANGE


class DrawnTables(MarketTables):
    """Any source for each game. It appends each drawn table, and repacks the live ones when it is full."""

    def __init__(self, sources: Sequence[Source], playing: Sequence[Drawn] = ()) -> None:
        self.sources, self._markets = list(sources), dict(enumerate(playing))
        self.values, self.starts = np.empty(0), np.zeros(len(sources), np.int64)
        self._stored: dict[Drawn, int] = {}
        self._used = 0

    def draw(self, slots: Integers, keys: Keys, demand: Demand) -> None:
        drawn = {slot: draw_market(self.sources[slot], keys[slot]) for slot in slots.tolist()}
        for slot, market in drawn.items():
            demand.check(market, slot)
        self._markets.update(drawn)
        if self._used + _total_size(set(drawn.values()).difference(self._stored)) > len(self.values):
            drawn, self._stored, self._used = self._markets, {}, 0
            self.values = np.empty(2 * _total_size(set(drawn.values())))
        for slot, market in drawn.items():
            start = self.starts[slot] = self._stored.setdefault(market, self._used)
            if start == self._used:
                self._used += len(market._table)
                self.values[start : self._used] = market._table

    def drawn(self, slot: int) -> Drawn:
        return self._markets[slot]


def _total_size(markets: set[Drawn]) -> int:
    return sum(len(market._table) for market in markets)
