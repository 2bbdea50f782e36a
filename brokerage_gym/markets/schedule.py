"""`Schedule`: which market each round plays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import (
    MAX_CONTEXT_ENTRIES,
    MAX_FEATURES,
    InputError,
    one_of,
    probabilities,
    real_array,
    real_vector,
)
from brokerage_gym.markets import timetable as layout
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.packed import UNIT_RANGE, Packed, shared_range
from brokerage_gym.markets.table import copy_table

_ROUND_OFF = 1e-12


# A dataclass, because that is what `EnvSpec.to_json` can write. It writes `to_dict()`.
@dataclass(init=False, repr=False, eq=False)
class Schedule(Packed):
    """A market that moves, and may show a context. A round's regret is against that round's best price.

    Make one with `Schedule.sequence` or `Schedule.path`. Schedules are immutable.
    """

    kind: str
    parameters: dict[str, Any]

    def __init__(self, timetable: Floats, value_range: tuple[float, float] = UNIT_RANGE) -> None:
        is_packed = isinstance(timetable, np.ndarray) and timetable.size > layout.HEADER_SIZE
        if not (is_packed and layout.is_timetable(timetable) and timetable.size == _size_of(timetable)):
            raise InputError("make a schedule with Schedule.sequence or Schedule.path")
        self._table, self._value_range = timetable, value_range
        facts = layout.unpack(timetable)[0]
        self.kind, self._order = "path" if facts["rows"] else "sequence", layout.ORDERS[int(facts["order"])]
        self._rows, self._features = int(facts["rows"]), int(facts["features"])

    @classmethod
    def sequence(cls, markets: Sequence[Market], shares: ArrayLike | None = None) -> Schedule:
        """The markets in turn. Market i ends after round ⌊horizon × the shares up to i⌋."""
        if (
            not isinstance(markets, Sequence)
            or not markets
            or not all(isinstance(m, Market) for m in markets)
        ):
            raise InputError("markets must be a non-empty list of Market objects")
        if shares is None:
            shares = np.full(len(markets), 1 / len(markets))
        return cls._pack(markets, probabilities("shares", shares, "markets", len(markets)), np.empty((0, 1)))

    @classmethod
    def path(
        cls, values: ArrayLike, noise: Market, contexts: ArrayLike | None = None, rows: str = "window"
    ) -> Schedule:
        """Row t's valuations are `values[t]` plus a draw from `noise`, less its mean. It shows `contexts[t]`.

        Args:
            contexts: of shape (rows, d), with entries in [0, 1].
            rows: with `"window"` each lasts one round, in order, from a start that the seed draws.
                `"stretch"` spreads them all over the horizon, and with `"shuffle"` each round draws one.
        """
        order, means = one_of("order of rows", rows, layout.ORDERS), real_vector("values", values)
        _check_noise(noise, means)
        table = (
            means[:, None] if contexts is None else np.column_stack([means, _contexts(contexts, len(means))])
        )
        return cls._pack([noise], np.ones(1), table, order)

    @classmethod
    def _pack(
        cls, markets: Sequence[Market], shares: Floats, rows: Floats, order: str = "stretch"
    ) -> Schedule:
        features, starts = rows.shape[1] - 1, dict.fromkeys(markets, 0)
        size = layout.row_start(len(markets), features, len(rows))
        for market in starts:
            starts[market], size = size, size + len(market._table)
        timetable, bound = np.zeros(size), max(market.density_bound for market in starts)
        facts = size, len(markets), len(rows), features, layout.ORDERS.index(order)
        timetable[: layout.HEADER_SIZE].view(layout.HEADER)[0] = ((0, 0, 0, 0, 0, bound), *facts)
        _, stages, own_rows = layout.unpack(timetable)
        own_rows[:], stages["share"], stages["table"] = rows, shares, [starts[market] for market in markets]
        stages["shares_so_far"] = _exact_running_shares(shares)
        for market, start in starts.items():
            timetable[start:][: len(market._table)] = market._table
        return cls(timetable, shared_range(starts))

    @property
    def features(self) -> int:
        """d, the length of a context."""
        return self._features

    def check_horizon(self, horizon: int) -> None:
        if self._order == "window" and self._rows < horizon:
            raise InputError(
                f"the path has {self._rows:,} rows, too few for a window of {horizon:,} rounds. Shorten the "
                "horizon, or give rows='stretch' or rows='shuffle'"
            )

    def _market(self, start: float) -> Market:
        return Market(copy_table(self._table[int(start) :]), self._value_range)

    @property  # type: ignore[no-redef]
    def parameters(self) -> dict[str, Any]:  # type: ignore[override]
        _, stages, rows = layout.unpack(self._table)
        markets = [self._market(start).to_dict() for start in stages["table"]]
        if self.kind == "sequence":
            return {"markets": markets, "shares": stages["share"].tolist()}
        contexts = rows[:, 1:].tolist() if self._features else None
        return {"values": rows[:, 0].tolist(), "noise": markets[0], "contexts": contexts, "rows": self._order}

    def __repr__(self) -> str:
        if self.kind == "sequence":
            return f"<Schedule of {len(layout.unpack(self._table)[1]):,} markets>"
        contexts = f", d = {self._features}" if self._features else ""
        return f"<Schedule of {self._rows:,} rows ({self._order}){contexts}>"


def unpacked(values: Floats) -> Market | Schedule:
    """The market or the schedule that `values` starts with."""
    if layout.is_timetable(values):
        return Schedule(values[: _size_of(values)].copy())
    return Market(copy_table(values))


def market_of_round(values: Floats, table: int, shift: float, value_range: tuple[float, float]) -> Market:
    market = Market(copy_table(values[table:]), value_range)
    if not shift:
        return market
    # Knots that were very close may now coincide, so the masses come from the CDF.
    moved = np.clip(market.knots + shift, 0.0, 1.0)
    knots = np.unique(np.concatenate([[0.0], moved, [1.0]]))
    cdf = np.interp(knots, moved, np.append(0.0, np.cumsum(market.densities * np.diff(market.knots))))
    masses = np.maximum(np.diff(np.append(0.0, cdf[1:])), 0.0)
    return Market.from_knots(knots, np.zeros(len(knots)), masses, value_range, market.density_bound == np.inf)


def _size_of(timetable: Floats) -> int:
    return int(timetable[: layout.HEADER_SIZE].view(layout.HEADER)[0]["size"])


def _exact_running_shares(shares: Floats) -> list[float]:
    """Each is rounded once, so that ten thousand equal shares still end on the right rounds."""
    ratios = [share.as_integer_ratio() for share in shares.tolist()]
    unit, running = max(denominator for _, denominator in ratios), [0]
    for numerator, denominator in ratios:
        running.append(running[-1] + numerator * (unit // denominator))
    return [part / running[-1] for part in running[1:]]


def _check_noise(noise: Market, means: Floats) -> None:
    if not isinstance(noise, Market):
        raise InputError(f"noise must be a Market, such as Market.uniform(0, 0.2), not {noise!r}")
    if noise.density_bound == np.inf and noise.atoms.any():
        raise InputError(
            "the noise has atoms, which a shift would move off the float32 prices. Use a histogram of it "
            "(Market.piecewise), or Schedule.sequence"
        )
    knots, cells = noise.knots, np.flatnonzero(noise.densities)
    below, above = noise.mean - knots[cells[0]], knots[cells[-1] + 1] - noise.mean
    if (outside := (means < below - _ROUND_OFF) | (means > 1 - above + _ROUND_OFF)).any():
        row = int(outside.argmax())
        raise InputError(
            f"the valuations of row {row} could leave [0, 1]: values[{row}] is {means[row]:.6g}, and this "
            f"noise needs values in [{below:.6g}, {1 - above:.6g}]. Rescale the values and the noise"
        )


def _contexts(contexts: Any, rows: int) -> Floats:
    if isinstance(contexts, list | tuple):
        lengths = [len(row) if isinstance(row, list | tuple) else np.size(row) for row in contexts]
        for row in np.flatnonzero(np.not_equal(lengths, lengths[:1])):
            raise InputError(
                f"contexts are ragged: row {row} has {lengths[row]} entries, and row 0 {lengths[0]}"
            )
        contexts = real_array("contexts", contexts)
    shape = np.shape(contexts)
    if len(shape) != 2 or shape[0] != rows:
        raise InputError(f"contexts must have shape ({rows}, d), a row for each value, not {shape}")
    if shape[1] > MAX_FEATURES or rows * shape[1] > MAX_CONTEXT_ENTRIES:
        raise InputError(
            f"contexts have shape {shape}; the limits are d = {MAX_FEATURES:,} "
            f"and {MAX_CONTEXT_ENTRIES:,} entries"
        )
    table = real_array("contexts", contexts)
    if table.size and not (table.min() >= 0 and table.max() <= 1):
        row, column = np.argwhere(~((table >= 0) & (table <= 1)))[0]
        raise InputError(
            f"contexts must lie in [0, 1], but row {row} has {table[row, column]} in column {column}"
        )
    return table
