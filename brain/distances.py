"""Distances between many vectors, as one matrix product."""

import numpy as np
from numpy.typing import NDArray


def squared_distances(rows: NDArray[np.float32], columns: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = [np.einsum("ij,ij->i", each, each) for each in (rows, columns)]
    return np.asarray(lengths[0][:, None] + lengths[1] - 2 * (rows @ columns.T), np.float32)
