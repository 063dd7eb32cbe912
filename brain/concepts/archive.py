"""The episodes that the brain remembers, in memory and on disk. Write within a transaction of the store."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from brain.concepts.episode import Episode, Showing
from brain.concepts.model import ConceptModel
from brain.concepts.summaries import Summaries
from brain.rows import Rows
from brain.store import Store
from protocols.care import Card, Keepsakes
from protocols.mind import Matrix, Regrouping, Revision, Sample

_KEEPSAKE_PICTURES = 6


class Archive:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.model = ConceptModel(store)
        self.episodes = store.all("episode", Episode)
        self.shelves: dict[tuple[str, int | None], set[int]] = defaultdict(set)
        for id_, episode in self.episodes.items():
            self._shelve(id_, episode)
        self.words, self.sights, self.views = Summaries(), Summaries(), Rows()
        self.names = store.all("name", str)
        self._voices = store.all("voice", int)
        self._next_id = store.get("next id", 0, int) or 1
        if store.writable:
            for id_, view in store.all("view", Matrix).items():
                self.views.set(id_, view.array[0])
            for id_, word in store.all("word", Matrix).items():
                self.words.set(id_, word.array[0])
                self.resight(id_, self.episodes[id_])

    def new_id(self) -> int:
        """Episodes, samples, states and concepts share one count, and no id is used twice."""
        self._next_id += 1
        return self._next_id - 1

    def episodes_of(self, concept: int) -> list[int]:
        return sorted(self.shelves.get(("concept", concept), ()))

    def resolve(self, concept: int) -> int:
        """The concept that a merged one became."""
        while (survivor := self._store.get("merged", concept, int)) is not None:
            concept = survivor
        return concept

    def bequeath(self, concept: int, heir: int | None) -> None:
        """Note that a concept has become part of another."""
        if heir is not None:
            self._store.put("merged", concept, heir)
            self.rename(heir, self.names.get(heir) or self.names.get(concept, ""))
        self.rename(concept, "")

    def rename(self, concept: int, name: str) -> None:
        if name:
            self.names[concept] = name
            self._store.put("name", concept, name)
        elif self.names.pop(concept, None):
            self._store.delete("name", concept)

    def cards(self) -> list[Card]:
        links = self.model.links()
        return [
            Card(
                concept=concept,
                name=self.names.get(concept, ""),
                met=self.model.met[concept],
                links=links[concept],
            )
            for concept in self.model.concepts
        ]

    def keepsakes(self, concept: int) -> Keepsakes:
        survivor = self.resolve(concept)
        views = [view for id_ in self.episodes_of(survivor) for view in self.episodes[id_].views]
        spread_out = views[:: max(1, -(-len(views) // _KEEPSAKE_PICTURES))]
        crops = [self._store.get("crop", view, bytes) or b"" for view in spread_out]
        return Keepsakes(concept=concept, crops_jpeg=crops, pcm=self._voice(survivor))

    def _voice(self, concept: int) -> bytes:
        id_ = self._voices.get(concept)
        return self.clip(id_, self.episodes[id_].name) if id_ else b""

    def clip(self, id_: int, stretch: tuple[float, float]) -> bytes:
        pcm = self._store.get("clip", id_, bytes) or b""
        start, end = (2 * round(fraction * len(pcm) / 2) for fraction in stretch)
        return pcm[start:end]

    def remember(self, showing: Showing) -> int:
        """Add an episode that has no word or concept yet. A revision must follow."""
        id_, utterance = self.new_id(), showing.utterance
        views = [self._keep_view(each.summary, each.crop_jpeg) for each in showing.sightings if each.summary]
        rivals = [rival for each in showing.sightings[:1] for rival in each.rivals]
        self.episodes[id_] = Episode(
            views=dict.fromkeys(views),
            rivals=[self._keep_view(rival.summary, rival.crop_jpeg) for rival in rivals],
            said_s=utterance.end_s - utterance.t_s,
            sensed=showing.sensed,
        )
        self.reword(id_, utterance.summary)
        self.resight(id_, self.episodes[id_])
        self._store.put("clip", id_, utterance.pcm)
        return id_

    def _keep_view(self, summary: Matrix, crop_jpeg: bytes) -> int:
        view = self.new_id()
        self.views.set(view, summary.array[0])
        self._store.put("view", view, summary)
        self._store.put("crop", view, crop_jpeg)
        return view

    def _drop_views(self, views: Iterable[int]) -> None:
        for view in views:
            self.views.discard(view)
            self._store.delete("view", view)
            self._store.delete("crop", view)

    def reword(self, id_: int, summary: Matrix) -> None:
        self.words.set(id_, summary.array[0])
        self._store.put("word", id_, summary)

    def resight(self, id_: int, episode: Episode) -> None:
        if episode.views:
            self.sights.set(id_, self.views.of(list(episode.views)).mean(axis=0))

    def _shelve(self, id_: int, episode: Episode) -> None:
        self.shelves[episode.shelf].add(id_)
        self.model.count(episode, +1)

    def _unshelve(self, id_: int, episode: Episode) -> None:
        self.shelves[episode.shelf].remove(id_)
        if not self.shelves[episode.shelf]:
            del self.shelves[episode.shelf]
        self.model.count(episode, -1)

    def revise(self, changes: dict[int, Episode | None], number: int) -> Revision:
        """Replace episodes, or with None forget them, and describe the difference to the other workers."""
        hearing, sight = Regrouping(), Regrouping()
        touched, recut = set(), set()
        for id_, new in changes.items():
            old = self.episodes[id_]
            if new is old:
                continue
            touched |= {old.concept, new.concept if new else None}
            if old.word is not None:
                self._unshelve(id_, old)
            self._describe_views(old, new, sight)
            self._drop_views({*old.views, *old.rivals} - ({*new.views, *new.rivals} if new else set()))
            if new is None:
                self._forget(id_)
                hearing.dropped.append(id_)
                continue
            self.episodes[id_] = new
            self._shelve(id_, new)
            self._store.put("episode", id_, new)
            if new.word is not None and (new.word, new.name) != (old.word, old.name):
                hearing.states[id_] = new.word
                recut.add(id_)
        self._store.put("next id", 0, self._next_id)
        concepts = sorted(concept for concept in touched if concept is not None)
        voices = {
            concept: self._voice(concept)
            for concept in concepts
            if self._choose_voice(concept) or self._voices.get(concept) in recut
        }
        names = {c: self.episodes[self._voices[c]].word or 0 for c in concepts if c in self._voices}
        return Revision(
            number=number, senses={"hearing": hearing, "sight": sight}, voices=voices, names=names
        )

    def _describe_views(self, old: Episode, new: Episode | None, sight: Regrouping) -> None:
        for view in old.views | (new.views if new else {}):
            old_state, state = old.views.get(view), new.views.get(view) if new else None
            if state is None and old_state is not None:
                sight.dropped.append(view)
            elif new and new.concept is not None and state is not None and state != old_state:
                sight.states[view], sight.owners[state] = state, new.concept
                if old_state is None:
                    sight.added.append(Sample(view, Matrix.of(self.views.of([view]))))

    def _forget(self, id_: int) -> None:
        del self.episodes[id_]
        self.words.discard(id_)
        self.sights.discard(id_)
        for kind in ("episode", "word", "clip"):
            self._store.delete(kind, id_)

    def _choose_voice(self, concept: int) -> bool:
        """Pick the most typical recording of the concept's commonest word. True if that is a change."""
        ids = self.episodes_of(concept)
        if not ids:
            self._store.delete("voice", concept)
            self.rename(concept, "")
            return self._voices.pop(concept, None) is not None
        name = Counter(self.episodes[id_].word for id_ in ids).most_common(1)[0][0]
        ids = [id_ for id_ in ids if self.episodes[id_].word == name]
        summaries = self.words.of(ids)
        typical = ids[int((summaries @ summaries.mean(axis=0)).argmax())]
        if typical == self._voices.get(concept):
            return False
        self._voices[concept] = typical
        self._store.put("voice", concept, typical)
        return True
