"""Settles, as lessons accumulate, which stretch of an utterance was the name and which thing was meant."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from brain.concepts.archive import Archive
from brain.concepts.episode import Episode
from brain.concepts.situations import Vectors, name_within, thing_meant
from brain.concepts.summaries import Summaries
from brain.senses.ears import Ear
from brain.senses.utterances import PHRASE_S
from protocols.mind import Matrix, Sample

_ALIKE_SIGHT, _ALIKE_WORD, _UNLIKE = 0.45, 0.4, 0.25
_MOST_ALIKE, _MOST_UNLIKE = 8, 12
_LEAST_ALIKE, _LEAST_UNLIKE = 2, 3
_REVISITED = 3  # Earlier episodes that each lesson thinks over again, in turn.
_MOVED = 0.06  # Of the utterance: a name that moves less than this stays.


class Referents:
    def __init__(self, archive: Archive, ear: Callable[[], Ear]) -> None:
        self._archive, self._ear = archive, cache(ear)
        self._whitened = lru_cache(256)(self._whiten)
        self._examined: dict[int, int] = {}

    def settle(self, ids: list[int], number: int) -> tuple[dict[int, Episode], list[Sample]]:
        """Think over the newest episode and a few others. Returns those that changed, and new frames."""
        episodes = self._archive.episodes
        unsettled = [
            id_
            for id_ in ids
            if episodes[id_].rivals or (episodes[id_].views and episodes[id_].said_s > PHRASE_S)
        ]
        self._examined = {id_: when for id_, when in self._examined.items() if id_ in episodes}
        unsettled.sort(key=lambda id_: self._examined.get(id_, -id_))
        changed, samples = {}, []
        if unsettled:
            words, sights = _cosines(self._archive.words, ids), _cosines(self._archive.sights, ids)
        for id_ in unsettled[: 1 + _REVISITED]:
            self._examined[id_] = number
            episode = episodes[id_]
            if episode.rivals:
                episode = self._choose_thing(episode, *self._company(ids, words(id_), _ALIKE_WORD))
            if episode.said_s > PHRASE_S:
                name = self._find_name(id_, *self._company(ids, sights(id_), _ALIKE_SIGHT))
                if np.abs(np.subtract(name, episode.name)).max() > _MOVED:
                    episode = replace(episode, name=name)
                    samples.append(Sample(id_, Matrix.of(self._ear().frames(self._samples(id_, name)))))
                    self._archive.reword(id_, Matrix.of(self._ear().summarise(samples[-1].features.array)))
            if episode is not episodes[id_]:
                changed[id_] = episode
                self._archive.resight(id_, episode)
        return changed, samples

    def _company(self, ids: list[int], cosines: Vectors, least: float) -> tuple[list[int], list[int]]:
        """The episodes with a view that are most like this one in some sense, and a spread of unlike ones."""
        seen = [
            (cosine, id_)
            for cosine, id_ in zip(cosines.tolist(), ids, strict=True)
            if self._archive.episodes[id_].views
        ]
        alike = [id_ for cosine, id_ in sorted(seen, reverse=True)[:_MOST_ALIKE] if cosine > least]
        return alike, [id_ for cosine, id_ in seen if cosine < _UNLIKE][-_MOST_UNLIKE:]

    def _in_view(self, episode: Episode) -> Vectors:
        return self._archive.views.of([next(iter(episode.views)), *episode.rivals])

    def _choose_thing(self, episode: Episode, alike: list[int], unlike: list[int]) -> Episode:
        if not alike:
            return episode
        same_word, other_words = (
            [self._in_view(self._archive.episodes[id_]) for id_ in ids] for ids in (alike, unlike)
        )
        meant = thing_meant(self._in_view(episode), same_word, other_words)
        if meant == 0:
            return episode
        candidates = [next(iter(episode.views)), *episode.rivals]
        return replace(episode, views={candidates.pop(meant): None}, rivals=candidates)

    def _find_name(self, id_: int, alike: list[int], unlike: list[int]) -> tuple[float, float]:
        if len(alike) < _LEAST_ALIKE or len(unlike) < _LEAST_UNLIKE:
            return self._archive.episodes[id_].name
        same_thing, other_things = ([self._whitened(other) for other in ids] for ids in (alike, unlike))
        return name_within(self._whitened(id_), same_thing, other_things, self._ear().frame_s) or (0.0, 1.0)

    def _samples(self, id_: int, stretch: tuple[float, float]) -> NDArray[np.float32]:
        return np.frombuffer(self._archive.clip(id_, stretch), "<i2").astype(np.float32)

    def _whiten(self, id_: int) -> Vectors:
        ear = self._ear()
        return np.asarray(ear.frames(self._samples(id_, (0.0, 1.0))) / np.sqrt(ear.variances), np.float32)


def _cosines(summaries: Summaries, ids: list[int]) -> Callable[[int], Vectors]:
    """Of one episode with each of `ids`. With itself it is neither alike nor unlike."""
    centred = summaries.evidence(ids).centred
    units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    return lambda id_: np.where(np.equal(ids, id_), np.float32(_UNLIKE), units @ units[ids.index(id_)])
