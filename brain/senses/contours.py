"""How like each word an utterance is as a whole, and how much this brain's teachers vary.

An HMM takes its frames for independent, so a new voice or room counts against a word in every frame. A
contour pools the frames into a few steps, and compares directions, which a voice or room moves far less.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.hmm.bank import Frames, Statistics
from brain.rows import Rows
from brain.senses.mfcc import TYPICAL_LOUDNESS, step_weights
from brain.senses.nuisance import Nuisance, Vectors
from brain.store import Store

_STEPS = 6
_INBORN_WORDS = 1.5  # The mean of a few words is drawn towards that of all speech, which is zero.
_INBORN_SCATTER = 10.0 * _STEPS
_INBORN_AGREEMENT, _INBORN_TAKES = 0.65, 4.0


class _Word(NamedTuple):
    contour: Vectors
    takes: float
    scatter: float
    """Of the takes' contours about their mean."""


class _Cohort(NamedTuple):
    centre: Vectors
    lengths: Vectors
    """Of each word's damped contour, from the centre."""
    agreement: float


class Contours:
    """The words are in the order of `ids`."""

    def __init__(self, variances: Frames, store: Store, models: dict[int, Statistics]) -> None:
        self._store = store
        self._scale = 1 / np.sqrt(variances * len(variances))
        self._nuisance = Nuisance(**store.get_arrays("nuisance") or {})
        self._words: dict[int, _Word] = {}
        self._damped = Rows()
        self._cohort: _Cohort | None = None
        scatters = store.all("scatter", tuple[float, float])
        for word, model in models.items():
            self._set(word, _Word(self._generated(model), *scatters.get(word, (1.0, 0.0))))

    @property
    def ids(self) -> list[int]:
        return self._damped.ids

    @property
    def agreement(self) -> float:
        """The cosine between two takes of a word: about 0.65 in one voice, and less in many, or in noise."""
        return self._current().agreement

    def takes(self, word: int) -> float:
        return self._words[word].takes

    def cosines(self, frames: Frames) -> NDArray[np.float64]:
        """With the contour that each word's HMM generates, both taken from the mean of all words."""
        cohort = self._current()
        heard = self._nuisance.damp(self._contour(frames)).ravel() - cohort.centre
        products = self._damped.matrix @ heard - cohort.centre @ heard
        return np.asarray(products / (cohort.lengths * np.linalg.norm(heard) + 1e-9), np.float64)

    def put(self, word: int, model: Statistics, takes: Sequence[Frames]) -> None:
        scatter = float((self._deviations(takes) ** 2).sum())
        self._set(word, _Word(self._generated(model), len(takes), scatter))
        self._store.put("scatter", word, (len(takes), scatter))

    def discard(self, word: int) -> None:
        self._words.pop(word, None)
        self._damped.discard(word)
        self._store.delete("scatter", word)
        self._cohort = None

    def fit_nuisance(self, takes_by_word: Iterable[Sequence[Frames]]) -> None:
        deviations = [self._deviations(takes) for takes in takes_by_word if len(takes) > 1]
        self._nuisance = (
            Nuisance.fit(np.concatenate(deviations), _INBORN_SCATTER) if deviations else Nuisance()
        )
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
        return np.asarray(contours - contours.mean(axis=0)).reshape(-1, len(self._scale))

    def _current(self) -> _Cohort:
        if self._cohort is None:
            centre, squares = _centred(self._damped.matrix)
            contours, takes, scatters = (np.array(part) for part in zip(*self._words.values(), strict=True))
            repeats = float((takes - 1).sum())
            noise = scatters.sum() / max(repeats, 1)
            signal = max(1e-6, float((_centred(contours.reshape(len(takes), -1))[1] - noise / takes).mean()))
            agreement = (repeats * signal / (signal + noise) + _INBORN_TAKES * _INBORN_AGREEMENT) / (
                repeats + _INBORN_TAKES
            )
            self._cohort = _Cohort(centre, np.sqrt(squares), agreement)
        return self._cohort


def _centred(contours: Vectors) -> tuple[Vectors, Vectors]:
    """The centre, and each row's squared distance from it."""
    centre = contours.sum(axis=0) / np.float32(len(contours) + _INBORN_WORDS)
    squares = np.einsum("wd,wd->w", contours, contours) - 2 * contours @ centre + centre @ centre
    return centre, np.maximum(squares, 0)
