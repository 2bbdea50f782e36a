"""What a market and a schedule share: each is an immutable run of floats that kernels read."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Floats, OwnsArrays
from brokerage_gym.basics.checks import InputError, real_number
from brokerage_gym.markets.table import summary_of

UNIT_RANGE = (0.0, 1.0)
_HASHED = 32  # floats


class Packed(OwnsArrays):
    kind: str
    parameters: dict[str, Any]
    """The arguments with which the class method `kind` makes it."""
    _table: Floats
    _value_range: tuple[float, float]

    @property
    def density_bound(self) -> float:
        """The paper's M, or a schedule's largest. It is infinite with atoms or an unbounded density."""
        return float(summary_of(self._table)["density_bound"])

    @property
    def value_range(self) -> tuple[float, float]:
        """What the prices 0 and 1 stand for in the data's own units."""
        return self._value_range

    def to_units(self, price: float) -> float:
        """`price` in the units of the data."""
        low, high = self._value_range
        return low + real_number("price", price) * (high - low)

    def to_dict(self) -> dict[str, Any]:
        """A JSON-able form that works wherever a market is asked for."""
        return {"kind": self.kind, "parameters": self.parameters}

    @property
    def digest(self) -> str:
        """Tells it from others in a result folder."""
        return hashlib.sha256(self._table.data).hexdigest()[:16]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Packed):
            return NotImplemented
        same_table = self._table is other._table or np.array_equal(self._table, other._table)
        return same_table and self._value_range == other._value_range

    def __hash__(self) -> int:
        return hash(self._table[:_HASHED].tobytes())

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self


def shared_range(parts: Iterable[Packed]) -> tuple[float, float]:
    """Prices mean the same in all the parts only if those that came from data have one range."""
    ranges = sorted({part.value_range for part in parts} - {UNIT_RANGE})
    if len(ranges) > 1:
        raise InputError(
            f"the markets have different ranges, such as {ranges[:2]}; give all one low and high"
        )
    return ranges[0] if ranges else UNIT_RANGE
