"""Messages with which people look after a brain's concepts."""

from typing import Annotated

import msgspec
from msgspec import Meta

from protocols.base import Id, Message, Name


class Rename(Message, frozen=True, kw_only=True, tag="rename"):
    """Give a concept a name to display. No learner sees it."""

    concept: Id
    name: Annotated[str, Meta(max_length=200)]
    """Empty takes the name away."""


class Merge(Message, frozen=True, kw_only=True, tag="merge"):
    """Make two concepts one, for good."""

    concept: Id
    into: Id


class Forget(Message, frozen=True, kw_only=True, tag="forget"):
    """Remove a concept, with its pictures and sound."""

    concept: Id


class Undo(Message, frozen=True, kw_only=True, tag="undo"):
    """Take back one lesson."""

    episode: Id


Change = Rename | Merge | Forget | Undo


class Edit(Message, frozen=True, kw_only=True):
    """Resend it until it is `Edited`. It is applied once."""

    id: Id
    """Random."""
    change: Change


class Edited(Message, frozen=True, kw_only=True):
    """The answer to an edit. If `done`, every worker has committed it."""

    id: Id
    done: bool
    why: str = ""
    """If not done, the reason."""


class Peek(Message, frozen=True, kw_only=True):
    """Asks for one concept's `Keepsakes` or, with none named, for the `Catalogue` and the `Levels`."""

    concept: Id | None = None


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """One concept."""

    concept: Id
    name: str
    """Empty if it has none."""
    met: Id
    """How many showings it has had."""
    links: dict[Name, dict[Id, Id]]
    """For each sense, how often the concept came with each of its states."""


class Catalogue(Message, frozen=True, kw_only=True):
    """Every concept, as of one revision."""

    revision: Id
    cards: list[Card]


class Keepsakes(Message, frozen=True, kw_only=True):
    """A few pictures of a concept, and the recording with which the robot says its name."""

    concept: Id
    crops_jpeg: list[bytes]
    pcm: bytes
    """Mono int16 at 16 kHz."""


class Level(msgspec.Struct, frozen=True, kw_only=True):
    """One level of the associator, for one effector."""

    effector: Name
    level: Id
    mature: bool
    """It may act."""
    states: Id


class Levels(Message, frozen=True, kw_only=True):
    """The associator's levels."""

    levels: list[Level]
    actions: dict[Name, list[Name]]
    """The actions that each effector has been taught."""
