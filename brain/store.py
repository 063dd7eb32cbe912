"""One worker's SQLite file: typed records, each filed under a kind and a number."""

import shutil
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from brain.locks import InUse, check_not_restoring, claim
from protocols.errors import ToddleError

FORMAT = 1

_PATIENCE_MS = 5000  # Python's default wait for another connection.
_FULL_BELOW_BYTES = 2**20

Record = TypeVar("Record")
_PackedArrays = dict[str, tuple[str, tuple[int, ...], bytes]]
_Changes = dict[tuple[str, int], bytes | None]
"""Bodies by kind and number. None deletes."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, id INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (kind, id)
)"""


class Store:
    """Records are msgpack. A store that is not writable ignores writes and leaves the disk as it is."""

    def __init__(self, path: Path, *, writable: bool) -> None:
        self.path, self.writable = path, writable
        self._owes_scrub = False
        self._writer: ThreadPoolExecutor | None = None
        self._changes: _Changes = {}
        self._queued: deque[tuple[Future[None], _Changes]] = deque()
        check_not_restoring(path.parent)
        with self._naming_the_file():
            if writable:
                self._lock = _claim_unless_restoring(path.with_suffix(".lock"))
                path.touch(0o600)
                self._database = sqlite3.connect(path, check_same_thread=False)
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
                self._empty_log(patience_ms=0)  # A crash may have come between a deletion and its scrub.
        self._reader = self._database

    def write_behind(self) -> None:
        """From now on a thread commits, in order, and nothing waits for it. Reads see what is still queued.

        What vouches for a commit must then wait for `saved`, which is also where a failure shows.
        """
        if self.writable:
            with self._naming_the_file():
                self._reader = sqlite3.connect(self.path)
            self._writer = ThreadPoolExecutor(1, "store")

    def saved(self) -> Future[None] | None:
        """Done once every transaction so far is on the disk. None if that is so already."""
        while self._queued and self._queued[0][0].done() and not self._queued[0][0].exception():
            self._queued.popleft()
        return self._queued[-1][0] if self._queued else None

    def _queue(self, work: Callable[[], None], changes: _Changes) -> None:
        def after_the_last() -> None:
            if last:
                last.result()  # Nothing may reach the disk after what failed to.
            work()

        assert self._writer
        last = self.saved()
        self._queued.append((self._writer.submit(after_the_last), changes))

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            if self.writable and _is_full(self.path.parent, error):
                raise ToddleError(
                    f"cannot save {self.path}: the disk is full. Every lesson reported as learned is "
                    "kept. Free some space and start again"
                ) from error
            raise ToddleError(f"cannot use {self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The writes within reach the disk together, or not at all."""
        if self._writer is None:
            with self._committing():
                yield
            return
        try:
            yield
            self._queue(partial(self._commit, self._changes), self._changes)
        finally:
            self._changes = {}

    @contextmanager
    def _committing(self) -> Iterator[None]:
        with self._naming_the_file(), self._database:
            yield
        if self._owes_scrub:
            self._empty_log(patience_ms=0)

    def _commit(self, changes: _Changes) -> None:
        with self._committing():
            for key, body in changes.items():
                self._write(key, body)

    def _write(self, key: tuple[str, int], body: bytes | None) -> None:
        if body is None:
            self._database.execute("DELETE FROM records WHERE kind = ? AND id = ?", key)
        else:
            self._database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", (*key, body))

    def _change(self, key: tuple[str, int], body: bytes | None) -> None:
        if self._writer:
            self._changes[key] = body
        else:
            self._write(key, body)

    def _unsaved(self) -> list[_Changes]:
        """Oldest first."""
        return [*(changes for _, changes in self._queued), self._changes]

    def put(self, kind: str, number: int, record: object) -> None:
        if self.writable:
            self._change((kind, number), msgspec.msgpack.encode(record))

    def delete(self, kind: str, number: int) -> None:
        if self.writable:
            self._change((kind, number), None)

    def get(self, kind: str, number: int, type_: type[Record]) -> Record | None:
        key, query = (kind, number), "SELECT body FROM records WHERE kind = ? AND id = ?"
        with self._naming_the_file():
            bodies = [changes[key] for changes in self._unsaved() if key in changes]
            body = (bodies or self._reader.execute(query, key).fetchone() or [None])[-1]
            return None if body is None else msgspec.msgpack.decode(body, type=type_)

    def all(self, kind: str, type_: type[Record]) -> dict[int, Record]:
        """Every record of a kind, in order of number."""
        decoder = msgspec.msgpack.Decoder(type_)
        with self._naming_the_file():
            return {number: decoder.decode(body) for number, body in self._bodies(kind)}

    def count(self, kind: str) -> int:
        with self._naming_the_file():
            return len(self._bodies(kind))

    def _bodies(self, kind: str) -> list[tuple[int, bytes]]:
        bodies = dict(self._reader.execute("SELECT id, body FROM records WHERE kind = ?", (kind,)))
        for changes in self._unsaved():
            bodies |= {number: body for (its_kind, number), body in changes.items() if its_kind == kind}
        return sorted((number, body) for number, body in bodies.items() if body is not None)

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
        if self._writer:
            self._queue(partial(self._empty_log, _PATIENCE_MS), {})
        elif self.writable:
            self._empty_log(_PATIENCE_MS)

    def _empty_log(self, patience_ms: int) -> None:
        """A reader, such as a backup, can prevent it. It is then tried again after each transaction."""
        with self._naming_the_file():
            self._database.execute(f"PRAGMA busy_timeout = {patience_ms}")
            self._owes_scrub = bool(self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
            self._database.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")

    def hold_still(self) -> None:
        """From the next read until it is closed, this store sees none of what others write."""
        self._database.execute("BEGIN")

    def copy_to(self, path: Path) -> None:
        """Write a checked copy, as one plain file."""
        path.touch(0o600)
        with closing(sqlite3.connect(path)) as copy:
            self._database.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise ToddleError(f"{self.path} is damaged: {verdict}")

    def close(self) -> None:
        if self._writer:
            self._writer.shutdown()
            self._reader.close()
        if self.writable:
            # A resting brain is then plain files, which can be copied, or read where nothing can be written.
            # While a reader has the file open, the log just stays.
            with suppress(sqlite3.OperationalError):
                self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            self._lock.close()
        self._database.close()
        if saved := self.saved():
            saved.result()


def _claim_unless_restoring(path: Path) -> sqlite3.Connection:
    """A restore takes every lock, so one that has begun meanwhile is the cause to name."""
    try:
        return claim(path)
    except InUse:
        check_not_restoring(path.parent)
        raise


def _is_full(folder: Path, error: Exception) -> bool:
    """SQLite calls some failures to grow a file a mere I/O error."""
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return True
    return folder.is_dir() and shutil.disk_usage(folder).free < _FULL_BELOW_BYTES
