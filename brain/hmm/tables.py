"""Online estimates of tables whose rows are probabilities: transitions, and categorical emissions."""

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm.lanes import Floats, Ints, load, maximum, minimum, splat, store, to_tiles, zeros
from brain.jit import kernel

# An allowed entry never falls to 0, which would forbid it for good.
LEAST_COUNT = 1e-60


@kernel
def _absorb(tallies: Floats, counts: Floats, bounds: Ints, keep_recent: float, keep_average: float) -> None:
    """Fade both tallies, though no row below one sample's worth, and move `counts` into them."""
    for tile in range(len(counts)):
        for part in range(len(bounds) - 1):
            for which in range(2):
                mass = splat(1e-300)
                for k in range(bounds[part], bounds[part + 1]):
                    mass += load(tallies, (which, tile, k, 0))
                keep = splat(keep_average if which else keep_recent)
                keep = maximum(keep, minimum(splat(1.0), splat(1.0) / mass))
                for k in range(bounds[part], bounds[part + 1]):
                    kept = maximum(keep * load(tallies, (which, tile, k, 0)), splat(LEAST_COUNT))
                    store(tallies, (which, tile, k, 0), kept + load(counts, (tile, k, 0)))
        for k in range(counts.shape[1]):
            store(counts, (tile, k, 0), splat(0.0))


@kernel
def _normalise(tally: Floats, allowed: Floats, bounds: Ints, prior: float, out: Floats) -> None:
    for tile in range(len(out)):
        for part in range(len(bounds) - 1):
            extra = splat(prior / max(1, bounds[part + 1] - bounds[part]))
            mass = splat(1e-300)
            for k in range(bounds[part], bounds[part + 1]):
                value = (load(tally, (tile, k, 0)) + extra) * load(allowed, (tile, k, 0))
                store(out, (tile, k, 0), value)
                mass += value
            scale = splat(1.0) / mass
            for k in range(bounds[part], bounds[part + 1]):
                store(out, (tile, k, 0), load(out, (tile, k, 0)) * scale)


class TableTally:
    """Faded counts for a ``[state, column]`` table, in which each run of columns between `bounds` sums to 1.

    ``tallies[0]`` is the recent past and ``tallies[1]`` the long average. Zeros in `table` stay zeros.
    """

    def __init__(self, table: Floats, bounds: Ints, weights: Floats, n_columns: int | None = None) -> None:
        self.bounds = bounds
        self.allowed = to_tiles((table > 0).astype(np.float64), n_columns)
        self.counts = zeros(*self.allowed.shape)
        self.tallies = zeros(2, *self.allowed.shape)
        for tally, weight in zip(self.tallies, weights, strict=True):
            tally[:] = to_tiles(table * weight[:, None], n_columns)

    def absorb(self, keep_recent: float, keep_average: float) -> None:
        _absorb(self.tallies, self.counts, self.bounds, keep_recent, keep_average)

    def estimate(self, which: int, prior: float, out: Floats) -> Floats:
        _normalise(self.tallies[which], self.allowed, self.bounds, prior, out)
        return out


def most_probable_rows(counts: Floats, prior: ArrayLike, previous: Floats) -> Floats:
    """The mode of each row under a Dirichlet `prior`. A row with no counts stays as it was."""
    rows = np.maximum(counts + (np.asarray(prior) - 1.0), LEAST_COUNT) * (previous > 0)
    mass = rows.sum(axis=-1, keepdims=True)
    return np.where(mass > 1e10 * LEAST_COUNT, rows / mass, previous)
