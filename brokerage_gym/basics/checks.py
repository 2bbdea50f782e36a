"""Argument checks, and the limits past which input is refused."""

import difflib
import importlib.util
import inspect
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from brokerage_gym.basics.arrays import Floats

MAX_HORIZON = 10**9
MAX_ENVS = 2**18
MAX_RUNS = 10**6
MAX_MARKET_SIZE = 10**7
MAX_FEATURES = 1000
MAX_CONTEXT_ENTRIES = 2 * 10**8
MAX_FILE_BYTES = 2**28
MAX_SPEC_DEPTH = 16
MAX_AGENT_BYTES = 2**33
SUM_TOLERANCE = 1e-6

Made = TypeVar("Made")


class InputError(ValueError):
    """An argument, file or agent that cannot be used. The message names the cause."""


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be an integer, not {reprlib.repr(value)}")
    if not low <= int(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"between {low} and {high:,}"
        raise InputError(f"{name} must be {allowed}, not {value}")
    return int(value)


def real_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {reprlib.repr(value)}")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must lie in [{low:g}, {high:g}], not {value}")
    return float(value)


def optional_flag(name: str, value: bool | None) -> bool | None:
    if value not in (None, True, False):
        raise InputError(f"{name} must be True, False or None, not {value!r}")
    return value


def real_array(name: str, values: object) -> Floats:
    """`values` as a new float64 array of any shape. Text, ragged lists and masked values are refused."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(f"{name} must have no masked values. Fill or remove them")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and all(isinstance(item, numbers.Number) for item in array.flat):
            return array.astype(np.float64, order="C")
        return array.astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numeric, not {reprlib.repr(values)}") from None


def real_vector(name: str, values: object, low: float = -math.inf, high: float = math.inf) -> Floats:
    """`values` as a non-empty vector of finite numbers in [low, high]."""
    if isinstance(values, (np.ndarray, range, list)):
        size = values.size if isinstance(values, np.ndarray) else len(values)
        if size > MAX_MARKET_SIZE:
            raise InputError(f"{name} has {size:,} entries; the limit is {MAX_MARKET_SIZE:,}")
    vector = real_array(name, values)
    if vector.ndim != 1 or vector.size == 0:
        raise InputError(f"{name} must be a flat, non-empty list of numbers, not of shape {vector.shape}")
    # These find a NaN too, and on a short vector take a fraction of the time of min() and max().
    least, most = vector.item(vector.argmin()), vector.item(vector.argmax())
    if not (low <= least > -math.inf and high >= most < math.inf):
        index = int(np.argmin(np.isfinite(vector) & (vector >= low) & (vector <= high)))
        real_number(f"{name}[{index}]", vector.item(index), low, high)
    return vector


def probabilities(name: str, values: object, of: str, count: int) -> Floats:
    shares = real_vector(name, values, 0)
    if len(shares) != count:
        raise InputError(f"there are {count} {of} but {len(shares)} {name}")
    if abs(shares.sum() - 1) > SUM_TOLERANCE:
        raise InputError(f"{name} must sum to 1, not {shares.sum():.9g}")
    return shares


def one_of(name: str, value: object, options: Iterable[str]) -> str:
    """`value` if it is an option, else an error that suggests the nearest."""
    choices = list(options)
    if isinstance(value, str) and value in choices:
        return value
    nearest = difflib.get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"unknown {name} {reprlib.repr(value)}.{hint} Choose from: {', '.join(choices)}")


def call_checked(name: str, function: Callable[..., Made], /, *arguments: Any, **keywords: Any) -> Made:
    """Call `function`, with a clear error if the arguments do not fit."""
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{name} takes ({', '.join(signature.parameters)}): {error}") from None
    return function(*arguments, **keywords)


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the command."""


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(
            f'{module} is not installed. In the brokerage-gym checkout, run: pip install ".[{extra}]"'
        )
