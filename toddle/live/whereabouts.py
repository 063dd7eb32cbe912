"""A running brain notes its hub in its folder, so that a command given the folder reaches that very brain."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec

from brain.locks import claim, is_claimed

_NOTE, _LOCK = ".live.json", ".live.lock"


class Whereabouts(msgspec.Struct, frozen=True):
    address: str
    robot: str


@contextmanager
def announced(folder: Path, where: Whereabouts) -> Iterator[None]:
    """The note counts only while its lock is held, so one that a crash leaves behind misleads no one."""
    with ExitStack() as stack:
        with suppress(
            OSError, sqlite3.Error
        ):  # If the folder cannot be written to, the workers will say why.
            stack.enter_context(closing(claim(folder / _LOCK)))
            (folder / _NOTE).touch(0o600)
            (folder / _NOTE).write_bytes(msgspec.json.encode(where))
        yield


def find(folder: Path) -> Whereabouts | None:
    """None if the brain is not on a bus."""
    if is_claimed(folder / _LOCK):
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((folder / _NOTE).read_bytes(), type=Whereabouts)
    return None
