"""The episodes that the brain remembers, and their regrouping after each lesson."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from brain.concepts.episode import Episode, Showing
from brain.concepts.grouping import NO_THING, Evidence, group
from brain.concepts.model import ConceptModel
from brain.concepts.settings import ConceptSettings
from brain.rows import Rows
from brain.store import Store
from protocols.mind import Matrix, Regrouping, Revision, Sample

# Episodes are filed under their concept or, if they have none, their word.
Shelf = tuple[str, int | None]


def _shelf(episode: Episode) -> Shelf:
    return ("word", episode.word) if episode.concept is None else ("concept", episode.concept)


class _Summaries(Rows):
    """One sense's summary of each episode, with their running mean."""

    def __init__(self) -> None:
        super().__init__()
        self._total: NDArray[np.float64] | float = 0.0
        self._squares = 0.0

    def set(self, id_: int, vector: NDArray[np.float32]) -> None:
        super().set(id_, vector)
        self._total, self._squares = (
            self._total + vector.astype(np.float64),
            self._squares + float(vector @ vector),
        )

    def discard(self, id_: int) -> None:
        if id_ in self:
            vector = self.of([id_])[0]
            self._total, self._squares = self._total - vector, self._squares - float(vector @ vector)
        super().discard(id_)

    def evidence(self, ids: list[int]) -> Evidence:
        present = np.array([id_ in self for id_ in ids])
        centred = np.zeros((len(ids), max(1, self.matrix.shape[1])), np.float32)
        if not present.any():
            return Evidence(centred, present, 0.0)
        mean = np.asarray(self._total / len(self), np.float32)
        centred[present] = self.of([id_ for id_ in ids if id_ in self]) - mean
        return Evidence(centred, present, self._squares / len(self) - float(mean @ mean))

    def nearest(self, id_: int, most: int) -> list[int]:
        """Summaries all have about the same length, so the largest products are the nearest."""
        if id_ not in self:
            return []
        unlikeness = self.matrix @ -self.of([id_])[0]
        rows = np.argpartition(unlikeness, most)[:most] if len(self) > most else np.arange(len(self))
        return [self.ids[row] for row in rows[np.argsort(unlikeness[rows], kind="stable")].tolist()]


