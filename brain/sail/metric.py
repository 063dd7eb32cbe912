"""The memory's metric: it shrinks what varies under one action, and stretches what tells actions apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Labels = NDArray[np.integer]

SAMPLE = 2048
"""The most states that a metric is chosen from."""

_MAX_RANK = 192
_KIN = 9  # scatter is measured among this many neighbours, so an action may have many separate causes
_OUTPUT_CLUSTERS = 8
_PLENTY = 1024  # with this many states, nearest neighbours need no help unless a test shows it


class _Recipe(NamedTuple):
    standardise: bool
    shrinkage: float
    """How far the scatter is blended toward a sphere: IHDR's path from Euclid to Mahalanobis."""
    stretch: float
    """The most that a discriminant direction is lengthened."""


_MILD = _Recipe(False, 0.7, 3.0)
_RECIPES = (_MILD, _Recipe(True, 0.3, 8.0), _Recipe(True, 0.001, 8.0))


@dataclass(frozen=True)
class Metric:
    """An invertible map, after which distance is Euclidean: y = (x - origin) * scale; y + y basis' bend."""

    lens: NDArray[np.float32]
    """The rows origin, scale, basis (orthonormal) and bend, stacked for the kernels."""

    @classmethod
    def plain(cls, width: int) -> "Metric":
        return cls(np.stack([np.zeros(width, np.float32), np.ones(width, np.float32)]))

    def project(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        basis, bend = self._basis_and_bend()
        scaled = (rows - self.lens[0]) * self.lens[1]
        return np.asarray(scaled + scaled @ basis.T @ bend)

    def restore(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        basis, unbend = self._inverse
        return np.asarray((points - points @ basis.T @ unbend) / self.lens[1] + self.lens[0], np.float32)

    def _basis_and_bend(self) -> NDArray[np.float32]:
        return self.lens[2:].reshape(2, len(self.lens) // 2 - 1, self.lens.shape[1])

    @cached_property
    def _inverse(self) -> tuple[Array, Array]:
        basis, bend = self._basis_and_bend().astype(np.float64)
        return basis, np.asarray(np.linalg.solve(np.eye(len(basis)) + bend @ basis.T, bend), np.float64)


def choose_metric(rows: NDArray[np.float32], labels: Labels, current: Metric) -> Metric:
    """The metric for these states, which come in random order. Returns `current` itself if it should stay.

    Few states get a mild discriminant metric. With more, candidates are fitted to one half and tried on
    the other, and the most modest one that is not clearly beaten wins.
    """
    count, width = rows.shape
    if count < max(40, 2 * min(width, _PLENTY // 2)):
        return _fit(rows, labels, _MILD)
    half = count // 2
    plain = current if len(current.lens) == 2 else Metric.plain(width)
    standing = [plain, current] if count >= _PLENTY else []
    fitted = [_fit(rows[:half], labels[:half], recipe) for recipe in _RECIPES]
    hits = np.array([_hits(metric.project(rows[half:]), labels[half:]) for metric in standing + fitted])
    best = hits[hits.sum(axis=1).argmax()]
    # McNemar's test, on the states where the two disagree.
    beaten = best.sum() - hits.sum(axis=1) > 2.5 * np.sqrt((hits != best).sum(axis=1))
    choice = int(beaten.argmin()) - len(standing)
    return standing[choice] if choice < 0 else _fit(rows, labels, _RECIPES[choice])


def output_clusters(outputs: NDArray[np.float32]) -> Labels:
    """Stand-in labels for continuous actions, as in IHDR. The first rows, being random, are the centres."""
    centred = outputs - outputs.mean(axis=0)
    return np.asarray(_squares(centred, centred[:_OUTPUT_CLUSTERS]).argmin(axis=1))


def _squares(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.floating]:
    squares: NDArray[np.floating] = -2 * a @ b.T
    squares += (a * a).sum(axis=1)[:, None]
    squares += (b * b).sum(axis=1)
    return squares


def _hits(points: NDArray[np.float32], labels: Labels) -> NDArray[np.bool_]:
    """Whether each state's nearest other state has its action."""
    points = points - points.mean(axis=0)
    squares = _squares(points, points)
    np.fill_diagonal(squares, np.inf)
    return np.asarray(labels[squares.argmin(axis=1)] == labels)


def _deviations(rows: Array, labels: Labels) -> tuple[Array, Array]:
    """Each row's offset from its nearest kin of the same action, and its action's mean."""
    _, actions, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(rows[np.argsort(actions, kind="stable")], np.cumsum(sizes) - sizes)
    means = (sums / sizes[:, None])[actions]
    within = rows - means
    for action in np.flatnonzero(sizes > _KIN):
        members = actions == action
        group = rows[members]
        within[members] = group - group[np.argpartition(_squares(group, group), _KIN)[:, :_KIN]].mean(axis=1)
    return within, means


def _principal_axes(rows: Array) -> Array:
    """Orthonormal rows that span as much of the data as the rank allows."""
    if rows.shape[1] <= min(len(rows), _MAX_RANK):
        return np.eye(rows.shape[1])
    if len(rows) > _MAX_RANK:  # One power step from the first rows is much cheaper than an SVD.
        rows = rows[:_MAX_RANK] @ rows.T @ rows
    return np.asarray(np.linalg.qr(rows.T)[0].T)


def _fit(states: NDArray[np.float32], labels: Labels, recipe: _Recipe) -> Metric:
    origin = states.mean(axis=0, dtype=np.float64)
    rows = states - origin
    within, means = _deviations(rows, labels)
    if not within.any():
        return Metric.plain(len(origin))
    # A feature that never varies under one action still gets a finite weight.
    variances = (within**2).mean(axis=0) + 1e-3 * (rows**2).mean(axis=0)
    variances = np.where(recipe.standardise & (variances > 0), variances, variances.mean())
    scale = variances**-0.5
    basis = _principal_axes(rows * scale)
    within, means = (within * scale) @ basis.T, (means * scale) @ basis.T
    scatter = within.T @ within / len(rows)
    spreads, axes = np.linalg.eigh(scatter)
    # The sphere is as wide as the directions in use, so that unused dimensions change nothing.
    used = spreads > 1e-6 * spreads[-1]
    sphere = spreads[used].mean()
    # States too few to span their features show directions by chance, so they earn a gentler metric.
    freedom = len(rows) - len(set(labels.tolist()))
    coverage = min(1.0, freedom / np.count_nonzero(rows.any(axis=0)))
    excess = np.maximum(spreads / sphere - (1 - coverage), 0)
    whiten = (axes / np.sqrt(1 + (1 / recipe.shrinkage - 1) * excess)) @ axes.T
    between = means @ whiten
    separations, axes = np.linalg.eigh(between.T @ between / len(rows))
    noise = np.einsum("ij,ij->j", whiten @ axes, scatter @ whiten @ axes)
    floor = 0.1 * recipe.shrinkage * sphere
    # The mean of a few states is partly chance, which is no reason to stretch.
    chance = noise.sum() / max(1, freedom)
    share = np.maximum(separations - chance, 0) / (np.abs(separations) + noise + floor)
    stretch = (axes * (1 + (recipe.stretch - 1) * coverage**0.5 * share)) @ axes.T
    bend = (whiten @ stretch - np.eye(len(basis))) @ basis
    return Metric(np.vstack([origin, scale, basis, bend]).astype(np.float32))
