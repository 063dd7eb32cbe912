"""The sensor clustering layer of Fig. 1."""

import msgspec
import numpy as np

from brain.sail.front_ends import Features
from protocols.mind import Matrix

_MIN_PULL = 0.05  # A centroid never stops following its visitors.
_OWN_WEIGHT = 0.05  # in a gist: as much as a centroid three widths away
_AGEING = 0.995  # what a cluster's visits are still worth after another has been born


class SavedClusters(msgspec.Struct):
    centroids: Matrix
    visits: list[float]
    ids: list[int]


class Clusters:
    """Online clustering: an input pulls the centroid that it is close to, or else starts its own."""

    def __init__(self, radius: float, capacity: int) -> None:
        self._radius, self._capacity = radius, capacity
        self._centroids = np.empty((0, 0), np.float32)
        self._visits = np.empty(0)
        self._ids: list[int] = []

    def __len__(self) -> int:
        return len(self._ids)

    def centroid(self, features: Features) -> Features:
        """What stands for an input: its cluster's centroid, or itself if it is in none."""
        at = self._home(features.ravel())
        return features if at is None else self._centroids[at].reshape(features.shape).copy()

    def gist(self, rows: Features, width: float) -> Features:
        """Each row drawn toward the centroids within about `width`, in squared distance: a mean shift."""
        if not self._ids:
            return rows
        squares = (
            (rows**2).sum(axis=1)[:, None] + (self._centroids**2).sum(axis=1) - 2 * rows @ self._centroids.T
        )
        # A centroid that is the row itself tells nothing new.
        pulls = np.exp(-squares / width) * (squares > self._radius**2)
        return np.asarray(
            (_OWN_WEIGHT * rows + pulls @ self._centroids) / (_OWN_WEIGHT + pulls.sum(axis=1, keepdims=True))
        )

    def learn(self, features: Features) -> int:
        """Returns the id of the input's cluster."""
        row = features.ravel()
        if (at := self._home(row)) is not None:
            self._visits[at] += 1
            self._centroids[at] += max(1 / self._visits[at], _MIN_PULL) * (row - self._centroids[at])
            return self._ids[at]
        new_id = self._ids[-1] + 1 if self._ids else 0
        kept = np.sort(np.argsort(-self._visits, kind="stable")[: self._capacity - 1])
        self._centroids = np.vstack((self._centroids[kept].reshape(-1, len(row)), row))
        self._visits = np.append(self._visits[kept] * _AGEING, 1.0)
        self._ids = [*(self._ids[at] for at in kept), new_id]
        return new_id

    def saved(self) -> SavedClusters:
        return SavedClusters(Matrix.of(self._centroids), self._visits.tolist(), self._ids)

    def restore(self, saved: SavedClusters) -> None:
        self._centroids, self._visits, self._ids = (
            saved.centroids.array.copy(),
            np.array(saved.visits),
            saved.ids,
        )

    def _home(self, row: Features) -> int | None:
        if not self._ids:
            return None
        offsets = self._centroids - row
        squares = np.einsum("ij,ij->i", offsets, offsets)
        return int(squares.argmin()) if squares.min() <= self._radius**2 else None
