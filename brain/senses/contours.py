"""How like each word an utterance is as a whole, and how much this brain's teachers vary.

An HMM takes its frames for independent, so a new voice or room counts against a word in every frame. A
contour pools the frames into a few steps, and compares directions, which a voice or room moves far less.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from brain.hmm.bank import Frames, Statistics
from brain.rows import Rows
from brain.senses.mfcc import CEPSTRA, TYPICAL_LOUDNESS, step_weights
from brain.senses.nuisance import Nuisance, Vectors
from brain.store import Store

_STEPS = 6
_INBORN_WORDS = 1.5  # The mean of a few words is drawn towards that of all speech, which is zero.
_INBORN_SCATTER = 10.0 * _STEPS
_INBORN_TIMBRE_SPREAD, _INBORN_TAKES = 0.15, 2.0


class _Word(NamedTuple):
    contour: Vectors
    takes: int
    timbre_scatter: float


class _Cohort(NamedTuple):
    centre: Vectors
    lengths: Vectors
    """Of each word's damped contour, from the centre."""
    usual_length: float
    """Of a word's damped contour, from zero."""
    timbre_spread: float


class Contours:
    """The words are in the order of `ids`."""

    def __init__(self, variances: Frames, store: Store, models: dict[int, Statistics]) -> None:
        self._store = store
        self._scale = 1 / np.sqrt(variances * len(variances))
        self._nuisance = Nuisance(**store.get_arrays("nuisance") or {})
        self._words: dict[int, _Word] = {}
        self._damped = Rows()
        self._cohort: _Cohort | None = None
        scatters = store.all("scatter", tuple[int, float])
        for word, model in models.items():
            self._set(word, _Word(self._generated(model), *scatters.get(word, (1, 0.0))))

    @property
    def ids(self) -> list[int]:
        return self._damped.ids

    @property
    def timbre_spread(self) -> float:
        """How the mean spectrum varies among takes of a word: 0.15 in one voice and room, 0.3 in several."""
        return self._current().timbre_spread

    def takes(self, word: int) -> int:
        return self._words[word].takes

    def compare(self, frames: Frames) -> tuple[Vectors, Vectors]:
        """With the contour that each word's HMM generates: the cosine, and the distance in usual lengths.

        For the cosine, both are taken from the mean of all words.
        """
        cohort = self._current()
        heard = self._nuisance.damp(self._contour(frames)).ravel() - cohort.centre
        products, length = self._damped.matrix @ heard - cohort.centre @ heard, np.linalg.norm(heard)
        distances = np.sqrt(np.maximum(cohort.lengths**2 + length**2 - 2 * products, 0))
        return products / (cohort.lengths * length + 1e-9), distances / (cohort.usual_length + 1e-9)

    def put(self, word: int, model: Statistics, takes: Sequence[Frames]) -> None:
        timbres = self._deviations(takes)[..., 1:CEPSTRA].mean(axis=1)
        scatter = float((timbres**2).sum()) * len(self._scale) / (CEPSTRA - 1)
        self._set(word, _Word(self._generated(model), len(takes), scatter))
        self._store.put("scatter", word, (len(takes), scatter))

    def discard(self, word: int) -> None:
        self._words.pop(word, None)
        self._damped.discard(word)
        self._store.delete("scatter", word)
        self._cohort = None

    def fit_nuisance(self, takes_by_word: Iterable[Sequence[Frames]]) -> None:
        deviations = [self._deviations(takes) for takes in takes_by_word if len(takes) > 1]
        self._nuisance = Nuisance()
        if deviations:
            rows = np.concatenate(deviations).reshape(-1, len(self._scale))
            self._nuisance = Nuisance.fit(rows, _INBORN_SCATTER)
        self._store.put_arrays("nuisance", self._nuisance._asdict())
        for id_, word in self._words.items():
            self._set(id_, word)

    def _set(self, id_: int, word: _Word) -> None:
        self._words[id_], self._cohort = word, None
        self._damped.set(id_, self._nuisance.damp(word.contour).ravel())

    def _contour(self, frames: Frames, durations: Frames | None = None) -> Vectors:
        steps = step_weights(frames, _STEPS, durations) @ frames
        steps[:, 0] -= TYPICAL_LOUDNESS
        return np.asarray(steps * self._scale, np.float32)

    def _generated(self, model: Statistics) -> Vectors:
        return self._contour(model.means, model.frames.ravel() + np.float32(1e-3))

    def _deviations(self, takes: Sequence[Frames]) -> Vectors:
        contours = np.array([self._contour(frames) for frames in takes])
        return np.asarray(contours - contours.mean(axis=0))

    def _current(self) -> _Cohort:
        if self._cohort is None:
            contours, words = self._damped.matrix, self._words.values()
            centre = contours.sum(axis=0) / np.float32(len(contours) + _INBORN_WORDS)
            scatter = sum(word.timbre_scatter for word in words) + _INBORN_TAKES * _INBORN_TIMBRE_SPREAD
            repeats = sum(word.takes - 1 for word in words) + _INBORN_TAKES
            lengths, from_zero = (np.linalg.norm(each, axis=1) for each in (contours - centre, contours))
            self._cohort = _Cohort(centre, lengths, float(from_zero.mean()), scatter / repeats)
        return self._cohort
