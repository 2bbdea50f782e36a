"""Pickling with the user's code inside, so that a worker plays it and no look-alike from its disk."""

import contextlib
import functools
import inspect
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from brokerage_gym.basics.randomness import PROCESS_LOCK
from brokerage_gym.loading.imports import is_users, users_modules


def freeze(value: Any) -> bytes | None:
    """None if `value` holds something that cannot leave this process, such as a lock or an open file."""
    with _users_code_by_value():
        return _pickled(value)


def shared_state(agent: Any) -> dict[str, int]:
    """A checksum of each variable of `agent`, its classes and their methods, with all that it leads to."""
    variables = dict(vars(agent))
    for kind in filter(_is_users_own, type(agent).__mro__):
        for name, value in vars(kind).items():
            if inspect.isfunction(function := getattr(value, "__func__", value)):
                used = function.__globals__.keys() & function.__code__.co_names
                variables |= {key: function.__globals__[key] for key in sorted(used - {kind.__name__})}
                variables[f"what {name}() uses"] = function
            elif not name.startswith("__"):
                variables[f"{kind.__name__}.{name}"] = value
    with _users_code_by_value():
        return {name: zlib.crc32(_pickled(value) or b"") for name, value in variables.items()}


def _pickled(value: Any) -> bytes | None:
    with io.BytesIO() as file, contextlib.suppress(Exception):  # Pickling can raise anything.
        _Freezer(file).dump(value)
        return file.getvalue()
    return None


@contextlib.contextmanager
def _users_code_by_value() -> Iterator[None]:
    with PROCESS_LOCK, contextlib.ExitStack() as undo:
        for name, module in users_modules().items():
            if name == module.__name__ and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _Freezer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if is_users(value):
            # cloudpickle would give the module's functions other globals than the module itself has.
            shared = self.globals_ref.setdefault(id(vars(value)), {})
            held = {name: part for name, part in vars(value).items() if name != "__builtins__"}
            return _Module, (shared,), {**held, "__loader__": None, "__spec__": None}
        if isinstance(value, functools._lru_cache_wrapper) and _is_users_own(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if isinstance(reduced, tuple) and reduced[0] is cloudpickle.cloudpickle._make_skeleton_class:
            # Without its tracking ID, a thawed class is new and does not overwrite the one that it came from.
            return reduced[0], (*reduced[1][:4], None, *reduced[1][5:]), *reduced[2:]
        return reduced


def _is_users_own(value: Any) -> bool:
    """For a class or a function. An agent file's module is not in `sys.modules`."""
    return (
        value.__module__ == "__main__"
        or value.__module__ not in sys.modules
        or is_users(sys.modules[value.__module__])
    )


class _Module:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Any:
    return functools.lru_cache(**settings)(function)
