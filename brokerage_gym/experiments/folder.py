"""Result folders. `run.json` says what a folder holds; `cells/` keeps each finished `Result`."""

import dataclasses
import hashlib
import importlib.metadata
import json
import os
import platform
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from brokerage_gym.basics.checks import InputError
from brokerage_gym.basics.files import DRAFT_PREFIX, replacing
from brokerage_gym.basics.version import __version__
from brokerage_gym.experiments.result import Result

FOLDER_FORMAT = 1
_MANIFEST, _CELLS = "run.json", "cells"
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile)


class ResultFolder:
    """A folder for one experiment. One that holds anything else is refused, and left as it was."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        command: str,
        settings: dict[str, Any],
        agents: list[str],
        options: dict[str, Any],
    ) -> None:
        self.path = Path(path)
        self._is_new = not self.path.exists()
        self._previous = previous = self._previous_manifest()
        if previous is not None:
            ours = {"command": command, **json.loads(json.dumps(settings))}
            theirs = {"command": previous["command"], **previous["settings"]}
            for name, value in ours.items():
                if theirs.get(name) != value:
                    raise InputError(
                        f"{self.path} holds results with {name} {theirs.get(name)!r}, not {value!r}. "
                        "Choose another --out, or delete that folder"
                    )
        # An attempt lasts until it finishes, however often it is interrupted.
        self.attempt: int = 1 if previous is None else previous["attempt"] + previous["finished"]
        self.left_out: list[str] = [name for name in (previous or {}).get("agents", []) if name not in agents]
        libraries = ("gymnasium", "numpy", "numba", "scipy")
        self.manifest = {
            "format": FOLDER_FORMAT,
            "command": command,
            "settings": settings,
            "agents": agents,
            "options": options,
            "versions": {"brokerage-gym": __version__, "python": platform.python_version()}
            | {name: importlib.metadata.version(name) for name in libraries},
            "attempt": self.attempt,
            "finished": False,
        }
        self._write_manifest(self.manifest)

    def withdraw(self) -> None:
        """End an attempt that saved nothing, and leave the folder as it was."""
        if self._previous is not None:
            self._write_manifest(self._previous)
        else:
            (self.path / _MANIFEST).unlink()
            if self._is_new and not any(self.path.iterdir()):
                self.path.rmdir()

    def finish(self) -> None:
        self.manifest["finished"] = True
        self._write_manifest(self.manifest)
        for draft in list(self.path.rglob(f"{DRAFT_PREFIX}*")):  # A killed process leaves these.
            draft.unlink(missing_ok=True)

    def write_text(self, name: str, text: str) -> None:
        with replacing(self.path / name) as draft:
            draft.write_bytes(text.encode())

    def save_cell(self, identity: str, stamp: str, result: Result) -> None:
        fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
        arrays: dict[str, Any] = {
            name: value for name, value in fields.items() if isinstance(value, np.ndarray)
        }
        facts = json.dumps({name: value for name, value in fields.items() if name not in arrays})
        with replacing(self._cell_path(identity)) as draft, draft.open("wb") as file:
            np.savez(file, stamp=stamp, facts=facts, **arrays)

    def load_cell(self, identity: str, stamp: str) -> Result | None:
        """The saved result, if there is one and the code that made it has the same `stamp`."""
        path = self._cell_path(identity)
        if not path.exists():
            return None
        saved_stamp, result = _read_cell(path)
        return result if saved_stamp == stamp else None

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        self.write_text(_MANIFEST, json.dumps(manifest, indent=2))

    def _cell_path(self, identity: str) -> Path:
        return self.path / _CELLS / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.npz"

    def _previous_manifest(self) -> dict[str, Any] | None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder for results")
        if (self.path / _MANIFEST).exists():
            return _read_manifest(self.path)
        held = [
            entry.name
            for entry in self.path.glob("*")
            if not entry.name.startswith((DRAFT_PREFIX, ".DS_Store"))
        ]
        if held:
            raise InputError(
                f"{self.path} is not empty and is not a result folder: it holds {held[0]}. "
                "Choose another --out"
            )
        return None


def load_results(path: str | os.PathLike[str]) -> list[Result]:
    """Every result that `compare` or `benchmark` has saved in a folder, with its curves."""
    _read_manifest(Path(path))
    results = [_read_cell(cell)[1] for cell in Path(path, _CELLS).glob("[!.]*.npz")]
    return sorted(results, key=lambda result: (result.feedback, result.agent, result.market, result.horizon))


def _read_manifest(folder: Path) -> dict[str, Any]:
    expected = {"command": str, "settings": dict, "agents": list, "attempt": int, "finished": bool}
    try:
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        is_readable = manifest["format"] == FOLDER_FORMAT
        if is_readable and not all(isinstance(manifest[name], kind) for name, kind in expected.items()):
            raise ValueError("a field has the wrong type")
    except _DAMAGE as error:
        raise InputError(f"{folder / _MANIFEST} is damaged or is not a result manifest: {error!r}") from None
    if not is_readable:
        raise InputError(
            f"{folder} has format {manifest['format']}, and this version reads {FOLDER_FORMAT}. "
            "Upgrade brokerage-gym"
        )
    return manifest


def _read_cell(path: Path) -> tuple[str, Result]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            arrays = dict(saved)
        stamp, facts = str(arrays.pop("stamp")), json.loads(str(arrays.pop("facts")))
        return stamp, Result(**{**facts, "needs": tuple(facts["needs"]), **arrays})
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}). Delete it to have that cell run again"
        ) from None
