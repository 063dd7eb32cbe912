"""Keeps a learner on disk: each experience is recorded as it is applied, and snapshots replace them."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from brain.sail.clusters import SavedClusters
from brain.sail.learner import Experience, Learner, Purpose
from brain.sail.level import Level, Profile
from brain.sail.memory import AssociativeMemory
from brain.sail.settings import SailSettings
from brain.store import Store

_LONGEST_JOURNAL = 100  # A start after a crash then replays under a second of learning.


class _Snapshot(msgspec.Struct):
    experiences: int
    age_s: float
    longest_word_s: float
    repertoire: dict[str, list[str]]
    clusters: dict[str, SavedClusters]
    skills: list[tuple[Purpose, str, list[Profile]]]
    """The levels' memories are arrays beside it, numbered in this order."""


class Journal:
    def __init__(self, store: Store, settings: SailSettings) -> None:
        self._store = store
        self.learner = Learner(settings)
        self._saved = 0
        # In this order, a reader misses nothing if the writer takes a snapshot in between.
        entries = store.all("experience", Experience)
        if arrays := store.get_arrays("snapshot"):
            self._restore(arrays, settings)
        self.experiences = self._saved
        while self.experiences in entries:
            self.learner.apply(entries[self.experiences])
            self.experiences += 1

    def record(self, experience: Experience) -> None:
        with self._store.transaction():
            self._store.put("experience", self.experiences, experience)
        self.experiences += 1
        self.learner.apply(experience)

    def tidy(self) -> None:
        if self.experiences - self._saved >= _LONGEST_JOURNAL:
            self.snapshot()

    def snapshot(self) -> None:
        if self.experiences == self._saved or not self._store.writable:
            return
        learner = self.learner
        snapshot = _Snapshot(
            self.experiences,
            learner.age_s,
            learner.longest_word_s,
            learner.repertoire,
            {name: clusters.saved() for name, clusters in learner.clusters.items() if clusters},
            [(*key, [level.profile for level in skill.levels]) for key, skill in learner.skills.items()],
        )
        arrays = {"snapshot": np.frombuffer(msgspec.msgpack.encode(snapshot), np.uint8)}
        for number, level in enumerate(level for skill in learner.skills.values() for level in skill.levels):
            arrays |= {f"{number}/{name}": array for name, array in level.memory.to_arrays().items()}
        with self._store.transaction():
            self._store.put_arrays("snapshot", arrays)
            for number in range(self._saved, self.experiences):
                self._store.delete("experience", number)
        self._saved = self.experiences

    def _restore(self, arrays: dict[str, NDArray[Any]], settings: SailSettings) -> None:
        snapshot = msgspec.msgpack.decode(arrays["snapshot"].tobytes(), type=_Snapshot)
        learner, number = self.learner, 0
        self._saved, learner.age_s, learner.repertoire = (
            snapshot.experiences,
            snapshot.age_s,
            snapshot.repertoire,
        )
        learner.longest_word_s = snapshot.longest_word_s
        for name, saved in snapshot.clusters.items():
            learner.clusters[name].restore(saved)
        for purpose, effector, profiles in snapshot.skills:
            levels = []
            for profile in profiles:
                prefix = f"{number}/"
                own = {
                    key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
                }
                levels.append(Level(settings, profile, AssociativeMemory.from_arrays(own)))
                number += 1
            learner.skill(purpose, effector).levels = levels
