"""Turns each lesson or edit into a revision, by regrouping the episodes around it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from brain.concepts.archive import Archive
from brain.concepts.episode import Episode, Showing
from brain.concepts.grouping import NO_THING, Evidence, group
from brain.concepts.referents import Referents
from brain.concepts.settings import ConceptSettings
from brain.distances import squared_distances
from protocols.care import Change, Forget, Merge, Rename, Undo
from protocols.mind import Revision, Sample

# A wider neighbourhood costs more, and its far side is regrouped without the neighbours that define it.
_MOST_SHELVES = 16


class Learned(NamedTuple):
    revision: Revision
    episode: int
    concept: int | None


class Regrouper:
    def __init__(self, settings: ConceptSettings, archive: Archive, referents: Referents) -> None:
        self._settings, self._archive, self._referents = settings, archive, referents
        nothing = Evidence(np.zeros((1, 1), np.float32), np.ones(1, np.bool_), 0.0)
        group(nothing, nothing, settings, ())  # Compiles before the first lesson.

    def learn(self, showing: Showing, number: int) -> Learned:
        new = self._archive.remember(showing)
        ids = self._neighbourhood(new)
        settled, recut = self._referents.settle(ids, number)
        episodes = self._regroup({id_: self._archive.episodes[id_] for id_ in ids} | settled)
        concept = episodes[new].concept
        # A merge must hold however far later lessons outnumber those that were merged.
        bonds = (each.bond for each in episodes.values() if each.bond and each.concept == concept)
        episodes[new].bond = None if concept is None else next(bonds, None)
        evicted = self._evict(episodes, new, number)
        revision = self._archive.revise({**episodes, **dict.fromkeys(evicted)}, number)
        samples = {new: Sample(new, showing.utterance.frames)} | {sample.id: sample for sample in recut}
        revision.senses["hearing"].added.extend(
            sample for id_, sample in samples.items() if id_ not in evicted
        )
        return Learned(revision, new, concept)

    def objection(self, change: Change) -> str:
        """Why an edit cannot be made, if it cannot."""
        if isinstance(change, Undo):
            held = change.episode in self._archive.episodes
            return "" if held else "that lesson is no longer held apart from the others"
        for concept in (change.concept, change.into) if isinstance(change, Merge) else (change.concept,):
            if self._archive.resolve(concept) not in self._archive.model.concepts:
                return f"there is no concept {concept}"
        return ""

    def edit(self, change: Change, number: int) -> Revision:
        archive = self._archive
        changes: dict[int, Episode | None] = {}
        match change:
            case Rename():
                archive.rename(archive.resolve(change.concept), change.name.strip())
            case Merge():
                changes |= self._merge(archive.resolve(change.concept), archive.resolve(change.into))
            case Forget():
                changes = dict.fromkeys(self._traces(archive.resolve(change.concept)))
            case Undo():
                others = {id_: archive.episodes[id_] for id_ in self._neighbourhood(change.episode)}
                del others[change.episode]
                changes = {**(self._regroup(others) if others else {}), change.episode: None}
        return replace(archive.revise(changes, number), scrub=isinstance(change, Forget | Undo))

    def _merge(self, concept: int, into: int) -> dict[int, Episode]:
        if concept == into:
            return {}
        archive, bond = self._archive, self._archive.new_id()
        ids = [*archive.episodes_of(into), *archive.episodes_of(concept)]
        merged = {id_: replace(archive.episodes[id_], concept=into, bond=bond) for id_ in ids}
        self._file_views(merged, archive.episodes_of(concept))
        archive.bequeath(concept, into)
        return merged

    def _traces(self, concept: int) -> list[int]:
        """A concept's episodes, and any others in which its name was said."""
        names = self._archive.model.names_of(concept)
        episodes = self._archive.episodes.items()
        return [id_ for id_, episode in episodes if episode.concept == concept or episode.word in names]

    def _neighbourhood(self, centre: int) -> list[int]:
        """An episode, and the whole shelves of those nearest to it in either sense."""
        archive, room = self._archive, self._settings.neighbourhood
        ranked = [
            *enumerate(archive.words.nearest(centre, room)),
            *enumerate(archive.sights.nearest(centre, room)),
        ]
        ids = {centre, *archive.shelves.get(archive.episodes[centre].shelf, ())}
        shelves = 0
        for _, neighbour in sorted(ranked):
            if neighbour not in ids:
                if len(ids) > room or (shelves := shelves + 1) > _MOST_SHELVES:
                    break
                ids |= archive.shelves[archive.episodes[neighbour].shelf]
        return sorted(ids)

    def _regroup(self, before: dict[int, Episode]) -> dict[int, Episode]:
        """The episodes as they should now be. One that has not moved is the same object as before."""
        archive = self._archive
        ids, old = list(before), list(before.values())
        heard, seen = archive.words.evidence(ids), archive.sights.evidence(ids)
        groups = group(heard, seen, self._settings, archive.model.met.values())
        things = _with_bonds(_with_unseen(groups.things.tolist(), groups.words.tolist(), old), old)
        words = self._keep_ids(groups.words.tolist(), [episode.word for episode in old])
        concepts = self._keep_ids(things, [episode.concept for episode in old])
        episodes = {
            id_: was
            if (word, concept) == (was.word, was.concept)
            else replace(was, word=word, concept=concept)
            for id_, was, word, concept in zip(ids, old, words, concepts, strict=True)
        }
        unfiled = [
            id_
            for id_, episode in episodes.items()
            if episode.concept != before[id_].concept
            or episode.views.keys() != archive.episodes[id_].views.keys()
        ]
        self._file_views(episodes, unfiled)
        for gone in sorted({was.concept for was in old if was.concept is not None}.difference(concepts)):
            heirs = Counter(new for was, new in zip(old, concepts, strict=True) if was.concept == gone)
            archive.bequeath(gone, heirs.most_common(1)[0][0])
        return episodes

    def _keep_ids(self, labels: list[int], old_ids: Sequence[int | None]) -> list[int | None]:
        """Give each group the old id that most of its members had, or else a new one."""
        pairs = zip(labels, old_ids, strict=True)
        overlaps = Counter((label, old) for label, old in pairs if old is not None and label != NO_THING)
        id_of: dict[int, int | None] = {NO_THING: None}
        taken = set()
        for label, old in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair[1])):
            if label not in id_of and old not in taken:
                id_of[label] = old
                taken.add(old)
        for label in labels:
            if label not in id_of:
                id_of[label] = self._archive.new_id()
        return [id_of[label] for label in labels]

    def _file_views(self, episodes: dict[int, Episode], moved: list[int]) -> None:
        """Give each view that has changed concept the state of a like view there, or else a new state."""
        views = self._archive.views
        for id_ in moved:
            episodes[id_].views = dict.fromkeys(episodes[id_].views)
        for episode in (episodes[id_] for id_ in moved if episodes[id_].concept is not None):
            kin = (other for other in episodes.values() if other.concept == episode.concept)
            filed = {view: state for other in kin for view, state in other.views.items() if state is not None}
            known = views.of(list(filed))
            for view in episode.views:
                distances = ((known - views.of([view])) ** 2).sum(axis=1)
                if distances.min(initial=np.inf) < self._settings.same_view:
                    episode.views[view] = list(filed.values())[int(distances.argmin())]
                else:
                    episode.views[view] = self._archive.new_id()

    def _evict(self, episodes: dict[int, Episode], new: int, number: int) -> list[int]:
        """Hold the new episode's shelf to its quota. The nearest of those that stay takes each count."""
        ids = [id_ for id_, episode in episodes.items() if episode.shelf == episodes[new].shelf]
        evicted = []
        while len(ids) > self._settings.quota:
            joint = np.hstack(
                [sense.evidence(ids).centred for sense in (self._archive.words, self._archive.sights)]
            )
            distances = squared_distances(joint, joint)
            np.fill_diagonal(distances, np.inf)
            # The new episode is last. It stays for now, so that it can be undone.
            weights, redundancy = [episodes[id_].weight for id_ in ids[:-1]], distances[:-1].min(axis=1)
            # Dropping only the most redundant would leave a shelf of oddities. So every other time, the
            # oldest of those that the fewest showings have resembled goes instead.
            dropped = int(np.argmin(weights) if number % 2 else redundancy.argmin())
            heir = ids[int(distances[dropped, :-1].argmin())]
            evicted.append(ids.pop(dropped))
            gone, kept = episodes[evicted[-1]], episodes[heir]
            episodes[heir] = replace(kept, weight=kept.weight + gone.weight, bond=kept.bond or gone.bond)
        return evicted


def _with_unseen(things: list[int], words: list[int], episodes: list[Episode]) -> list[int]:
    """A thing that was sensed but not seen is whatever its word names."""
    return [
        word if episode.sensed and not episode.views else thing
        for thing, word, episode in zip(things, words, episodes, strict=True)
    ]


def _with_bonds(things: list[int], episodes: list[Episode]) -> list[int]:
    """Keep together the things that a user merged. One stray episode does not draw in a third."""
    sizes, bonded = Counter(things), defaultdict(list)
    for (bond, thing), count in Counter(zip((e.bond for e in episodes), things, strict=True)).items():
        if bond is not None and thing != NO_THING and (count > 1 or 4 * count >= sizes[thing]):
            bonded[bond].append(thing)
    for members in bonded.values():
        things = [members[0] if thing in members else thing for thing in things]
    return things
