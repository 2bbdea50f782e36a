"""Running an agent file apart from all other code of the user's, as if it were a script of its own."""

import contextlib
import functools
import hashlib
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.basics.randomness import PROCESS_LOCK

# Never the user's own code, even where they are installed from a checkout.
FRAMEWORKS = (
    "brokerage_gym",
    "gymnasium",
    "numba",
    "numpy",
    "scipy",
    "stable_baselines3",
    "sb3_contrib",
    "torch",
)


def is_users(module: object) -> bool:
    """Whether this is Python source that is part of neither Python nor an installed library."""
    facts = vars(module) if isinstance(module, ModuleType) else {}
    return _is_users_path(
        facts.get("__name__"), facts.get("__file__") or next(iter(facts.get("__path__", [])), "")
    )


def users_modules() -> dict[str, ModuleType]:
    return {
        name: module for name, module in sys.modules.copy().items() if is_users(module) and name[:2] != "__"
    }


@functools.cache
def _is_users_path(name: str, path: str) -> bool:
    is_source = bool(path) and Path(path).suffix in (".py", "") and name.partition(".")[0] not in FRAMEWORKS
    return is_source and not any(map(_holds_libraries, Path(path).parents))


@functools.cache
def _holds_libraries(folder: Path) -> bool:
    return (
        folder == Path(hashlib.__file__).parent
        or folder.name == "dist-packages"
        or any(folder.glob("*.dist-info"))
    )


class OwnImports:
    """An agent's modules and the folders that it imports from. Python sees them only while `active`."""

    def __init__(self, *folders: str) -> None:
        self.modules: dict[str, Any] = {}
        self.folders = list(folders)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        with PROCESS_LOCK:
            hidden = {name: sys.modules.pop(name) for name in users_modules()}
            path, writes_no_bytecode = sys.path.copy(), sys.dont_write_bytecode
            # Python takes bytecode for current if its source has the same size and second.
            sys.path[:0], sys.dont_write_bytecode = self.folders, True
            sys.modules.update(self.modules)
            try:
                yield
            finally:
                self.modules = {name: sys.modules.pop(name) for name in {**self.modules, **users_modules()}}
                self.folders += [folder for folder in sys.path if folder not in (*path, *self.folders)]
                sys.path[:], sys.dont_write_bytecode = path, writes_no_bytecode
                sys.modules.update(hidden)

    def run(self, path: Path, name: str) -> Any:
        """The object `name` of the file `path`. This must be active."""
        if not path.is_file():
            raise InputError(f"there is no agent file {path}")
        module = ModuleType(f"agent_file_{path.stem}")
        self.modules[module.__name__] = sys.modules[module.__name__] = module
        module.__file__ = str(path.resolve())
        importlib.invalidate_caches()
        try:
            exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
        own = [key for key, value in vars(module).items() if callable(value) or hasattr(value, "predict")]
        return getattr(module, one_of(f"agent in {path}:", name, own))

    def digest(self) -> str:
        files = sorted(filter(None, (vars(module).get("__file__") for module in self.modules.values())))
        return hashlib.sha256(
            b"".join(Path(file).read_bytes() for file in files if Path(file).is_file())
        ).hexdigest()
