"""Turns what users pass into the one kind of array that kernels take, or says why it cannot."""

from typing import Any

import numpy as np

from brain.hmm.lanes import Floats
from brain.hmm.settings import TUNING
from brain.jit import kernel


@kernel
def _count_beyond(values: Floats, limit: float) -> int:
    count = 0
    for i in range(len(values)):
        count += abs(values[i]) > limit
    return count


def as_floats(X: Any) -> Floats:
    """Contiguous, writable float64, with NaN for what is missing."""
    try:
        if type(X) is not np.ndarray:
            if hasattr(X, "iloc"):
                X = X.to_numpy(dtype=np.float64, na_value=np.nan)
            X = X.astype(np.float64).filled(np.nan) if hasattr(X, "filled") else np.asarray(X)
        if X.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {X.dtype}")
        values = np.asarray(X, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a rectangular table of real numbers: {error}") from None
    return values if values.flags.writeable else values.copy()


def as_rows(X: Any, n_columns: int | None) -> Floats:
    """``[sample, column]``. A flat X is one column, or one sample if the model is known to have more."""
    rows = as_floats(X)
    if rows.ndim < 2:
        rows = (
            rows.reshape(1, -1)
            if n_columns and n_columns > 1 and rows.size
            else rows.reshape(-1, n_columns or 1)
        )
    if rows.ndim != 2 or not rows.shape[1] or rows.shape[1] != (n_columns or rows.shape[1]):
        raise ValueError(f"X must have shape (n_samples, {n_columns or 'n_features'}), not {np.shape(X)}")
    if _count_beyond(rows.ravel(), TUNING.max_magnitude):
        row, column = np.argwhere(np.abs(rows) > TUNING.max_magnitude)[0]
        raise ValueError(
            f"X[{row}, {column}] is {rows[row, column]}: an infinity, or a value beyond "
            f"{TUNING.max_magnitude:g}, cannot be modelled. Use NaN for a missing value"
        )
    return rows
