"""A brain on disk: a folder with its birth record and one SQLite file per worker."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from brain.cache import encoder_cache
from brain.settings import Settings
from brain.store import FORMAT, Store
from protocols.base import Message, Sense
from protocols.errors import ToddleError
from protocols.mind import Sighting, Utterance

RECORD = "brain.json"
_BUILTIN = {"hearing": "mfcc-1", "sight": "histograms-1"}


class Senses(msgspec.Struct, frozen=True):
    """What a brain's memories were made with."""

    kind: str = "builtin"
    builtin: dict[str, str] = msgspec.field(default_factory=_BUILTIN.copy)
    encoders: dict[Sense, str] = {}
    """The name of each ONNX file, if pretrained: in the brain's folder, or else in the user's cache."""
    speech_centre: list[float] = []
    """The hearing encoder's mean frame."""
    framing: tuple[float, float] = (1.3, 1.0)
    """For the sight encoder: the side of its square over the thing's, and the share of backdrop kept."""
    widths: tuple[int, int, int] = (39, 234, 499)
    """Of a frame of sound, the summary of an utterance and the summary of a view."""

    def could_make(self, message: Message) -> bool:
        """False for a percept from other senses than these, which no memory can be compared with."""
        if isinstance(message, Utterance):
            return (message.frames.columns, message.summary.columns) == self.widths[:2]
        if isinstance(message, Sighting):
            summaries = (message.summary, *(rival.summary for rival in message.rivals))
            return all(summary.columns == self.widths[2] for summary in summaries if summary)
        return True


class _Header(msgspec.Struct, frozen=True):
    """The part of the record that every format keeps."""

    format: int
    version: str


class _Record(_Header, frozen=True):
    seed: int
    settings: Settings
    senses: Senses


@dataclass(frozen=True)
class BrainFolder:
    path: Path
    seed: int
    settings: Settings
    senses: Senses
    newborn: bool = False

    @classmethod
    def open(cls, path: Path) -> Self:
        record = _read(path)
        return cls(path, record.seed, record.settings, record.senses)

    @classmethod
    def open_or_create(
        cls,
        path: Path,
        *,
        overrides: Sequence[str] = (),
        seed: int | None = None,
        senses: str | None = None,
        grow_senses: Callable[[Settings], Senses] = lambda _: Senses(),
    ) -> Self:
        """The seed and the senses are fixed at birth. Changed settings are kept from then on."""
        newborn = not (path / RECORD).exists()
        record = _conceive(path, seed or 0, overrides, grow_senses) if newborn else _read(path)
        if senses not in (None, record.senses.kind):
            raise ToddleError(
                f"the brain in {path} has {record.senses.kind} senses, and cannot have {senses} ones"
            )
        settings = record.settings.overridden(overrides)
        if settings.encoders != record.settings.encoders:
            raise ToddleError(f"the brain in {path} keeps the encoders that it was born with")
        if newborn or settings != record.settings:
            _write(path, msgspec.structs.replace(record, settings=settings))
        return cls(path, record.seed, settings, record.senses, newborn)

    def store(self, worker: str, *, writable: bool) -> Store:
        return Store(self.path / f"{worker}.sqlite", writable=writable)

    def encoder(self, sense: Sense) -> Path | None:
        """None with builtin senses."""
        name = self.senses.encoders.get(sense)
        if name is None:
            return None
        return self.path / name if (self.path / name).exists() else encoder_cache() / name


def _conceive(path: Path, seed: int, overrides: Sequence[str], grow: Callable[[Settings], Senses]) -> _Record:
    from importlib.metadata import version  # Slow to import, and only a birth needs it.

    occupied = path.exists() and (not path.is_dir() or any(path.glob("[!.]*")))
    # Workers in separate containers are all born at once, so the record may have appeared meanwhile.
    if occupied and not (path / RECORD).exists():
        raise ToddleError(f"{path} is not a brain, and is not an empty folder in which to start one")
    settings = Settings().overridden(overrides)
    return _Record(FORMAT, version("toddle"), seed, settings, grow(settings))


def _read(path: Path) -> _Record:
    try:
        text = (path / RECORD).read_bytes()
        header = msgspec.json.decode(text, type=_Header)
        record = msgspec.json.decode(text, type=_Record) if header.format <= FORMAT else None
    except (FileNotFoundError, NotADirectoryError):
        raise ToddleError(f"there is no brain in {path}: `toddle teach` starts one") from None
    except (OSError, msgspec.DecodeError) as error:
        raise ToddleError(f"cannot read {path / RECORD}: {error}") from error
    if record is None or record.senses.builtin != _BUILTIN:
        raise ToddleError(f"the brain in {path} was made by a later Toddle ({header.version}): upgrade")
    return record


def _write(path: Path, record: _Record) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)
        with tempfile.NamedTemporaryFile(dir=path, prefix=".", delete=False) as draft:
            draft.write(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path / RECORD)
    except OSError as error:
        raise ToddleError(f"cannot write the brain in {path}: {error.strerror}") from error
