"""Hands-free learning: a word and a thing make a lesson only once they have recurred together."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from brain.concepts.episode import Showing
from brain.concepts.settings import ConceptSettings
from brain.distances import squared_distances

_OVERHEARD = 300
_MEMORY_S = 600.0
# The pair must make up this share of all hearings of the word, and of all that was heard with the thing.
_SHARE_OF_WORD, _SHARE_OF_THING = 0.7, 0.5
_LOOSELY = 0.65  # Two single takes are less alike than a take and their mean.


class Recurrence:
    """Overheard showings wait here, in memory alone. Most never recur, and never reach the disk."""

    def __init__(self, settings: ConceptSettings) -> None:
        self._settings = settings
        self._overheard: deque[Showing] = deque(maxlen=_OVERHEARD)

    def lessons(self, showing: Showing, *, familiar: bool) -> list[Showing]:
        """The showings that this one confirms, itself included. A familiar pair needs no confirming."""
        if showing.utterance.voiced_s < self._settings.least_voiced_s:
            return []
        if familiar:
            return [showing]
        self._overheard.append(showing)
        while self._overheard[0].utterance.t_s < showing.utterance.t_s - _MEMORY_S:
            self._overheard.popleft()
        if not showing.sightings:
            return []
        words = np.array([other.utterance.summary.array[0] for other in self._overheard])
        same_thing = self._with_latest_thing()
        mean = words[same_thing & (words @ words[-1] > _LOOSELY * self._settings.recurring_word)].sum(axis=0)
        same_word = words @ mean > self._settings.recurring_word * np.linalg.norm(mean)
        together = same_word & same_thing
        least = max(
            self._settings.recurrences, _SHARE_OF_WORD * same_word.sum(), _SHARE_OF_THING * same_thing.sum()
        )
        if together.sum() < least:
            return []
        confirmed = [other for other, chosen in zip(self._overheard, together, strict=True) if chosen]
        for other in confirmed:
            self._overheard.remove(other)
        return confirmed

    def _with_latest_thing(self) -> NDArray[np.bool_]:
        """Which showings had the same thing in view: on the same visit, or on one when it looked alike."""
        seen = [
            (i, each) for i, other in enumerate(self._overheard) for each in other.sightings if each.summary
        ]
        owners = np.array([i for i, _ in seen])
        views = np.array([each.summary.array[0] for _, each in seen if each.summary])
        visits = np.array([each.t_s if each.since_s is None else each.since_s for _, each in seen])
        this_visit = (visits == visits[-1]) | (owners == owners[-1])
        distances = squared_distances(views, views[this_visit])
        alike = np.isin(visits, visits[distances.min(axis=1) < self._settings.recurring_sight])
        return np.isin(np.arange(len(self._overheard)), owners[alike])
