"""Messages among the brain's workers."""

from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from protocols.base import Id, Key, Message, Name, Probability, Seconds, Sense, Stamped, check_pcm


class Matrix(msgspec.Struct, frozen=True):
    """Finite little-endian float32 values, row after row."""

    columns: Annotated[int, Meta(ge=1, le=65_536)]
    data: bytes

    def __post_init__(self) -> None:
        if not self.data or len(self.data) % (4 * self.columns):
            raise ValueError("a matrix needs one or more whole rows")
        if not np.isfinite(self.array).all():
            raise ValueError("a matrix must be finite")

    @classmethod
    def of(cls, array: NDArray[np.floating]) -> Self:
        return cls(array.shape[-1], array.astype("<f4", copy=False).tobytes())

    @property
    def array(self) -> NDArray[np.float32]:
        return np.frombuffer(self.data, "<f4").reshape(-1, self.columns)


class Utterance(Stamped, frozen=True, kw_only=True):
    """A stretch of speech from `t_s` to `end_s`. Hearing resends it until it is `Taken`."""

    end_s: Seconds
    key: Key
    states: dict[Id, Probability]
    """Posterior over word states. What is missing from 1 is "unknown"."""
    summary: Matrix
    frames: Matrix
    pcm: bytes
    voiced_s: Seconds = 0.0
    """For how long it had a clear pitch. 0 for a sound that was overheard and is unlike a voice."""
    direction_deg: Annotated[float, Meta(ge=-90, le=90)] | None = None
    """Where it came from, positive towards channel 0, the robot's left. None with one microphone."""

    def __post_init__(self) -> None:
        check_pcm(self.pcm)


class Draft(Message, frozen=True, kw_only=True):
    """What hearing will report if the pause that has begun lasts. Nothing may be done or learned for it."""

    utterance: Utterance


class Listening(Stamped, frozen=True, kw_only=True):
    """Hearing's mark: it has handled all sound up to `t_s`. Sent ten times a second or more."""

    quiet_since_s: Seconds
    """When the last sound ended; `t_s` while one goes on."""
    level_db: Annotated[float, Meta(ge=-100, le=10)] = -100.0
    """The loudest moment since the last mark, relative to full scale."""


class Rival(msgspec.Struct, frozen=True):
    """Another thing in view, which the teacher may have meant instead."""

    summary: Matrix
    crop_jpeg: bytes


class Sighting(Stamped, frozen=True, kw_only=True):
    """What one frame showed. It is also sight's mark."""

    key: Key
    states: dict[Id, Probability]
    """Filtered posterior over view states. What is missing from 1 is "unknown"."""
    summary: Matrix | None
    """None when nothing is in view."""
    box: tuple[Probability, Probability, Probability, Probability] = (0.0, 0.0, 0.0, 0.0)
    """Left, top, right and bottom of the thing, as fractions of the frame."""
    crop_jpeg: bytes = b""
    still: bool = False
    since_s: Seconds | None = None
    """When the thing came into view, if it has been followed since."""
    rivals: Annotated[list[Rival], Meta(max_length=8)] = []


class Percept(Stamped, frozen=True, kw_only=True):
    """The state of any further sense, such as touch or one of the user's own. It holds until the next."""

    sense: Name
    states: dict[Id, Probability]
    """Posterior over the sense's own states, whose ids must last. Empty when it senses nothing."""


class Taken(Stamped, frozen=True, kw_only=True):
    """The concepts worker has dealt with the utterance that has this `boot` and `t_s`."""


class Thought(Stamped, frozen=True, kw_only=True):
    """What the concept HMM makes of the percept that has this `boot` and `t_s`."""

    cause: Literal["heard", "seen", "sensed"]
    key: Key
    concept: Id | None
    beliefs: dict[Id, Probability]
    """From this percept's sense alone. What is missing from 1 is "unknown"."""
    present: bool = True
    """False when nothing is in view."""
    prompt: bool = False
    """The utterance is a known phrase that names no one thing."""


class Sample(msgspec.Struct, frozen=True):
    """One utterance or view that a sense is to learn from."""

    id: Id
    features: Matrix


class Regrouping(msgspec.Struct, frozen=True):
    """One sense's part of a revision."""

    added: list[Sample] = []
    """New samples, and any whose features have changed."""
    states: dict[Id, Id] = {}
    """The state of each sample that is new or has moved."""
    dropped: list[Id] = []
    owners: dict[Id, Id] = {}
    """The concept of each state that is new or has moved."""


class Revision(Message, frozen=True, kw_only=True):
    """A numbered change to memory. Resent until every follower has `Applied` it."""

    number: Id
    senses: dict[Sense, Regrouping]
    voices: dict[Id, bytes] = {}
    """The recording with which to say each concept's name, where that has changed. Empty: none."""
    names: dict[Id, Id] = {}
    """The word state of each concept's name, where that may have changed."""
    scrub: bool = False
    """The user wants what this drops to leave no trace on the disk."""


class Pronounce(Message, frozen=True, kw_only=True):
    """Asks hearing to generate a word from its HMM."""

    word: Id


class Pronunciation(Message, frozen=True, kw_only=True):
    """A word as its HMM generates it."""

    word: Id
    pcm: bytes
    """Mono int16 at 16 kHz. Empty if there is no such word."""

    def __post_init__(self) -> None:
        check_pcm(self.pcm)


class Applied(Message, frozen=True, kw_only=True):
    """A follower has committed every revision up to this one."""

    worker: Name
    number: Id


class Lesson(Stamped, frozen=True, kw_only=True):
    """The outcome of a showing. If `learned`, every worker has committed it."""

    learned: bool
    why: str = ""
    """If it was not learned, or made no concept, the reason."""
    concept: Id | None = None
    heard: Id | None = None
    """What the word was taken for before the lesson was learned."""
    seen: Id | None = None
    """What the thing was taken for before the lesson was learned."""
    concepts: Id = 0
    """How many concepts the brain now has."""
    episode: Id | None = None
    """What to name in an `Undo`."""
    crop_jpeg: bytes = b""
    """The picture that it took."""
    pcm: bytes = b""
    """The sound that it took, as mono int16 at 16 kHz."""
