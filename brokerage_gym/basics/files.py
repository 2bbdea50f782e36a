"""Writing files so that neither a crash nor a second process can leave half of one."""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from brokerage_gym.basics.checks import InputError

DRAFT_PREFIX, LOCK = ".draft-", ".lock"

_SOURCES = sorted(path for path in Path(__file__).parents[1].rglob("*.*") if path.suffix in (".py", ".npz"))
PACKAGE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]
"""Changes with any of the package's source or weights."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("ab") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())


@contextlib.contextmanager
def claiming(folder: Path, marker: str, kind: str) -> Iterator[None]:
    """Hold `folder` against other processes. It must be empty, or a `kind` with the file `marker`."""
    import filelock

    if folder.is_file():
        raise InputError(f"{folder} is a file, not a {kind}")
    held = [
        entry.name for entry in folder.glob("*") if not entry.name.startswith((DRAFT_PREFIX, LOCK, ".DS_"))
    ]
    if held and marker not in held:
        raise InputError(
            f"{folder} is not empty and is not a {kind}: it holds {held[0]}. Choose another --out"
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"another command is writing to {folder}. Wait for it, or choose another --out"
        ) from None
    with lock:
        for draft in list(folder.rglob(f"{DRAFT_PREFIX}*")):  # A killed process leaves these.
            draft.unlink()
        yield
