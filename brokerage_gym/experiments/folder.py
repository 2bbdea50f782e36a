"""Result folders. `run.json` says what a folder holds; `cells/` keeps each finished `Result`."""

import contextlib
import hashlib
import importlib.metadata
import json
import os
import platform
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from brokerage_gym.agents.catalogue import AGENT_NAMES
from brokerage_gym.basics.checks import InputError
from brokerage_gym.basics.files import LOCK, PACKAGE_DIGEST, claiming, replacing, write_text
from brokerage_gym.basics.version import __version__
from brokerage_gym.evaluation.result import Result
from brokerage_gym.experiments.workers import Cell
from brokerage_gym.loading.policies import Options

FOLDER_FORMAT = 2
"""Format 1 lacks a result's `algorithm`, `markets_digest` and `is_stationary`."""
_MANIFEST, _CELLS = "run.json", "cells"
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile)


@contextlib.contextmanager
def open_folder(
    out: str | os.PathLike[str],
    command: str,
    settings: dict[str, Any],
    agents: list[str],
    options: Options,
) -> Iterator["ResultFolder"]:
    """Hold a folder for one experiment. One that holds anything else is refused, and left as it was."""
    path, libraries = Path(out), ("gymnasium", "numpy", "numba", "scipy")
    manifest = {"format": FOLDER_FORMAT, "command": command, "settings": json.loads(json.dumps(settings))}
    _previous_manifest(path, manifest)  # A refusal must not leave even a lock behind.
    manifest |= {"agents": agents, "options": json.loads(json.dumps(vars(options), default=repr))}
    manifest["versions"] = {"brokerage-gym": __version__, "python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in libraries
    }
    with claiming(path, _MANIFEST, "result folder"):
        yield ResultFolder(path, manifest, _previous_manifest(path, manifest))
    if not (path / _MANIFEST).exists():
        with contextlib.suppress(OSError):
            (path / LOCK).unlink(missing_ok=True)
            path.rmdir()


class ResultFolder:
    def __init__(self, path: Path, manifest: dict[str, Any], previous: dict[str, Any] | None) -> None:
        self.path, self._previous = path, previous
        # An attempt lasts until it finishes, however often it is interrupted.
        attempt = 1 if previous is None else previous["attempt"] + previous["finished"]
        self.manifest = {**manifest, "attempt": attempt, "finished": False}
        self.left_out: list[str] = [
            name for name in (previous or manifest)["agents"] if name not in manifest["agents"]
        ]
        self._write_manifest(self.manifest)

    def withdraw(self) -> None:
        """End an attempt that saved nothing, and leave the folder as it was."""
        if self._previous is not None:
            self._write_manifest(self._previous)
        elif not (self.path / _CELLS).exists():
            (self.path / _MANIFEST).unlink()

    def finish(self) -> None:
        self._write_manifest({**self.manifest, "finished": True})

    def save_cell(self, cell: Cell, result: Result, stale: list[Cell]) -> None:
        arrays: dict[str, Any] = {
            name: value for name, value in vars(result).items() if isinstance(value, np.ndarray)
        }
        facts = json.dumps({name: value for name, value in vars(result).items() if name not in arrays})
        with replacing(self._cell_path(cell)) as draft, draft.open("wb") as file:
            np.savez(file, stamp=self._stamp(cell), facts=facts, **arrays)
            for other in stale:
                self._cell_path(other).unlink(missing_ok=True)

    def load_cell(self, cell: Cell) -> Result | None:
        """The saved result, unless something is known to have changed since."""
        stamp, result = _read_cell(path) if (path := self._cell_path(cell)).exists() else (None, None)
        return result if stamp == self._stamp(cell) else None

    def _stamp(self, cell: Cell) -> str:
        attempt = "" if cell.entrant.built_in else self.manifest["attempt"]
        return f"{PACKAGE_DIGEST} {cell.entrant.stamp} {attempt}"

    def _cell_path(self, cell: Cell) -> Path:
        identity = repr((cell.entrant.label, cell.entrant.feedback, cell.trial.label, cell.trial.horizon))
        return self.path / _CELLS / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.npz"

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        write_text(self.path / _MANIFEST, json.dumps(manifest, indent=2))


def _previous_manifest(folder: Path, ours: dict[str, Any]) -> dict[str, Any] | None:
    if not (folder / _MANIFEST).exists():
        return None
    previous = _read_manifest(folder)
    theirs = {"command": previous["command"], **previous["settings"]}
    for name, value in {"command": ours["command"], **ours["settings"]}.items():
        if theirs.get(name) != value and not _may_change(name, value, previous):
            raise InputError(
                f"{folder} holds results with {name} {theirs.get(name)!r}, not {value!r}. "
                "Choose another --out, or delete that folder"
            )
    return previous


def _may_change(setting: str, value: Any, previous: dict[str, Any]) -> bool:
    if setting == "market_digest" and previous["format"] == 1:
        # The tables of Beta markets were rounded differently then. The name tells them apart.
        return bool(re.search(r'^beta:|"beta"', previous["settings"]["market"]))
    return setting == "track" and set(previous["settings"].get(setting, ())) <= set(value)


def settings_of(path: str | os.PathLike[str] | None) -> dict[str, Any]:
    """Those of the experiment that a folder holds, if it holds one."""
    return (
        _read_manifest(Path(path))["settings"] if path is not None and Path(path, _MANIFEST).is_file() else {}
    )


def load_results(path: str | os.PathLike[str]) -> list[Result]:
    """Every result that `compare` or `benchmark` has saved in a folder, with its curves."""
    _read_manifest(Path(path))
    results = [_read_cell(cell)[1] for cell in Path(path, _CELLS).glob("[!.]*.npz")]
    return sorted(results, key=lambda result: (result.feedback, result.agent, result.market, result.horizon))


def _read_manifest(folder: Path) -> dict[str, Any]:
    expected = {"command": str, "settings": dict, "agents": list, "attempt": int, "finished": bool}
    try:
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        is_readable = manifest["format"] in range(1, FOLDER_FORMAT + 1)
        if is_readable and not all(isinstance(manifest[name], kind) for name, kind in expected.items()):
            raise ValueError("a field has the wrong type")
    except _DAMAGE as error:
        raise InputError(f"{folder / _MANIFEST} is damaged or is not a result manifest: {error!r}") from None
    if not is_readable:
        raise InputError(
            f"{folder} has format {manifest['format']}, and this version reads up to {FOLDER_FORMAT}. "
            "Upgrade brokerage-gym"
        )
    return manifest


def _read_cell(path: Path) -> tuple[str, Result]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            arrays = dict(saved)
        stamp, facts = str(arrays.pop("stamp")), json.loads(str(arrays.pop("facts")))
        facts.setdefault("algorithm", facts["agent"] if facts["agent"] in AGENT_NAMES else "")
        return stamp, Result(**{**facts, "needs": tuple(facts["needs"]), **arrays})
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}). Delete it to have that cell run again"
        ) from None
