"""Feedback from concepts to a sense: the directions in which examples of one word or thing differ."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

REFIT_GROWTH = 0.15
"""Fit again once the examples have grown by this share."""

_MOST_DIRECTIONS = 64
_SHRINKAGE = 0.01  # Of all the scatter: weaker directions are left alone.


class Nuisance(NamedTuple):
    """Such directions carry the speaker, room, pose or backdrop. This is a tied covariance of low rank."""

    directions: Vectors = np.empty((0, 0), np.float32)
    """Orthonormal columns."""
    damping: Vectors = np.empty(0, np.float32)
    """How much of each to take away."""

    @classmethod
    def fit(cls, deviations: Vectors, inborn_scatter: float) -> Self:
        """Each row is an example less the mean of its class. Inborn scatter discounts a few rows."""
        few = len(deviations) < deviations.shape[1]
        scatter, vectors = np.linalg.eigh(deviations @ deviations.T if few else deviations.T @ deviations)
        floor = _SHRINKAGE * (scatter.sum() + inborn_scatter)
        scatter, vectors = np.maximum(scatter[-_MOST_DIRECTIONS:], 1e-6), vectors[:, -_MOST_DIRECTIONS:]
        directions = deviations.T @ vectors / np.sqrt(scatter) if few else np.ascontiguousarray(vectors)
        return cls(directions, 1 - np.sqrt(floor / (floor + scatter)))

    def damp(self, rows: Vectors) -> Vectors:
        if not self.damping.size:
            return rows
        return np.asarray(rows - ((rows @ self.directions) * self.damping) @ self.directions.T, np.float32)
