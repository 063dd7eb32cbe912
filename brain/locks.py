"""Locks on a brain's files, which the system frees when their process ends, however it ends."""

import sqlite3
from contextlib import closing
from pathlib import Path

from protocols.errors import ToddleError

RESTORING = ".restoring"
"""While a brain's folder has this in it, workers let go of their files, and none may open them."""

_PATIENCE_S = 0.25  # Outlasts an `is_claimed`.


class InUse(ToddleError):
    """Another process holds the lock."""


class BeingRestored(ToddleError):
    """The brain's files are being replaced."""


def claim(path: Path, patience_s: float = _PATIENCE_S) -> sqlite3.Connection:
    """Hold the lock until the result is closed. SQLite's own locks work alike on every system."""
    path.touch(0o600)
    lock = sqlite3.connect(path, timeout=patience_s, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise in_use(path.parent) from None
        raise
    return lock


def is_claimed(path: Path) -> bool:
    """Changes nothing on the disk."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=0)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def in_use(folder: Path) -> InUse:
    return InUse(f"another process is already teaching the brain in {folder}")


def check_not_restoring(folder: Path) -> None:
    if (folder / RESTORING).exists():
        raise BeingRestored(
            f"the brain in {folder} is being restored. "
            "If that was cut short, run `toddle concepts restore` again"
        )
