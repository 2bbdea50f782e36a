"""When a saved cell may be reused: only if the stamp of what made it is unchanged."""

import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import joblib

from brokerage_gym.agents.policies import PolicyOptions
from brokerage_gym.agents.specs import files_of, is_built_in
from brokerage_gym.basics.version import __version__


def stamp(spec: Any, options: PolicyOptions, attempt: int) -> str:
    """A user's agent can change in ways that no hash shows, so its cells last only for one attempt."""
    own = [] if is_built_in(spec) else [str(attempt), _agent_digest(spec)]
    return " ".join([_package_digest(), repr(options), *own])


def _agent_digest(spec: Any) -> str:
    if isinstance(spec, list | tuple):
        return " ".join(map(_agent_digest, spec))
    if isinstance(spec, str | os.PathLike):
        files = files_of(spec)
        sources = [module for file in files if file.suffix == ".py" for module in _imported_beside(file)]
        return f"{os.fspath(spec)} {_files_digest([*files, *sources])}"
    try:
        code = spec if hasattr(spec, "__name__") else type(spec)
        sources = _imported_beside(Path(inspect.getfile(code)))
        return str(joblib.hash((spec, inspect.getsource(code), _files_digest(sources))))
    except Exception:  # Pickling can raise anything. What cannot be recognised again is never reused.
        return os.urandom(8).hex()


def _imported_beside(file: Path) -> list[Path]:
    """The source of the user's own modules that are loaded from the file's folder or below."""
    folder = file.resolve().parent
    names = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    paths = {Path(name) for name in names if isinstance(name, str) and name.startswith(str(folder))}
    installed = {"site-packages", "brokerage_gym"}
    return sorted(path for path in paths if path.is_file() and not installed & set(path.parts))


def _files_digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


@functools.cache
def _package_digest() -> str:
    package = Path(__file__).parents[1]
    return f"{__version__}+{_files_digest(sorted([*package.rglob('*.py'), *package.rglob('*.npz')]))}"
