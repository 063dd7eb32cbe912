"""One sense's summary of each remembered episode."""

import numpy as np
from numpy.typing import NDArray

from brain.concepts.grouping import Evidence
from brain.rows import Rows


class Summaries(Rows):
    def __init__(self) -> None:
        super().__init__()
        self._total: NDArray[np.float64] | float = 0.0
        self._squares = 0.0

    def set(self, id_: int, vector: NDArray[np.float32]) -> None:
        self.discard(id_)
        super().set(id_, vector)
        self._total = self._total + vector.astype(np.float64)
        self._squares += float(vector @ vector)

    def discard(self, id_: int) -> None:
        if id_ in self:
            vector = self.of([id_])[0]
            self._total = self._total - vector
            self._squares -= float(vector @ vector)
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
