"""A brain on disk: a folder with its birth record and one SQLite file per worker."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from brain.settings import Settings
from brain.store import FORMAT, Store
from protocols.errors import ToddleError

_RECORD = "brain.json"
_ENCODERS = {"builtin": {"hearing": "mfcc-1", "sight": "histograms-1"}}


class _Record(msgspec.Struct, frozen=True):
    format: int
    version: str
    seed: int
    senses: str
    encoders: dict[str, str]
    settings: Settings


@dataclass(frozen=True)
class BrainFolder:
    path: Path
    seed: int
    settings: Settings
    newborn: bool = False

    @classmethod
    def open(cls, path: Path) -> Self:
        record = _read(path)
        return cls(path, record.seed, record.settings)

    @classmethod
    def open_or_create(
        cls, path: Path, *, overrides: Sequence[str] = (), seed: int | None = None, senses: str | None = None
    ) -> Self:
        """The seed and the senses are fixed at birth. Changed settings are kept from then on."""
        newborn = not (path / _RECORD).exists()
        record = _conceive(path, seed or 0, senses or "builtin") if newborn else _read(path)
        if senses not in (None, record.senses):
            raise ToddleError(f"the brain in {path} was born with {record.senses} senses, and keeps them")
        settings = record.settings.overridden(overrides)
        if newborn or settings != record.settings:
            _write(path, msgspec.structs.replace(record, settings=settings))
        return cls(path, record.seed, settings, newborn)

    def store(self, worker: str, *, writable: bool) -> Store:
        return Store(self.path / f"{worker}.sqlite", writable=writable)


def _conceive(path: Path, seed: int, senses: str) -> _Record:
    from importlib.metadata import version  # Slow to import, and only a birth needs it.

    if senses not in _ENCODERS:
        raise ToddleError(f"there are no {senses!r} senses; use --senses {' or '.join(_ENCODERS)}")
    if path.exists() and (
        not path.is_dir() or any(not entry.name.startswith(".") for entry in path.iterdir())
    ):
        raise ToddleError(f"{path} is not a brain, and is not an empty folder in which to start one")
    return _Record(FORMAT, version("toddle"), seed, senses, _ENCODERS[senses], Settings())


def _read(path: Path) -> _Record:
    try:
        record = msgspec.json.decode((path / _RECORD).read_bytes(), type=_Record)
    except (FileNotFoundError, NotADirectoryError):
        raise ToddleError(f"there is no brain in {path}: `toddle teach` starts one") from None
    except (OSError, msgspec.DecodeError) as error:
        raise ToddleError(f"cannot read {path / _RECORD}: {error}") from error
    if record.format > FORMAT or _ENCODERS.get(record.senses) != record.encoders:
        raise ToddleError(f"the brain in {path} was made by a later Toddle ({record.version}): upgrade")
    return record


def _write(path: Path, record: _Record) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)
        with tempfile.NamedTemporaryFile(dir=path, prefix=".", delete=False) as draft:
            draft.write(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path / _RECORD)
    except OSError as error:
        raise ToddleError(f"cannot write the brain in {path}: {error.strerror}") from error
