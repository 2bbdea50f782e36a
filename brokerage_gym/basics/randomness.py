"""Seeding the generators that users' code may draw from, so that runs are independent and repeatable."""

import contextlib
import gc
import random
import sys
import threading
from collections.abc import Container, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

PROCESS_LOCK = threading.RLock()
"""Held while users' code has the process's generators and imports to itself."""
_DEAD_ENDS = (float, int, str, type, FunctionType, ModuleType, FrameType)


def parts_of(root: Any, shared: Container[int] = ()) -> dict[int, Any]:
    """`root` and what it holds, by ID, short of classes, functions, modules and the `shared` objects."""
    parts, waiting = {}, [root]
    for part in waiting:
        if id(part) not in parts and id(part) not in shared:
            parts[id(part)] = part
            waiting += [held for held in gc.get_referents(part) if not isinstance(held, _DEAD_ENDS)]
    return parts


def is_generator(value: Any) -> bool:
    torch_generator = getattr(sys.modules.get("torch"), "Generator", random.Random)
    return isinstance(value, (np.random.BitGenerator, random.Random, torch_generator))


def reseed_generators(root: Any, seed: int, shared: Container[int] = ()) -> None:
    """Give each random generator of `root`'s own a stream that `seed` decides."""
    for place, generator in enumerate(filter(is_generator, parts_of(root, shared).values())):
        own_seed = int(np.random.SeedSequence([seed, place]).generate_state(1, np.uint64)[0])
        getattr(generator, "manual_seed", generator.__init__)(own_seed)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators of `random`, NumPy and torch, and then leave them as they were."""
    with PROCESS_LOCK, contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.enter_context(torch.random.fork_rng())
            torch.manual_seed(seed)  # This reaches a GPU's generator too.
        seed_globals(seed)
        yield
