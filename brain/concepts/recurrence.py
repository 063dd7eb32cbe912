"""Hands-free learning: a word and a thing make a lesson only once they have recurred together."""

from collections import deque

import numpy as np

from brain.concepts.episode import Showing
from brain.concepts.settings import ConceptSettings

_OVERHEARD = 100
_MEMORY_S = 600.0


class Recurrence:
    """Overheard showings wait here, in memory alone. Most never recur, and never reach the disk."""

    def __init__(self, settings: ConceptSettings) -> None:
        self._settings = settings
        self._overheard: deque[Showing] = deque(maxlen=_OVERHEARD)

    def lessons(self, showing: Showing) -> list[Showing]:
        """The showings that this one confirms, itself included."""
        utterance = showing.utterance
        if utterance.voiced_s < self._settings.least_voiced_s:
            return []
        self._overheard.append(showing)
        while self._overheard[0].utterance.t_s < utterance.t_s - _MEMORY_S:
            self._overheard.popleft()
        word = utterance.summary.array[0]
        same_word = [
            other
            for other in self._overheard
            if other.utterance.summary.array[0] @ word > self._settings.recurring_word
        ]
        together = [other for other in same_word if self._same_thing(showing, other)]
        if len(together) < self._settings.recurrences or 2 * len(together) <= len(same_word):
            return []
        for confirmed in together:
            self._overheard.remove(confirmed)
        return together

    def _same_thing(self, one: Showing, other: Showing) -> bool:
        return any(
            np.sum((a.summary.array - b.summary.array) ** 2) < self._settings.recurring_sight
            for a in one.sightings
            for b in other.sightings
            if a.summary and b.summary
        )
