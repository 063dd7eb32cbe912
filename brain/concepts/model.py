"""The concept HMM (Squire et al., Fig. 9): its states are concepts, and it emits the senses' states."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from brain.concepts.episode import Episode
from brain.hmm.sticky import StickyChain
from brain.senses.posterior import likeliest
from brain.store import Store

# What came just before may break a near tie, but never outvotes what is heard or seen now.
_CONTEXT_ODDS = 2.0
# A name belongs this much more to its thing than to any other.
_NAMING_LEAD = 1.5
_NAMING_SHARE = 0.4


class ConceptModel:
    """There is one sparse table of emission counts per sense. A sense that is absent is marginalised."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tables: dict[str, dict[int, Counter[int | None]]] = defaultdict(lambda: defaultdict(Counter))
        self.met: Counter[int | None] = Counter()
        self._column_of: dict[int, int] | None = None
        self._chain = StickyChain(0.0, store.get("moves", 0, list[float]))

    @property
    def concepts(self) -> dict[int, int]:
        """Each concept's place in the chain."""
        if self._column_of is None:
            ids = sorted(concept for concept in self.met if concept is not None)
            self._column_of = {concept: column for column, concept in enumerate(ids)}
            if ids:
                self._chain.set_states(ids, ids)
        return self._column_of

    def count(self, episode: Episode, sign: int) -> None:
        """Add an episode's emissions to the tables, or take them away."""
        weight = sign * episode.weight
        if episode.word is not None and (episode.views or episode.sensed):
            self._tally(self._tables["hearing"], episode.word, episode.concept, weight)
        for state in episode.views.values():
            if state is not None:
                self._tally(self._tables["sight"], state, episode.concept, weight)
        for sense, sensed in episode.sensed.items():
            self._tally(self._tables[sense], sensed, episode.concept, weight)
        self.met[episode.concept] += weight
        if self.met[episode.concept] in (0, weight):
            self._column_of = None
        if not self.met[episode.concept]:
            del self.met[episode.concept]

    @staticmethod
    def _tally(table: dict[int, Counter[int | None]], state: int, concept: int | None, weight: int) -> None:
        table[state][concept] += weight
        if not table[state][concept]:
            del table[state][concept]
        if not table[state]:
            del table[state]

    def is_name(self, word: int) -> bool:
        """False for a phrase that was heard with many things, or with none."""
        counts = self._tables["hearing"].get(word, Counter())
        (concept, most), (_, next_most) = [*counts.most_common(2), (None, 0), (None, 0)][:2]
        return concept is not None and most > max(_NAMING_LEAD * next_most, _NAMING_SHARE * counts.total())

    def is_common(self, word: int) -> bool:
        """True for a phrase that was heard with many things."""
        return len(self._tables["hearing"].get(word, ())) > 2 and not self.is_name(word)

    def names_of(self, concept: int) -> set[int]:
        words = self._tables["hearing"].items()
        return {
            word for word, counts in words if self.is_name(word) and counts.most_common(1)[0][0] == concept
        }

    def links(self) -> dict[int | None, dict[str, dict[int, int]]]:
        """The tables by concept, then sense, then state."""
        links: dict[int | None, dict[str, dict[int, int]]] = defaultdict(dict)
        for sense, table in self._tables.items():
            for state, counts in table.items():
                for concept, count in counts.items():
                    links[concept].setdefault(sense, {})[state] = count
        return links

    def beliefs(self, sense: str, states: dict[int, float]) -> dict[int, float]:
        """The posterior over concepts, given one sense's posterior over its states."""
        explained = self._explained(sense, states)
        if not explained.any():
            return {}
        context = np.clip(
            self._chain.predicted() * len(explained), 1 / _CONTEXT_ODDS**0.5, _CONTEXT_ODDS**0.5
        )
        posterior = explained * context
        return likeliest(list(self.concepts), posterior * min(1.0, explained.sum()) / posterior.sum())

    def _explained(self, sense: str, states: dict[int, float]) -> NDArray[np.float64]:
        """Each state's probability, shared among the concepts that have emitted it."""
        column_of = self.concepts
        explained = np.zeros(len(column_of))
        for state, probability in states.items():
            counts = self._tables.get(sense, {}).get(state)
            if counts and (sense != "hearing" or self.is_name(state)):
                total = counts.total()
                for concept, count in counts.items():
                    if concept is not None:
                        explained[column_of[concept]] += probability * count / total
        return explained

    def advance(self, concept: int) -> None:
        """Take one step of the chain, to an episode that has just been learned."""
        likelihoods = np.zeros(len(self.concepts))
        likelihoods[self.concepts[concept]] = 1.0
        self._chain.step(likelihoods, learn=True)
        self._store.put("moves", 0, self._chain.counts.tolist())

    def reset_sequence(self) -> None:
        self._chain.reset()
