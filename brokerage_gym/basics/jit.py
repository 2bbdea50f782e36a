"""How the package uses Numba. Kernels never allocate: callers pass every array in."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, passing or slicing an array costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


@functools.cache
def _cache_folder() -> str:
    """One folder for each state of the kernels' source.

    Numba notices a change to a kernel's own file, but not to the files of the kernels that it calls.
    """
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"basics.jit" in source:
            digest.update(source)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("brokerage-gym")
    return str(Path(root, digest.hexdigest()[:16]))


def compiled(function: Function) -> Function:
    """A kernel that Python calls. It is compiled at first use and cached on disk."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def subroutine(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A short subroutine of a hot loop."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def vectorised(function: Function) -> Function:
    """A subroutine whose sums may be reordered, so that they use SIMD instructions."""
    return cast(Function, register_jitable(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def specialised(kernel: Function, *example: object) -> Function:
    """`kernel` for arguments typed exactly as `example`. It skips Numba's dispatch and with it all checks."""
    return cast(Function, cast(Any, kernel).compile(tuple(numba.typeof(value) for value in example)))
