"""Each feature's centre and reach, measured so that neither outliers nor constant stretches move them.

A gauge is an array of two rows: the centres, and the distances from them that hold most values.
"""

import numpy as np

from brain.hmm.lanes import Floats
from brain.hmm.settings import TUNING
from brain.jit import kernel

_ROWS_MEASURED = 1000
_ROWS_TRACKED = 16


def _spaced(rows: Floats) -> slice:
    """Enough rows to measure by, an odd number apart so that both halves of an alternation are among them."""
    return slice(None, None, len(rows) // _ROWS_MEASURED | 1)


def measure(rows: Floats) -> Floats:
    """The gauge of some samples. A feature that never changes gets its own size as its reach, or 1."""
    rows = rows[_spaced(rows)]
    centre = _quantile(rows, 0.5)
    distance = np.abs(rows - centre)
    distance[distance == 0] = np.nan
    reach = _quantile(distance, TUNING.reach_quantile)
    reach = np.where(reach > 0, reach, np.where(centre != 0, np.abs(centre), 1.0))
    return np.array([centre, np.maximum(reach, 1 / TUNING.max_magnitude)])


def jitter(rows: Floats, gauge: Floats) -> Floats:
    """Each feature's usual change from one sample to the next: its noise, wherever states last a while."""
    taken = np.arange(len(rows))[_spaced(rows)]
    changes = np.abs(rows[taken] - rows[np.maximum(taken - 1, 0)])
    changes[changes == 0] = np.nan
    usual = _quantile(changes, 0.5)
    return np.asarray(np.where(usual > 0, np.maximum(usual, gauge[1] / TUNING.wild_distance), gauge[1]))


def _quantile(rows: Floats, share: float) -> Floats:
    """Of each column's values that are present; 0 if none is."""
    rank = (share * np.maximum(np.count_nonzero(rows == rows, axis=0) - 1, 0)).astype(np.int64)
    value = np.sort(rows, axis=0)[rank, np.arange(rows.shape[1])]
    return np.where(value == value, value, 0.0)


def of_states(means: Floats, deviations: Floats) -> Floats:
    """The gauge that ``[state, feature]`` Gaussians imply."""
    centre = means.mean(axis=0)
    return np.array([centre, np.median(np.abs(means - centre) + 2 * deviations, axis=0)])


@kernel
def track(rows: Floats, gauge: Floats, quantile: float, wild_distance: float) -> bool:
    """Move `gauge` toward a few of `rows`, by bounded steps. Returns whether any value is wildly far out."""
    n, d = rows.shape
    # Limits for several rows at once make one long loop, which vectorises.
    span = d * (1 + 128 // d)
    centres, distances, values = np.empty(span), np.empty(span), rows.reshape(n * d)
    for first in range(0, span, d):
        for k in range(d):
            centres[first + k], distances[first + k] = gauge[0, k], wild_distance * gauge[1, k]
    n_wild = 0
    for first in range(0, n * d, span):
        part = values[first : first + span]
        for i in range(len(part)):
            n_wild += abs(part[i] - centres[i]) > distances[i]
    for k in range(d):
        centre, reach = gauge[0, k], gauge[1, k]
        pull = excess = 0.0
        for t in range(1, n, 1 + n // _ROWS_TRACKED):
            if abs(rows[t, k] - rows[t - 1, k]) > 0.0:  # A repeat or a gap says nothing of scale.
                offset = rows[t, k] - centre
                pull += min(max(offset, -reach), reach)
                excess += quantile - (abs(offset) <= reach)
        gauge[0, k] = centre + 0.1 * pull / _ROWS_TRACKED
        gauge[1, k] = max(reach * (1.0 + excess / _ROWS_TRACKED), 1e-100)
    return n_wild > 0


def without_wild(
    rows: Floats, gauge: Floats, means: Floats | None = None, reach: Floats | None = None
) -> Floats:
    """A copy of `rows` with NaN for each value that is far from the gauge, and from all `means` if given."""
    wild = np.abs(rows - gauge[0]) > TUNING.wild_distance * gauge[1]
    if means is not None and reach is not None:
        t, k = np.nonzero(wild)
        wild[t, k] = (np.abs(rows[t, k] - means[:, k]) > TUNING.wild_distance * reach[:, k]).all(axis=0)
    return np.where(wild, np.nan, rows)
