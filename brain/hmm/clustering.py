"""k-means, to give EM somewhere sensible to start."""

import numpy as np

from brain.hmm.lanes import Floats, Ints
from brain.hmm.settings import TUNING


def squared_distances(centres: Floats, rows: Floats, squared_norms: Floats | None = None) -> Floats:
    """``[centre, row]``. Give the rows' `squared_norms` if they are known."""
    norms = (rows**2).sum(axis=1) if squared_norms is None else squared_norms
    squares: Floats = -2 * centres @ rows.T
    squares += norms
    squares += (centres**2).sum(axis=1)[:, None]
    return np.maximum(squares, 0.0, out=squares)


def nearest(centres: Floats, rows: Floats) -> Ints:
    scores = rows @ centres.T
    scores -= 0.5 * (centres**2).sum(axis=1)
    return np.asarray(scores.argmax(axis=1))


def k_means(rows: Floats, k: int, rng: np.random.Generator) -> Floats:
    """The best centres of a few tries."""
    if len(rows) > k * TUNING.cluster_rows_per_state:
        rows = rows[rng.choice(len(rows), k * TUNING.cluster_rows_per_state, replace=False)]
    if not 2 < k <= TUNING.most_states_with_twins:
        return _one_try(rows, k, rng)
    tries = [_one_try(rows, k, rng) for _ in range(TUNING.cluster_tries)]
    return min(tries, key=lambda centres: squared_distances(centres, rows).min(axis=0).sum())


def _one_try(rows: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++, and a few rounds of Lloyd's algorithm."""
    norms = (rows**2).sum(axis=1)
    centres = rows[rng.integers(len(rows), size=k)]
    distances = squared_distances(centres[:1], rows, norms)[0]
    for centre in centres[1:]:
        odds = np.cumsum(distances)
        candidates = rows[np.searchsorted(odds, odds[-1] * rng.random(3 + int(np.log(k))))]
        options = np.minimum(distances, squared_distances(candidates, rows, norms))
        best = options.sum(axis=1).argmin()
        centre[:], distances = candidates[best], options[best]
    for _ in range(TUNING.cluster_rounds):
        labels = nearest(centres, rows)
        members = (labels == np.arange(k)[:, None]).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ rows / np.maximum(sizes, 1), centres)
    return centres
