"""Noticing state that outlives a run, such as a list on an agent's class or in its module."""

import contextlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from brokerage_gym.basics.randomness import is_generator
from brokerage_gym.loading.freezing import pickled
from brokerage_gym.loading.imports import FRAMEWORKS

_PLAIN_DATA = (int, float, list, dict, set, np.ndarray)
Setter = Callable[[Any], None] | None


class SharedState:
    """A snapshot of each variable of an unplayed agent, its classes and their methods."""

    def __init__(self, agent: Any) -> None:
        self._agent, self._before = agent, {name: _snapshot(value) for name, value, _ in _variables(agent)}

    def changed(self) -> list[str]:
        now = {name: _snapshot(value) for name, value, _ in _variables(self._agent)}
        return [name for name in now if now[name] != self._before.get(name)]

    def roll_back(self) -> None:
        """What the runs left could make a second try look harmless."""
        changed = self.changed()
        for name, value, put in list(_variables(self._agent)):
            if put and name in changed and isinstance(value, _PLAIN_DATA) and self._before.get(name):
                put(pickle.loads(self._before[name]))


def _variables(agent: Any) -> Iterator[tuple[str, Any, Setter]]:
    yield from ((name, value, None) for name, value in vars(agent).items())
    for kind in type(agent).__mro__:
        for name, value in vars(kind).items() if kind.__module__.partition(".")[0] not in FRAMEWORKS else ():
            if inspect.isfunction(function := getattr(value, "__func__", value)):
                module = function.__globals__
                for used in sorted(module.keys() & function.__code__.co_names):
                    if not callable(module[used]):
                        yield used, module[used], partial(module.__setitem__, used)
                yield f"what {name}() uses", function, None
            elif not name.startswith("__"):
                yield f"{kind.__name__}.{name}", value, partial(setattr, kind, name)


def _snapshot(value: Any) -> bytes:
    """Runs that draw from one generator are still independent, so its state is left out."""
    generators = np.random.Generator, np.random.RandomState
    with contextlib.suppress(Exception):
        return pickled(value, ignores=lambda part: isinstance(part, generators) or is_generator(part))
    return b""
