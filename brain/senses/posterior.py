"""Posteriors as messages carry them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_MOST_ENTRIES = 32


def likeliest(ids: Sequence[int], probabilities: NDArray[np.float64]) -> dict[int, float]:
    """The largest probabilities by id, largest first. Rounding never lets their sum pass 1."""
    order = np.arange(len(ids))
    if len(ids) > _MOST_ENTRIES:
        order = np.argpartition(-probabilities, _MOST_ENTRIES)[:_MOST_ENTRIES]
    order = order[np.argsort(-probabilities[order], kind="stable")]
    kept = (probabilities[order] * (1 - 1e-9)).tolist()
    return {
        ids[i]: probability for i, probability in zip(order.tolist(), kept, strict=True) if probability > 0
    }
