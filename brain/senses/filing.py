"""Which state each of a sense's samples is filed under."""

from collections import defaultdict

from brain.store import Store
from protocols.mind import Regrouping


class Filing:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.state_of = store.all("state of", int)
        self._samples_of: dict[int, set[int]] = defaultdict(set)
        for sample, state in self.state_of.items():
            self._samples_of[state].add(sample)

    def samples_of(self, state: int) -> list[int]:
        return sorted(self._samples_of.get(state, ()))

    def apply(self, regrouping: Regrouping) -> set[int]:
        """Returns the states that have gained or lost a sample."""
        changed = set(regrouping.states.values())
        for sample in (*regrouping.states, *regrouping.dropped):
            if (state := self.state_of.pop(sample, None)) is not None:
                changed.add(state)
                self._samples_of[state].remove(sample)
                if not self._samples_of[state]:
                    del self._samples_of[state]
        for sample, state in regrouping.states.items():
            self.state_of[sample] = state
            self._samples_of[state].add(sample)
            self._store.put("state of", sample, state)
        for sample in regrouping.dropped:
            self._store.delete("state of", sample)
        return changed
