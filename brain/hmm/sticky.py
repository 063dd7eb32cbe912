"""The Markov chain of an HMM whose states come and go.

Its transitions are tied, so a step costs O(r) and a new state needs no row of its own. At each step the
chain stays, moves within its group of states, or moves anywhere; it learns online how often it does each.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_INBORN_STEPS = 20.0
_MEMORY_STEPS = 5000.0
_LEAST_SHARE = 0.005  # So that no length of stillness makes a change impossible.


class StickyChain:
    def __init__(self, stickiness: float, counts: list[float] | None = None) -> None:
        self._inborn = _INBORN_STEPS * np.array([stickiness / 2, stickiness / 2, 1 - stickiness])
        self.counts = np.array(counts or [0.0, 0.0, 0.0])
        """Expected stays, moves within a group and moves anywhere."""
        self._ids: list[int] = []
        self._groups = np.empty(0, np.int64)
        self._anywhere = self._within = np.empty(0)
        self._filtered: Floats | None = None

    @property
    def shares(self) -> Floats:
        total = self._inborn + self.counts
        return np.asarray((1 - 3 * _LEAST_SHARE) * total / total.sum() + _LEAST_SHARE)

    def set_states(self, ids: list[int], groups: list[int]) -> None:
        """States that remain keep their belief."""
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._anywhere = np.full(len(ids), 1 / len(ids))
        self._within = 1 / np.bincount(self._groups)[self._groups]
        if self._filtered is not None:
            before = dict(zip(self._ids, self._filtered.tolist(), strict=True))
            kept = np.array([before.get(id_, 0.0) for id_ in ids])
            self._filtered = kept + (1 - min(1.0, kept.sum())) * self._anywhere
        self._ids = ids

    def reset(self) -> None:
        """Begin a new sequence."""
        self._filtered = None

    def predicted(self) -> Floats:
        return (
            self._anywhere if self._filtered is None else np.asarray(self._moves(self._filtered).sum(axis=0))
        )

    def step(self, likelihoods: Floats, *, learn: bool, spoiled: float = 0.0) -> Floats:
        """The filtered belief after one more observation (Squire et al., Eq. 12).

        `spoiled` is the likelihood that the chain kept to its group and the observation says nothing of it.
        """
        if self._filtered is None:
            joint = self._anywhere * likelihoods
        else:
            by_move = self._moves(self._filtered) * (likelihoods + np.array([[spoiled], [spoiled], [0.0]]))
            joint = by_move.sum(axis=0)
            if learn:
                self.counts = (1 - 1 / _MEMORY_STEPS) * self.counts + by_move.sum(axis=1) / joint.sum()
        self._filtered = joint / joint.sum()
        return np.asarray(self._filtered)

    def _moves(self, filtered: Floats) -> Floats:
        """The probability of each kind of move landing on each state."""
        within = np.bincount(self._groups, filtered)[self._groups] * self._within
        return np.asarray(self.shares[:, None] * np.array([filtered, within, self._anywhere]))
