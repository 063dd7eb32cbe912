"""The file: one MCAP channel for each topic, whose messages are the bus's own MessagePack envelopes."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader, FileIO
from pathlib import Path
from typing import IO, Any, NamedTuple

from mcap import records
from mcap.exceptions import EndOfFile, McapError
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from protocols.base import Message
from protocols.codec import Codec, Envelope, ProtocolError
from protocols.errors import ToddleError
from protocols.topics import DELIMITER, MAX_FRAME_BYTES, TOPIC_OF

_ENCODING = "msgpack"
_MAGIC = b"\x89MCAP0\r\n"
_LARGEST_RECORD_BYTES = 2 * MAX_FRAME_BYTES


class Entry(NamedTuple):
    time_ns: int
    """When the recorder received it, since 1970."""
    envelope: Envelope[Message]


@contextmanager
def new_mcap(path: Path, **options: Any) -> Iterator[tuple[Writer, IO[bytes]]]:
    """A file that did not exist, readable by its owner only, and finished however the block ends."""
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            writer = Writer(file, **options)
            writer.start(library="toddle")
            try:
                yield writer, file
            finally:
                writer.finish()  # type: ignore[no-untyped-call]
    except OSError as error:
        raise cannot_write(path, error) from error


def cannot_write(path: Path, error: OSError) -> ToddleError:
    return ToddleError(f"cannot write {path}: {error.strerror}")


class TapeWriter:
    """Give it a writer without chunks: a cut would lose a whole one, and JPEG does not compress anyway."""

    def __init__(self, writer: Writer, robot: str) -> None:
        self._writer = writer
        self._robot = robot
        self._codec = Codec(robot)
        self._channels: dict[type[Message], int] = {}

    def add(self, time_ns: int, envelope: Envelope[Message]) -> None:
        kind = type(envelope.body)
        if kind not in self._channels:
            self._channels[kind] = self._writer.register_channel(
                f"{self._robot}/{TOPIC_OF[kind].name}", _ENCODING, schema_id=0
            )
        packed = self._codec.encode(envelope.body, envelope.sender, envelope.sequence).partition(DELIMITER)[2]
        self._writer.add_message(self._channels[kind], time_ns, packed, time_ns, envelope.sequence % 2**32)


class _WholeReads(BufferedReader):
    """The MCAP library takes a short read for a whole one."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= _LARGEST_RECORD_BYTES:
            raise McapError("a record's length is impossible")
        data = super().read(size)
        if len(data) < size:
            raise EndOfFile
        return data


class Tape:
    """Reads a recording up to its last whole record, in constant memory. Iterate over it once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.refused = 0
        """Messages that were malformed, or of another version or topic."""
        self.flaw = ""
        """Why the file ended early, and how much was lost; empty if it was whole."""
        self.position_bytes = 0
        with self._open() as file:
            self.size_bytes = os.fstat(file.fileno()).st_size
            if not _MAGIC.startswith(file.peek()[: len(_MAGIC)]):
                raise ToddleError(f"{path} is not an MCAP recording")

    def __iter__(self) -> Iterator[Entry]:
        channels: dict[int, tuple[bytes, Codec]] = {}
        for record in self._records():
            if isinstance(record, records.Channel) and record.message_encoding == _ENCODING:
                with suppress(ToddleError):
                    codec = Codec(record.topic.partition("/")[0])
                    channels[record.id] = record.topic.encode() + DELIMITER, codec
            elif isinstance(record, records.Message):
                try:
                    prefix, codec = channels[record.channel_id]
                    envelope = codec.decode(prefix + record.data)
                except (KeyError, ProtocolError):
                    self.refused += 1
                else:
                    yield Entry(record.log_time, envelope)

    def _records(self) -> Iterator[records.McapRecord]:
        with self._open() as file:
            try:
                for record in StreamReader(file, record_size_limit=_LARGEST_RECORD_BYTES).records:
                    self.position_bytes = file.tell()
                    yield record
            except (McapError, ValueError, struct.error) as error:
                how = "was cut short" if isinstance(error, EndOfFile) else "is damaged"
                lost_bytes = max(0, self.size_bytes - self.position_bytes)
                self.flaw = (
                    f"{self._path} {how}: {lost_bytes:,} bytes after the last whole record were not read"
                )

    def _open(self) -> _WholeReads:
        try:
            return _WholeReads(FileIO(self._path))
        except OSError as error:
            raise ToddleError(f"cannot read {self._path}: {error.strerror}") from error
