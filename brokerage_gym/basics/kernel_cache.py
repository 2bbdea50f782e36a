"""Compiled kernels on disk, one file each. A file that cannot be read or written costs only a compilation.

Numba's own cache misses a change in a file that a kernel calls, never recovers from a damaged file, and
falls back to writing into the install.
"""

import contextlib
import hashlib
import pickle
import sys
import zlib
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize

from brokerage_gym.basics.files import PACKAGE_DIGEST, replacing


def cache_folder() -> Path:
    return Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("brokerage-gym"), PACKAGE_DIGEST)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, names: list[str]) -> None:
        self._names = names  # the kernel's, and those of the functions that it closes over

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            # zlib's checksum keeps damaged machine code from being run.
            payload = pickle.loads(zlib.decompress(self._path(signature, context.codegen()).read_bytes()))
        except (OSError, zlib.error):
            return None
        return compiler.CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError), replacing(self._path(signature, result.codegen)) as draft:
            draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))

    def _path(self, signature: Any, codegen: Any) -> Path:
        build = signature, codegen.magic_tuple(), numba.__version__, numba.config.BOUNDSCHECK, sys.version
        digest = hashlib.sha256(str((self._names, build)).encode()).hexdigest()[:16]
        return cache_folder() / f"{self._names[0]}-{digest}"
