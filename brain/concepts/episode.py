"""Episodes: a word, and what was sensed while it was said."""

from typing import NamedTuple

import msgspec

from protocols.mind import Sighting, Utterance


class Showing(NamedTuple):
    """An episode as working memory bound it, before it is learned."""

    utterance: Utterance
    sightings: list[Sighting]
    """Distinct views of the thing. Empty if nothing was in view."""
    sensed: dict[str, int]
    """The state of each further sense that had one."""


class Episode(msgspec.Struct):
    """An episode that has been learned, and how it is grouped at present."""

    word: int | None = None
    """Its word state."""
    concept: int | None = None
    """None if no thing was there, or if the thing has no name."""
    views: dict[int, int | None] = {}
    """The view state of each of its view samples. Only views of a concept have one."""
    rivals: list[int] = []
    """A view sample of each other thing that may have been meant."""
    said_s: float = 0.0
    name: tuple[float, float] = (0.0, 1.0)
    """Where the word lies in what was said, as fractions of it."""
    sensed: dict[str, int] = {}
    weight: int = 1
    """The showings that it stands for: itself, and like ones that were evicted."""
    bond: int | None = None
    """Shared by episodes whose concepts a user merged."""

    @property
    def shelf(self) -> tuple[str, int | None]:
        """Episodes are filed under their concept or, if they have none, their word."""
        return ("word", self.word) if self.concept is None else ("concept", self.concept)
