"""Episodes: a word, and what was in view while it was said."""

from typing import NamedTuple

import msgspec

from protocols.mind import Sighting, Utterance


class Showing(NamedTuple):
    """An episode as working memory bound it, before it is learned."""

    utterance: Utterance
    sightings: list[Sighting]
    """Distinct views of the thing. Empty if nothing was in view."""


class Episode(msgspec.Struct):
    """An episode that has been learned, and how it is grouped at present."""

    word: int | None = None
    """Its word state."""
    concept: int | None = None
    """None if nothing was in view, or if what was in view has no name."""
    views: dict[int, int | None] = {}
    """The view state of each of its view samples. Only views of a concept have one."""
    weight: int = 1
    """The showings that it stands for: itself, and like ones that were evicted."""
