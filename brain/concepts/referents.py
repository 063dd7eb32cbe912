"""Settles, as lessons accumulate, which stretch of an utterance was the name and which thing was meant."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice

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
_ALIKE_WITHIN = 0.3  # Of the likest. Among many things, the rest are look-alikes.
_MOST_ALIKE, _MOST_UNLIKE = 8, 12
_LEAST_ALIKE, _LEAST_UNLIKE = 2, 3
_REVISITED = 3  # Earlier episodes that each lesson thinks over again.
_MOVED = 0.06  # Of the utterance: a name that moves less than this stays.


class Referents:
    def __init__(self, archive: Archive, ear: Callable[[], Ear]) -> None:
        self._archive, self._ear = archive, cache(ear)
        self._whitened = lru_cache(256)(self._whiten)
        self._weighed: dict[int, int] = {}
        """The lesson at which each episode's rivals were last weighed."""
        self._compared: dict[int, int] = {}
        """With how many showings of its thing each phrase was last compared."""

    def settle(self, ids: list[int], number: int) -> tuple[dict[int, Episode], list[Sample]]:
        """Think over the newest episode and a few others. Returns those that changed, and new frames."""
        episodes = self._archive.episodes
        if max(len(self._weighed), len(self._compared)) > 2 * len(episodes):
            self._weighed, self._compared = (
                {id_: value for id_, value in notes.items() if id_ in episodes}
                for notes in (self._weighed, self._compared)
            )
        seen = [id_ for id_ in ids if episodes[id_].views]
        changed = self._settle_things(seen, number)
        samples = []
        for id_, name in self._find_names(seen):
            if np.abs(np.subtract(name, episodes[id_].name)).max() > _MOVED:
                changed[id_] = replace(changed.get(id_, episodes[id_]), name=name)
                samples.append(Sample(id_, Matrix.of(self._ear().frames(self._samples(id_, name)))))
                self._archive.reword(id_, Matrix.of(self._ear().summarise(samples[-1].features.array)))
        return changed, samples

    def _settle_things(self, ids: list[int], number: int) -> dict[int, Episode]:
        episodes, changed = self._archive.episodes, {}
        doubtful = sorted(
            (id_ for id_ in ids if episodes[id_].rivals), key=lambda id_: self._weighed.get(id_, -id_)
        )
        if not doubtful:
            return {}
        company = _Company(self._archive.words, ids, _ALIKE_WORD)
        for id_ in doubtful[: 1 + _REVISITED]:
            self._weighed[id_] = number
            if (episode := self._choose_thing(episodes[id_], *company.of(id_))) is not episodes[id_]:
                changed[id_] = episode
                self._archive.resight(id_, episode)
        return changed

    def _find_names(self, ids: list[int]) -> Iterator[tuple[int, tuple[float, float]]]:
        """For a few phrases whose thing has been shown again since they were last compared."""
        episodes = self._archive.episodes
        phrases = [id_ for id_ in reversed(ids) if episodes[id_].said_s > PHRASE_S]
        if not phrases:
            return
        # Neighbours share sounds with a name, so the latest lessons are the fairer contrast.
        latest = [id_ for id_ in islice(reversed(episodes), 2 * _MOST_UNLIKE) if episodes[id_].views]
        company, found = _Company(self._archive.sights, sorted({*ids, *latest}), _ALIKE_SIGHT), 0
        for id_ in phrases:
            alike, unlike = company.of(id_)
            if len(alike) > self._compared.get(id_, _LEAST_ALIKE - 1) and len(unlike) >= _LEAST_UNLIKE:
                self._compared[id_] = len(alike)
                same, other = ([self._whitened(each) for each in group] for group in (alike, unlike))
                yield id_, name_within(self._whitened(id_), same, other, self._ear().frame_s) or (0.0, 1.0)
                if (found := found + 1) > _REVISITED:
                    return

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

    def _samples(self, id_: int, stretch: tuple[float, float]) -> NDArray[np.float32]:
        return np.frombuffer(self._archive.clip(id_, stretch), "<i2").astype(np.float32)

    def _whiten(self, id_: int) -> Vectors:
        ear = self._ear()
        return np.asarray(ear.frames(self._samples(id_, (0.0, 1.0))) / np.sqrt(ear.variances), np.float32)


class _Company:
    """Which episodes are most like each one in some sense, and the latest that are unlike it."""

    def __init__(self, summaries: Summaries, ids: list[int], least_alike: float) -> None:
        centred = summaries.evidence(ids).centred
        units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
        self._ids, self._cosines, self._least_alike = np.array(ids), units @ units.T, least_alike
        np.fill_diagonal(self._cosines, _UNLIKE)

    def of(self, id_: int) -> tuple[list[int], list[int]]:
        cosines = self._cosines[np.searchsorted(self._ids, id_)]
        nearest = np.argsort(-cosines)[:_MOST_ALIKE]
        alike = nearest[cosines[nearest] > max(self._least_alike, cosines.max() - _ALIKE_WITHIN)]
        return self._ids[alike].tolist(), self._ids[cosines < _UNLIKE][-_MOST_UNLIKE:].tolist()
