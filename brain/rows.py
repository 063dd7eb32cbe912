"""Vectors that come and go, kept in one matrix."""

import numpy as np
from numpy.typing import NDArray


class Rows:
    """Setting or removing a vector takes constant time. Row `i` of `matrix` belongs to `ids[i]`."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self._row_of: dict[int, int] = {}
        self._storage = np.empty((0, 0), np.float32)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id_: int) -> bool:
        return id_ in self._row_of

    @property
    def matrix(self) -> NDArray[np.float32]:
        return self._storage[: len(self.ids)]

    def of(self, ids: list[int]) -> NDArray[np.float32]:
        return self._storage[[self._row_of[id_] for id_ in ids]]

    def set(self, id_: int, vector: NDArray[np.float32]) -> None:
        if id_ not in self._row_of:
            if len(self.ids) == len(self._storage):
                self._storage = np.resize(self._storage, (2 * len(self.ids) + 16, len(vector)))
            self._row_of[id_] = len(self.ids)
            self.ids.append(id_)
        self._storage[self._row_of[id_]] = vector

    def discard(self, id_: int) -> None:
        row = self._row_of.pop(id_, None)
        if row is None:
            return
        last = self.ids.pop()
        if last != id_:
            self.ids[row], self._row_of[last] = last, row
            self._storage[row] = self._storage[len(self.ids)]
