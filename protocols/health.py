"""What each process says of itself."""

import msgspec

from protocols.base import Id, Message, Name, Seconds, Value


class Flow(msgspec.Struct, frozen=True, kw_only=True):
    """One topic, as one process has taken it in."""

    rate_hz: Value
    dropped: Id
    """Sent but not received, since the process started. The hub counts those that it could not pass on."""
    latency_s: Seconds
    """The longest that the process spent on one message, since its last report."""


class Health(Message, frozen=True, kw_only=True):
    """Sent once a second."""

    name: Name
    """As in the roster, or "hub"."""
    flows: dict[Name, Flow]
    """By topic."""
    refused: Id
    """Malformed or forbidden messages, since the process started."""
    unsent: Id = 0
    """Its own messages that the process had to drop, since it started."""
