"""One worker's SQLite file: typed records, each filed under a kind and a number."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from protocols.errors import ToddleError

FORMAT = 1

Record = TypeVar("Record")
_PackedArrays = dict[str, tuple[str, tuple[int, ...], bytes]]
_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, id INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (kind, id)
)"""


class Store:
    """Records are msgpack. A store that is not writable ignores writes and leaves the disk as it is."""

    def __init__(self, path: Path, *, writable: bool) -> None:
        self.path, self.writable = path, writable
        with self._naming_the_file():
            if writable:
                self._lock = _claim(path.with_suffix(".lock"))
                path.touch(0o600)
                self._database = sqlite3.connect(path)
            elif path.exists() and path.stat().st_size:
                self._database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
            else:
                self._database = sqlite3.connect(":memory:")
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise ToddleError(f"{path} was written by a later Toddle (format {version}): upgrade")
            if version == 0:
                self._database = self._database if writable else sqlite3.connect(":memory:")
                self._database.executescript(f"BEGIN; {_SCHEMA}; PRAGMA user_version = {FORMAT}; COMMIT")
            if writable:
                self._database.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
                )

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            raise ToddleError(f"cannot use {self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The writes within reach the disk together, or not at all."""
        with self._naming_the_file(), self._database:
            yield

    def put(self, kind: str, number: int, record: object) -> None:
        if self.writable:
            body = msgspec.msgpack.encode(record)
            self._database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", (kind, number, body))

    def delete(self, kind: str, number: int) -> None:
        if self.writable:
            self._database.execute("DELETE FROM records WHERE kind = ? AND id = ?", (kind, number))

    def get(self, kind: str, number: int, type_: type[Record]) -> Record | None:
        with self._naming_the_file():
            query = "SELECT body FROM records WHERE kind = ? AND id = ?"
            row = self._database.execute(query, (kind, number)).fetchone()
            return None if row is None else msgspec.msgpack.decode(row[0], type=type_)

    def all(self, kind: str, type_: type[Record]) -> dict[int, Record]:
        """Every record of a kind, in order of number."""
        decoder = msgspec.msgpack.Decoder(type_)
        with self._naming_the_file():
            rows = self._database.execute("SELECT id, body FROM records WHERE kind = ? ORDER BY id", (kind,))
            return {number: decoder.decode(body) for number, body in rows}

    def put_arrays(self, kind: str, arrays: Mapping[str, NDArray[Any]], number: int = 0) -> None:
        self.put(kind, number, {name: (a.dtype.str, a.shape, a.tobytes()) for name, a in arrays.items()})

    def get_arrays(self, kind: str, number: int = 0) -> dict[str, NDArray[Any]] | None:
        packed = self.get(kind, number, _PackedArrays)
        if packed is None:
            return None
        return {
            name: np.frombuffer(data, dtype).reshape(shape).copy()
            for name, (dtype, shape, data) in packed.items()
        }

    def scrub(self) -> None:
        """Empty the log, which still holds what was deleted. Free pages are zeroed as they are freed."""
        if self.writable:
            with self._naming_the_file():
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self.writable:
            # A resting brain is then plain files, which can be copied, or read where nothing can be written.
            # While a reader has the file open, the log just stays.
            with suppress(sqlite3.OperationalError):
                self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            self._lock.close()
        self._database.close()


def _claim(path: Path) -> sqlite3.Connection:
    """Hold a lock that the system frees when this process ends, however it ends."""
    path.touch(0o600)
    lock = sqlite3.connect(path, timeout=0, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        raise ToddleError(f"another process is already teaching the brain in {path.parent}") from None
    return lock