class EpisodeMemory:
    """Call `learn` within a transaction of the store."""

    def __init__(self, settings: ConceptSettings, store: Store) -> None:
        self._settings, self._store = settings, store
        self.model = ConceptModel(store)
        self._episodes = store.all("episode", Episode)
        self._shelves: dict[Shelf, set[int]] = defaultdict(set)
        for id_, episode in self._episodes.items():
            self._shelve(id_, episode)
        self._words, self._sights, self._views = _Summaries(), _Summaries(), Rows()
        self._voices = store.all("voice", int)
        self._next_id = store.get("next id", 0, int) or 1
        if store.writable:
            for id_, view in store.all("view", Matrix).items():
                self._views.set(id_, view.array[0])
            for id_, word in store.all("word", Matrix).items():
                self._summarise(id_, word)
            nothing = Evidence(np.zeros((1, 1), np.float32), np.ones(1, np.bool_), 0.0)
            group(nothing, nothing, settings)  # Compiles before the first lesson.

    def resolve(self, concept: int) -> int:
        """The concept that a merged one became."""
        while (survivor := self._store.get("merged", concept, int)) is not None:
            concept = survivor
        return concept

    def learn(self, showing: Showing, number: int) -> tuple[Revision, int | None]:
        """Remember a showing and regroup around it. Returns what changed, and the showing's concept."""
        new = self._remember(showing)
        ids = self._neighbourhood(new)
        before = {id_: self._episodes[id_] for id_ in ids}
        after = self._regroup(before)
        concept = after[new].concept
        self._evict(after, new, number)
        revision = self._revise(before, after, number)
        if new in after:
            revision.senses["hearing"].added.append(Sample(new, showing.utterance.frames))
        self._store.put("next id", 0, self._next_id)
        return revision, concept

    def _new_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def _remember(self, showing: Showing) -> int:
        id_ = self._new_id()
        episode = self._episodes[id_] = Episode()
        for sighting in showing.sightings:
            if sighting.summary is not None:
                view = self._new_id()
                episode.views[view] = None
                self._views.set(view, sighting.summary.array[0])
                self._store.put("view", view, sighting.summary)
                self._store.put("crop", view, sighting.crop_jpeg)
        self._summarise(id_, showing.utterance.summary)
        self._store.put("word", id_, showing.utterance.summary)
        self._store.put("clip", id_, showing.utterance.pcm)
        return id_

    def _summarise(self, id_: int, word: Matrix) -> None:
        self._words.set(id_, word.array[0])
        if views := list(self._episodes[id_].views):
            self._sights.set(id_, self._views.of(views).mean(axis=0))

    def _shelve(self, id_: int, episode: Episode) -> None:
        self._shelves[_shelf(episode)].add(id_)
        self.model.count(episode, +1)

    def _unshelve(self, id_: int, episode: Episode) -> None:
        self._shelves[_shelf(episode)].remove(id_)
        if not self._shelves[_shelf(episode)]:
            del self._shelves[_shelf(episode)]
        self.model.count(episode, -1)

    def _neighbourhood(self, new: int) -> list[int]:
        """The new episode, and the whole shelves of those nearest to it in either sense."""
        room = self._settings.neighbourhood
        ranked = [*enumerate(self._words.nearest(new, room)), *enumerate(self._sights.nearest(new, room))]
        ids = {new}
        for _, neighbour in sorted(ranked):
            if neighbour not in ids:
                if len(ids) > room:
                    break
                ids |= self._shelves[_shelf(self._episodes[neighbour])]
        return sorted(ids)

    def _regroup(self, before: dict[int, Episode]) -> dict[int, Episode]:
        ids, old = list(before), list(before.values())
        groups = group(self._words.evidence(ids), self._sights.evidence(ids), self._settings)
        words = self._keep_ids(groups.words.tolist(), [episode.word for episode in old])
        concepts = self._keep_ids(groups.things.tolist(), [episode.concept for episode in old])
        after = {
            id_: episode
            if (word, concept) == (episode.word, episode.concept)
            else msgspec.structs.replace(episode, word=word, concept=concept)
            for id_, episode, word, concept in zip(ids, old, words, concepts, strict=True)
        }
        moved = [id_ for id_ in ids if after[id_].concept != before[id_].concept]
        for id_ in moved:
            after[id_].views = dict.fromkeys(after[id_].views)
        for id_ in moved:
            self._file_views(after[id_], list(after.values()))
        for gone in {episode.concept for episode in old} - {None, *concepts}:
            heirs = Counter(
                new for episode, new in zip(old, concepts, strict=True) if episode.concept == gone
            )
            self._store.put("merged", gone or 0, heirs.most_common(1)[0][0])
        return after

    def _keep_ids(self, labels: list[int], old_ids: Sequence[int | None]) -> list[int | None]:
        """Give each group the old id that most of its members had, or else a new one."""
        overlaps = Counter(
            (label, old)
            for label, old in zip(labels, old_ids, strict=True)
            if old is not None and label != NO_THING
        )
        id_of: dict[int, int | None] = {NO_THING: None}
        taken = set()
        for label, old in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair[1])):
            if label not in id_of and old not in taken:
                id_of[label] = old
                taken.add(old)
        for label in labels:
            if label not in id_of:
                id_of[label] = self._new_id()
        return [id_of[label] for label in labels]

    def _file_views(self, episode: Episode, neighbours: list[Episode]) -> None:
        """Give each view the state of a like view of the same concept, or else a new state."""
        if episode.concept is None:
            return
        filed = {
            view: state
            for other in neighbours
            if other.concept == episode.concept
            for view, state in other.views.items()
            if state is not None
        }
        known = self._views.of(list(filed))
        for view in episode.views:
            distances = ((known - self._views.of([view])) ** 2).sum(axis=1)
            alike = distances.min(initial=np.inf) < self._settings.same_view
            episode.views[view] = list(filed.values())[int(distances.argmin())] if alike else self._new_id()

    def _evict(self, episodes: dict[int, Episode], new: int, number: int) -> None:
        """Hold the new episode's shelf to its quota. The nearest of those that stay takes the count."""
        ids = [id_ for id_, episode in episodes.items() if _shelf(episode) == _shelf(episodes[new])]
        while len(ids) > self._settings.quota:
            joint = np.hstack((self._words.evidence(ids).centred, self._sights.evidence(ids).centred))
            products = joint @ joint.T
            distances = np.diag(products)[:, None] + np.diag(products) - 2 * products
            np.fill_diagonal(distances, np.inf)
            weights = [episodes[id_].weight for id_ in ids]
            # Dropping only the most redundant would leave a shelf of oddities. So every other time, the
            # oldest of those that the fewest showings have resembled goes instead.
            redundant = divmod(int(distances.argmin()), len(ids))
            dropped = (
                int(np.argmin(weights)) if number % 2 else min(redundant, key=lambda i: (weights[i], -i))
            )
            kept = int(distances[dropped].argmin())
            episodes[ids[kept]] = msgspec.structs.replace(
                episodes[ids[kept]], weight=weights[kept] + weights[dropped]
            )
            del episodes[ids.pop(dropped)]

    def _revise(self, before: dict[int, Episode], after: dict[int, Episode], number: int) -> Revision:
        """Put the new grouping in place of the old, and describe the difference to the other workers."""
        hearing, sight = Regrouping(), Regrouping()
        touched = set()
        for id_, old in before.items():
            new = after.get(id_)
            if new is old:
                continue
            touched |= {old.concept, new.concept if new else None}
            if old.word is not None:
                self._unshelve(id_, old)
            if new is None:
                self._forget(id_)
                hearing.dropped.append(id_)
            else:
                self._episodes[id_] = new
                self._shelve(id_, new)
                self._store.put("episode", id_, new)
                if new.word is not None and new.word != old.word:
                    hearing.states[id_] = new.word
            for view, old_state in old.views.items():
                state = new.views[view] if new else None
                if state is None and old_state is not None:
                    sight.dropped.append(view)
                elif new and new.concept is not None and state is not None and state != old_state:
                    sight.states[view], sight.owners[state] = state, new.concept
                    if old_state is None:
                        sight.added.append(Sample(view, Matrix.of(self._views.of([view]))))
        voices = self._choose_voices(sorted(concept for concept in touched if concept is not None))
        return Revision(number=number, senses={"hearing": hearing, "sight": sight}, voices=voices)

    def _forget(self, id_: int) -> None:
        for view in self._episodes.pop(id_).views:
            self._views.discard(view)
            self._store.delete("view", view)
            self._store.delete("crop", view)
        self._words.discard(id_)
        self._sights.discard(id_)
        for kind in ("episode", "word", "clip"):
            self._store.delete(kind, id_)

    def _choose_voices(self, concepts: list[int]) -> dict[int, bytes]:
        """For each concept, the most typical recording of its commonest word, where that has changed."""
        voices = {}
        for concept in concepts:
            ids = sorted(self._shelves.get(("concept", concept), ()))
            if not ids:
                self._voices.pop(concept, None)
                self._store.delete("voice", concept)
                voices[concept] = b""
                continue
            name = Counter(self._episodes[id_].word for id_ in ids).most_common(1)[0][0]
            ids = [id_ for id_ in ids if self._episodes[id_].word == name]
            summaries = self._words.of(ids)
            typical = ids[int((summaries @ summaries.mean(axis=0)).argmax())]
            if typical != self._voices.get(concept):
                self._voices[concept] = typical
                self._store.put("voice", concept, typical)
                voices[concept] = self._store.get("clip", typical, bytes) or b""
        return voices
