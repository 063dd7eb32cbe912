"""What all messages are made of."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

AUDIO_RATE_HZ = 16_000

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Seconds = Annotated[float, Meta(ge=0, le=1e12)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Value = Annotated[float, Meta(ge=-1e12, le=1e12)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]
Key = Literal["", "teach", "ask"]
Sense = Literal["hearing", "sight"]


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """The body of a message. The bus wraps it in an envelope that names the robot and the sender."""


class Stamped(Message, frozen=True, kw_only=True):
    """A message that the robot captured, or that derives from one that it did."""

    boot: Id
    """The robot's boot id. Capture times compare only within one boot."""
    t_s: Seconds
    """Capture time on the robot's monotonic clock."""


def check_pcm(pcm: bytes, channels: int = 1) -> None:
    """For a message's `__post_init__`: sound is a whole number of int16 samples on each channel."""
    if len(pcm) % (2 * channels):
        raise ValueError(f"{len(pcm)} bytes of PCM are not whole 16-bit samples on {channels} channel(s)")
