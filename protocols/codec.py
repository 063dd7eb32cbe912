"""Messages to frames and back. A frame is its topic, then its envelope in MessagePack."""

from typing import Any, Generic, TypeVar

import msgspec

from protocols.base import Id, Message
from protocols.errors import ToddleError
from protocols.topics import MAX_TOPIC_BYTES, TOPICS, Topic, check_robot_name, prefix_of

VERSION = 1

Body = TypeVar("Body", bound=Message, covariant=True)


class ProtocolError(ToddleError):
    """A frame or a request breaks the protocol. The message says how."""


class Envelope(msgspec.Struct, Generic[Body], frozen=True, array_like=True, gc=False):
    version: int
    robot: str
    sender: Id
    """The sender's boot id: random, and new each time that it starts."""
    sequence: Id
    """Counts this sender's messages on this topic."""
    body: Body


class _Versioned(msgspec.Struct, array_like=True):
    version: int


def _plain_number(value: Any) -> Any:
    """Lets workers put NumPy scalars in messages."""
    return value.item()


_encode = msgspec.msgpack.Encoder(enc_hook=_plain_number).encode
_DECODERS = {
    topic.name: msgspec.msgpack.Decoder(Envelope[topic.message]).decode  # type: ignore[name-defined]
    for topic in TOPICS
}
# msgspec raises the last two for a string that is not UTF-8, and for deep nesting in an unknown field.
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def check_version(version: int) -> None:
    if version != VERSION:
        raise ProtocolError(f"protocol version {version} is not this side's version {VERSION}")


def oversize(topic: Topic, size_bytes: int) -> ProtocolError:
    return ProtocolError(f"{topic.name}: {size_bytes:,} bytes is over the limit of {topic.max_bytes:,}")


class Codec:
    """Encodes and decodes the frames of one robot."""

    def __init__(self, robot: str) -> None:
        check_robot_name(robot)
        self._robot = robot
        self._by_type = {topic.message: (topic, topic.prefix(robot)) for topic in TOPICS}
        self._by_prefix = {topic.prefix(robot): (topic, _DECODERS[topic.name]) for topic in TOPICS}

    def encode(self, message: Message, sender: int, sequence: int) -> bytes:
        topic, prefix = self._by_type[type(message)]
        frame = prefix + _encode((VERSION, self._robot, sender, sequence, message))
        if len(frame) > topic.max_bytes:
            raise oversize(topic, len(frame))
        return frame

    def decode(self, frame: bytes) -> Envelope[Message]:
        """The checked contents of a frame, or a `ProtocolError`."""
        prefix = prefix_of(frame)
        known = self._by_prefix.get(prefix)
        if known is None:
            raise ProtocolError(f"{prefix or frame[:MAX_TOPIC_BYTES]!r} is not a topic of {self._robot}")
        topic, decode = known
        if len(frame) > topic.max_bytes:
            raise oversize(topic, len(frame))
        packed = memoryview(frame)[len(prefix) :]
        try:
            envelope: Envelope[Message] = decode(packed)
        except UNDECODABLE as error:
            _blame_version(packed)
            raise ProtocolError(f"{topic.name}: {error}") from None
        if envelope.version != VERSION or envelope.robot != self._robot:
            check_version(envelope.version)
            raise ProtocolError(f"{topic.name}: the envelope names another robot than the topic")
        return envelope


def _blame_version(packed: memoryview) -> None:
    """Another version may lay a message out differently. If so, that is the cause to name."""
    try:
        version = msgspec.msgpack.decode(packed, type=_Versioned).version
    except UNDECODABLE:
        return
    check_version(version)
