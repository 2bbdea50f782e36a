"""The ways to say which market is meant."""

import inspect
import json
import reprlib
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, TypeAlias

from brokerage_gym.basics.checks import MAX_FILE_BYTES, MAX_SPEC_DEPTH, InputError, call_checked, one_of
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.priors import PRIORS, NamedPrior, Prior
from brokerage_gym.markets.schedule import Schedule

Source: TypeAlias = Market | Schedule | Prior
MarketLike: TypeAlias = Source | str | Mapping[str, Any]

_SHORT_KINDS = ("uniform", "beta", "spike", "four_atoms", "needle")
_KINDS = (*_SHORT_KINDS, "discrete", "piecewise", "mixture", "from_samples", "from_csv", "from_knots")
_SCHEDULE_KINDS = ("sequence", "path")


def resolve_market(spec: MarketLike) -> Source:
    """What is meant by an object, a name, a short spec ("beta:2,5"), a dict or its JSON."""
    if isinstance(spec, str):
        return _from_text(spec.strip())
    if isinstance(spec, Mapping):
        return _from_dict(spec, depth=0)
    if isinstance(spec, Market | Schedule):
        return spec
    if callable(spec) and not isinstance(spec, type):
        try:
            inspect.signature(spec).bind(None)
        except (TypeError, ValueError):
            raise InputError(f"a prior takes one argument, a random generator, unlike {spec!r}") from None
        return spec
    hint = ". For a file, use Market.from_csv(path)" if isinstance(spec, PurePath) else ""
    raise InputError(
        f"market must be a Market, a Schedule, a prior, a name or a dict, not {reprlib.repr(spec)}{hint}"
    )


def market_label(spec: MarketLike) -> str:
    """A short name for tables."""
    if isinstance(spec, str):
        return spec
    source = resolve_market(spec)
    if isinstance(source, NamedPrior):
        return source.kind
    return getattr(source, "__name__", type(source).__name__) if callable(source) else repr(source)


def read_spec(path: str) -> Source:
    """From a file that holds the JSON of `to_dict()`."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError("the file is larger than the limit of 256 MiB")
        return _from_json(content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_json(content: str | bytes) -> Source:
    try:
        spec = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the market is not valid JSON: {error}") from None
    if not isinstance(spec, dict):
        raise InputError(f"the JSON of a market must be an object with a kind, not {reprlib.repr(spec)}")
    return _from_dict(spec, depth=0)


def _from_text(text: str) -> Source:
    if text.startswith("{"):
        return _from_json(text)
    if text.lower().endswith(".csv"):
        raise InputError(f"for a file, use Market.from_csv({text!r})")
    if text.lower().endswith(".json"):
        raise InputError(f"for a file, give its text: Path({text!r}).read_text()")
    name, has_numbers, numbers = text.partition(":")
    if not has_numbers:
        name = one_of("market", name, [*PRIORS, "uniform", "beta"])
        return NamedPrior(name) if name in PRIORS else _construct(name)
    kind = one_of("market kind", name.replace("-", "_"), _SHORT_KINDS)
    try:
        arguments = [float(number) for number in numbers.split(",")]
    except ValueError:
        raise InputError(f"the market {text!r} needs numbers after its colon, as in 'beta:2,5'") from None
    return _construct(kind, *arguments)


def _from_dict(spec: Mapping[str, Any], depth: int) -> Source:
    if depth > MAX_SPEC_DEPTH:
        raise InputError(f"market specs may be nested {MAX_SPEC_DEPTH} deep at most")
    parameters = spec.get("parameters", {})
    if "kind" not in spec or set(spec) - {"kind", "parameters"} or not isinstance(parameters, Mapping):
        raise InputError(
            f'a market dict looks like {{"kind": "beta", "parameters": {{"a": 2, "b": 5}}}}, '
            f"not {reprlib.repr(spec)}"
        )
    if isinstance(spec["kind"], str) and spec["kind"] in PRIORS and not parameters:
        return NamedPrior(spec["kind"])
    kind, parameters = one_of("market kind", spec["kind"], _KINDS + _SCHEDULE_KINDS), dict(parameters)

    def inner(part: Any) -> Source:
        return _from_dict(part, depth + 1) if isinstance(part, Mapping) else resolve_market(part)

    if isinstance(parameters.get("markets"), list | tuple):
        parameters["markets"] = list(map(inner, parameters["markets"]))
    if "noise" in parameters:
        parameters["noise"] = inner(parameters["noise"])
    return _construct(kind, **parameters)


def _construct(kind: str, /, *arguments: float, **parameters: Any) -> Source:
    constructor = getattr(Schedule if kind in _SCHEDULE_KINDS else Market, kind)
    made: Source = call_checked(f"the market {kind}", constructor, *arguments, **parameters)
    return made
