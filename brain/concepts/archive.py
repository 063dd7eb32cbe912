"""The episodes that the brain remembers, in memory and on disk. Write within a transaction of the store."""

from collections import Counter, defaultdict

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
                self._summarise(id_, word)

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
        views = [view for id_ in self.episodes_of(concept) for view in self.episodes[id_].views]
        spread_out = views[:: max(1, -(-len(views) // _KEEPSAKE_PICTURES))]
        crops = [self._store.get("crop", view, bytes) or b"" for view in spread_out]
        return Keepsakes(concept=concept, crops_jpeg=crops, pcm=self._voice(concept))

    def _voice(self, concept: int) -> bytes:
        return self._store.get("clip", self._voices.get(concept, 0), bytes) or b""

    def remember(self, showing: Showing) -> int:
        """Add an episode that has no word or concept yet. A revision must follow."""
        id_ = self.new_id()
        episode = self.episodes[id_] = Episode(sensed=showing.sensed)
        for sighting in showing.sightings:
            if sighting.summary is not None:
                view = self.new_id()
                episode.views[view] = None
                self.views.set(view, sighting.summary.array[0])
                self._store.put("view", view, sighting.summary)
                self._store.put("crop", view, sighting.crop_jpeg)
        self._summarise(id_, showing.utterance.summary)
        self._store.put("word", id_, showing.utterance.summary)
        self._store.put("clip", id_, showing.utterance.pcm)
        return id_

    def _summarise(self, id_: int, word: Matrix) -> None:
        self.words.set(id_, word.array[0])
        if views := list(self.episodes[id_].views):
            self.sights.set(id_, self.views.of(views).mean(axis=0))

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
        touched = set()
        for id_, new in changes.items():
            old = self.episodes[id_]
            if new is old:
                continue
            touched |= {old.concept, new.concept if new else None}
            if old.word is not None:
                self._unshelve(id_, old)
            self._describe_views(old, new, sight)
            if new is None:
                self._forget(id_)
                hearing.dropped.append(id_)
                continue
            self.episodes[id_] = new
            self._shelve(id_, new)
            self._store.put("episode", id_, new)
            if new.word is not None and new.word != old.word:
                hearing.states[id_] = new.word
        self._store.put("next id", 0, self._next_id)
        concepts = sorted(concept for concept in touched if concept is not None)
        voices = {concept: self._voice(concept) for concept in concepts if self._choose_voice(concept)}
        return Revision(number=number, senses={"hearing": hearing, "sight": sight}, voices=voices)

    def _describe_views(self, old: Episode, new: Episode | None, sight: Regrouping) -> None:
        for view, old_state in old.views.items():
            state = new.views[view] if new else None
            if state is None and old_state is not None:
                sight.dropped.append(view)
            elif new and new.concept is not None and state is not None and state != old_state:
                sight.states[view], sight.owners[state] = state, new.concept
                if old_state is None:
                    sight.added.append(Sample(view, Matrix.of(self.views.of([view]))))

    def _forget(self, id_: int) -> None:
        for view in self.episodes.pop(id_).views:
            self.views.discard(view)
            self._store.delete("view", view)
            self._store.delete("crop", view)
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
