"""Seeding the generators that users' code may draw from, so that runs are independent and repeatable."""

import contextlib
import gc
import random
import sys
import threading
from collections.abc import Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

PROCESS_LOCK = threading.RLock()
"""Held while users' code has the process's generators and imports to itself. Dask workers have threads."""
_DEAD_ENDS = (float, int, str, type, FunctionType, ModuleType, FrameType)


def parts_of(root: Any) -> list[Any]:
    """`root` and the objects that it holds, however deep, short of classes, functions and modules."""
    parts, seen = [root], {id(root)}
    for part in parts:
        found = {id(held): held for held in gc.get_referents(part) if not isinstance(held, _DEAD_ENDS)}
        parts += [held for key, held in found.items() if key not in seen]
        seen.update(found)
    return parts


def reseed_generators(root: Any, seed: int) -> None:
    """Give each random generator that `root` holds a stream of its own, which `seed` decides."""
    torch_generator = getattr(sys.modules.get("torch"), "Generator", random.Random)
    kinds = np.random.BitGenerator, random.Random, torch_generator
    generators: list[Any] = [part for part in parts_of(root) if isinstance(part, kinds)]
    for place, generator in enumerate(generators):
        own_seed = int(np.random.SeedSequence([seed, place]).generate_state(1, np.uint64)[0])
        if isinstance(generator, np.random.BitGenerator):
            generator.state = type(generator)(own_seed).state
        else:
            getattr(generator, "manual_seed", generator.seed)(own_seed)


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators of `random`, NumPy and torch, and then leave them as they were."""
    with PROCESS_LOCK, contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.enter_context(torch.random.fork_rng())
            torch.manual_seed(seed)
        yield
