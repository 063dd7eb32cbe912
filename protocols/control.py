"""What a client and the hub say to each other. These frames have no robot, and are never forwarded."""

from typing import Annotated

import msgspec
from msgspec import Meta

from protocols.base import Name
from protocols.topics import ROBOT_PATTERN, Role

WHO = b"who:"
"""From the hub: it does not know this connection, and wants a hello."""
HELLO = b"hello:"
ROSTER = b"roster:"
REFUSED = b"refused:"
NEXT = b"next:"
"""Either way: the last video frame has been dealt with, so send the next."""


class Hello(msgspec.Struct, frozen=True, kw_only=True):
    """A client says who it is. The hub holds the connection to this."""

    version: int
    role: Role
    robot: Annotated[str, Meta(pattern=ROBOT_PATTERN)]
    name: Name
    """How the connection appears in rosters and logs."""
    hears: Annotated[list[Name], Meta(max_length=256)] = []
    """Names of topics."""


class Roster(msgspec.Struct, frozen=True, kw_only=True):
    """The hub's welcome and its heartbeat: who is connected for this robot."""

    members: list[str]


class Refused(msgspec.Struct, frozen=True, kw_only=True):
    """The hub has turned down a hello, or dropped a frame."""

    why: str


def pack(prefix: bytes, body: Hello | Roster | Refused) -> bytes:
    return prefix + msgspec.msgpack.encode(body)
