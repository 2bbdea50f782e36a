"""`Market`: a distribution ν of valuations on [0, 1]."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from brokerage_gym.basics import checks
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError, real_array, real_number, real_vector, whole_number
from brokerage_gym.markets import table as layout
from brokerage_gym.markets.beta import fit_beta
from brokerage_gym.markets.continuous import fit_knots
from brokerage_gym.markets.packed import Packed, shared_range


# A dataclass, because that is what `EnvSpec.to_json` can write. It writes `to_dict()`.
@dataclass(init=False, repr=False, eq=False)
class Market(Packed):
    """A distribution of valuations on [0, 1], with its exact expected gain ρ and its optimum.

    Make one with a class method such as `Market.beta(2, 5)`. Markets are immutable.
    """

    kind: str
    parameters: dict[str, Any]

    def __init__(self, table: Floats, value_range: tuple[float, float] = (0.0, 1.0)) -> None:
        if not layout.is_table(table):
            raise InputError("make a market with a class method, such as Market.beta(2, 5)")
        self._table = table
        self._value_range = value_range
        self._arguments: dict[str, Any] | None = None
        self.kind = "from_knots"

    @classmethod
    def uniform(cls, low: float = 0.0, high: float = 1.0) -> Market:
        low, high = real_number("low", low, 0, 1), real_number("high", high, 0, 1)
        if low >= high:
            raise InputError(f"low must be below high, not {low} and {high}")
        return cls.piecewise([low, high], [1 / (high - low)])._named("uniform", low=low, high=high)

    @classmethod
    def beta(cls, a: float, b: float) -> Market:
        a, b = real_number("a", a), real_number("b", b)
        if min(a, b) <= 0:
            raise InputError(f"a and b must be positive, not {a} and {b}")
        knots, masses = fit_beta(a, b)
        return cls.from_knots(knots, np.zeros(len(knots)), masses, unbounded=min(a, b) < 1)._named(
            "beta", a=a, b=b
        )

    @classmethod
    def discrete(cls, values: ArrayLike, probabilities: ArrayLike) -> Market:
        """Atoms at `values`, each rounded to float32."""
        points = real_vector("values", values, 0, 1)
        shares = checks.probabilities("probabilities", probabilities, "values", len(points))
        order = np.argsort(points.astype(np.float32), kind="stable")
        return cls._from_atoms(points[order], shares[order], (0.0, 1.0))

    @classmethod
    def piecewise(cls, edges: ArrayLike, densities: ArrayLike) -> Market:
        """A histogram, with density `densities[i]` between `edges[i]` and `edges[i + 1]`."""
        knots, heights = real_vector("edges", edges, 0, 1), real_vector("densities", densities, 0)
        if len(knots) != len(heights) + 1:
            raise InputError(f"{len(heights)} densities need {len(heights) + 1} edges, not {len(knots)}")
        widths = _widths("edges", knots)
        masses, total = heights * widths, float(heights.dot(widths))
        if abs(total - 1) > checks.SUM_TOLERANCE:
            raise InputError(f"densities must integrate to 1, not {total:.9g}")
        if knots[0] > 0 or knots[-1] < 1:
            before, after = [0.0] * int(knots[0] > 0), [1.0] * int(knots[-1] < 1)
            knots = np.concatenate([before, knots, after])
            masses = np.concatenate([before, masses, [0.0] * len(after)])
        return cls(layout.tabulate(knots, np.zeros(len(knots)), masses))

    @classmethod
    def mixture(cls, markets: Sequence[Market], weights: ArrayLike) -> Market:
        if not isinstance(markets, Sequence) or not all(isinstance(part, Market) for part in markets):
            raise InputError("markets must be a list of Market objects")
        shares = checks.probabilities("weights", weights, "markets", len(markets))
        knots = np.unique(np.concatenate([part.knots for part in markets]))
        atoms, densities = np.zeros(len(knots)), np.zeros(len(knots))
        for part, share in zip(markets, shares, strict=True):
            atoms[np.searchsorted(knots, part.knots)] += share * part.atoms
            densities[:-1] += share * part.densities[np.searchsorted(part.knots, knots[:-1], "right") - 1]
        table = layout.tabulate(knots, atoms, densities[:-1] * np.diff(knots))
        if any(math.isinf(part.density_bound) and share for part, share in zip(markets, shares, strict=True)):
            layout.summary_of(table)["density_bound"] = math.inf
        return cls(table, shared_range(markets))

    @classmethod
    def from_scipy(cls, frozen: Any) -> Market:
        """A continuous SciPy distribution truncated to [0, 1]. ρ is within 1e-6 of the original's."""
        knots, masses, unbounded = fit_knots(frozen)
        return cls.from_knots(knots, np.zeros(len(knots)), masses, unbounded=unbounded)

    @classmethod
    def from_samples(cls, values: ArrayLike, low: float | None = None, high: float | None = None) -> Market:
        """The empirical measure of `values`, with [low, high] mapped to [0, 1].

        The range defaults to [0, 1] if all values lie in it, else to [min(0, smallest), largest].
        If all are the same negative number, it ends at 0. Masked values do not count.
        """
        if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
            values = values.compressed()
        samples = real_vector("values", values)
        smallest, largest = float(samples.min()), float(samples.max())
        in_unit_range, low_was_chosen = smallest >= 0 and largest <= 1, low is not None
        if smallest == largest < 0 and high is None:
            high = 0.0
        low = min(0.0, smallest) if low is None else real_number("low", low)
        high = (1.0 if in_unit_range else largest) if high is None else real_number("high", high)
        if not 0 < high - low < math.inf:
            raise InputError(f"low must be below high, not {low:g} and {high:g}")
        if smallest < low or largest > high:
            raise InputError(
                f"values span [{smallest:g}, {largest:g}], outside the range [{low:g}, {high:g}]"
            )
        points = np.sort((samples - low) / (high - low))
        # With low at the smallest value, no range could do better.
        if not (low_was_chosen and low == smallest) and _blurred_by_float32(points):
            raise InputError(
                f"the values lie too close together for the range [{low:.15g}, {high:.15g}]: as float32 "
                f"prices, different ones would merge. Give low={smallest!r} (--low), the smallest value, "
                "after removing any that lie far below the rest"
            )
        return cls._from_atoms(points, np.ones(len(samples)), (low, high))

    @classmethod
    def from_csv(
        cls,
        path: str | os.PathLike[str],
        column: str | None = None,
        low: float | None = None,
        high: float | None = None,
        *,
        decimal: str | None = None,
    ) -> Market:
        """`from_samples` of one column of a file. `decimal` ("." or ",") settles numbers like 1,234."""
        from brokerage_gym.markets.csv_file import read_column

        return cls.from_samples(read_column(path, column, decimal)[1], low, high)

    @classmethod
    def from_knots(
        cls,
        knots: ArrayLike,
        atoms: ArrayLike,
        masses: ArrayLike,
        value_range: Sequence[float] = (0.0, 1.0),
        unbounded: bool = False,
    ) -> Market:
        """The general form: `atoms[i]` on `knots[i]`, and `masses[i]` spread evenly up to the next knot.

        `unbounded` marks an approximation of an unbounded density, whose `density_bound` is infinite.
        """
        points, ends = real_vector("knots", knots, 0, 1), real_vector("value_range", value_range)
        jumps, spread = real_vector("atoms", atoms, 0), real_vector("masses", masses, 0)
        if (points[0], points[-1]) != (0, 1) or not len(jumps) == len(_widths("knots", points)) + 1:
            raise InputError("knots must run from 0 to 1, with one entry of atoms for each")
        checks.probabilities(
            "atoms and masses", np.append(jumps, spread), "knots and segments", 2 * len(points) - 1
        )
        if (points.astype(np.float32) != points)[jumps > 0].any():
            raise InputError("a knot with an atom must be a float32 value, or no price could hit it")
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"value_range must be (low, high), not {value_range}")
        table = layout.tabulate(points, jumps, spread)
        if unbounded:
            layout.summary_of(table)["density_bound"] = math.inf
        return cls(table, (ends.item(0), ends.item(1)))

    @classmethod
    def spike(cls, density_bound: float, epsilon: float) -> Market:
        """The hard instance of Theorems 3 and 5. Its mean is 1/2 + ε/196."""
        bound, tilt = (
            real_number("density_bound", density_bound, 2, 1e8),
            real_number("epsilon", epsilon, -1, 1),
        )
        reach = 1 / (14 * bound)
        edges = [0, 1 / 7, 3 / 14, 2 / 7, 3 / 7, 0.5 - reach, 0.5 + reach, 4 / 7, 1]
        market = cls.piecewise(edges, [1, 1 - tilt, 1 + tilt, 1, 0, bound, 0, 1])
        return market._named("spike", density_bound=bound, epsilon=tilt)

    @classmethod
    def four_atoms(cls, epsilon: float) -> Market:
        """The hard instance of Theorem 8. The sign of ε decides whether 1/3 or 2/3 is best."""
        tilt = real_number("epsilon", epsilon, -0.25, 0.25)
        market = cls.discrete([0, 1 / 3, 2 / 3, 1], [0.25, 0.25 + tilt, 0.25 - tilt, 0.25])
        return market._named("four_atoms", epsilon=tilt)

    @classmethod
    def needle(cls, x: float) -> Market:
        """The hard instance of Theorem 9: equal atoms at 0, x and 1."""
        x = real_number("x", x, 0, 1)
        return cls.discrete([0, x, 1], [1 / 3] * 3)._named("needle", x=x)

    @classmethod
    def _from_atoms(cls, ordered: Floats, weights: Floats, value_range: tuple[float, float]) -> Market:
        points = np.concatenate([[0], ordered, [1]], dtype=np.float32)
        is_new = np.append(True, points[1:] != points[:-1])
        knots = points[is_new].astype(np.float64)
        atoms = np.bincount(np.cumsum(is_new)[1:-1] - 1, weights, len(knots)).astype(np.float64)
        return cls(layout.tabulate(knots, atoms, np.zeros(len(knots) - 1)), value_range)

    def _named(self, kind: str, **arguments: float) -> Market:
        self.kind, self._arguments = kind, arguments
        return self

    @property
    def mean(self) -> float:
        return float(layout.summary_of(self._table)["mean"])

    @property
    def optimal_price(self) -> float:
        return float(layout.summary_of(self._table)["optimal_price"])

    @property
    def optimal_gain(self) -> float:
        return float(layout.summary_of(self._table)["optimal_gain"])

    @property
    def knots(self) -> Floats:
        return layout.unpack(self._table)[0].copy()

    @property
    def atoms(self) -> Floats:
        """The probability of each knot."""
        rows = layout.unpack(self._table)[1]
        return np.array(rows["up_to"] - rows["below"])

    @property
    def densities(self) -> Floats:
        """The density between each knot and the next."""
        return np.array(layout.unpack(self._table)[1]["density"][:-1])

    @overload
    def expected_gain(self, prices: float) -> float: ...
    @overload
    def expected_gain(self, prices: Sequence[float] | np.ndarray[Any, Any]) -> Floats: ...
    def expected_gain(self, prices: ArrayLike) -> float | Floats:
        """ρ(ν) at each price. As in the envs, a price is clipped to [0, 1] and rounded to float32."""
        return self._at_prices(layout.prices_to_gains, prices)

    @overload
    def cdf(self, prices: float) -> float: ...
    @overload
    def cdf(self, prices: Sequence[float] | np.ndarray[Any, Any]) -> Floats: ...
    def cdf(self, prices: ArrayLike) -> float | Floats:
        """P[V ≤ p] at each price. A price is rounded to float32, so an atom counts at its own price."""
        return self._at_prices(layout.prices_to_cdf, prices)

    def _at_prices(self, kernel: Callable[[Floats, Floats], None], prices: ArrayLike) -> float | Floats:
        values = real_array("prices", prices)
        if not np.isfinite(values).all():
            raise InputError("prices must be finite")
        kernel(self._table, values.reshape(-1))
        return values if values.ndim else values.item()

    def sample(self, rng: np.random.Generator, size: int | tuple[int, ...]) -> Floats:
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"rng must be a numpy.random.Generator, not {rng!r}")
        lengths = size if isinstance(size, tuple | list) else [size]
        valuations = np.asarray(rng.random([whole_number("size", length, 0) for length in lengths]))
        layout.uniforms_to_valuations(self._table, valuations.reshape(-1))
        return valuations

    @property  # type: ignore[no-redef]
    def parameters(self) -> dict[str, Any]:  # type: ignore[override]
        if self._arguments is not None:
            return dict(self._arguments)
        return {
            "knots": self.knots.tolist(),
            "atoms": self.atoms.tolist(),
            "masses": (self.densities * np.diff(self.knots)).tolist(),
            "value_range": list(self._value_range),
            "unbounded": math.isinf(self.density_bound),
        }

    def __repr__(self) -> str:
        if self._arguments is None:
            return f"<Market with mean {self.mean:.4g} and {len(self.knots)} knots>"
        return f"Market.{self.kind}({', '.join(f'{value:g}' for value in self._arguments.values())})"


def _blurred_by_float32(ordered: Floats) -> bool:
    """Whether different points merge, while all or the middle half of them span few float32 steps."""
    quarter = len(ordered) // 4
    for part in (ordered, ordered[quarter : len(ordered) - quarter]):
        if part[-1] - part[0] < 10_000 * np.spacing(np.float32(part[-1])):
            differ = np.diff(part) > 1e-14 * part[-1]  # 0.1 + 0.2 and 0.3 do not.
            if (differ & (np.diff(part.astype(np.float32)) == 0)).any():
                return True
    return False


def _widths(name: str, knots: Floats) -> Floats:
    widths = knots[1:] - knots[:-1]
    if widths[widths.argmin()] <= layout.NARROWEST_CELL:
        raise InputError(f"{name} must be strictly increasing")
    return widths
