"""Pickling with the user's code inside, so that a worker plays it and no look-alike from its disk."""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle

from brokerage_gym.basics.randomness import PROCESS_LOCK
from brokerage_gym.loading.imports import is_users


def freeze(value: Any) -> bytes | None:
    """None if `value` holds something that cannot leave this process, such as a lock or an open file."""
    with contextlib.suppress(Exception):  # Pickling can raise anything.
        pickle.loads(frozen := pickled(value))
        return frozen
    return None


def pickled(value: Any, ignores: Callable[[Any], bool] = lambda value: False) -> bytes:
    with PROCESS_LOCK, contextlib.ExitStack() as undo:
        _Freezer(file := io.BytesIO(), undo, ignores).dump(value)
        return file.getvalue()


class _Freezer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, undo: contextlib.ExitStack, ignores: Callable[[Any], bool]) -> None:
        super().__init__(file)
        self._undo, self._ignores = undo, ignores

    def reducer_override(self, value: Any) -> Any:
        if self._ignores(value):
            return tuple, ()
        home = sys.modules.get(value.__module__) if isinstance(value, type | FunctionType) else None
        if home and is_users(home) and home.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(home)
            self._undo.callback(cloudpickle.unregister_pickle_by_value, home)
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
