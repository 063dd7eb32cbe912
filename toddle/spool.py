"""Holds decoded lessons until they are played, so that each file is decoded once, in bounded memory."""

import os
import tempfile
import zlib
from typing import NamedTuple

from protocols.errors import ToddleError

_IN_MEMORY_BYTES = 64 * 2**20


class Ticket(NamedTuple):
    checksum: int
    """First, so that tickets sort by content."""
    offset: int
    size: int


class Spool(tempfile.SpooledTemporaryFile[bytes]):
    """What does not fit in memory goes to a temporary file, which the system removes when we exit."""

    def __init__(self) -> None:
        super().__init__(_IN_MEMORY_BYTES)

    def put(self, data: bytes) -> Ticket:
        try:
            offset = self.seek(0, os.SEEK_END)
            self.write(data)
            self.flush()
        except OSError as error:
            raise ToddleError(f"cannot hold the lessons in {tempfile.gettempdir()}: {error}") from error
        return Ticket(zlib.crc32(data), offset, len(data))

    def get(self, ticket: Ticket) -> bytes:
        self.seek(ticket.offset)
        return self.read(ticket.size)
