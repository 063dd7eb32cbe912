"""Gaussians on rows with missing values: exact marginal densities, and what EM expects in the gaps."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from brain.hmm.lanes import Floats, Ints

_LOG_2PI = float(np.log(2 * np.pi))
_VALUES_AT_ONCE = 1_000_000


class _Completed(NamedTuple):
    """Rows that each lack the same number of features, completed under every state."""

    rows: Ints  # [row]
    missing: Ints  # [row, gap]
    log_density: Floats  # [state, row]
    offsets: Floats  # [state, row, feature]: the row less the mean, with its expectation in each gap
    doubt: Floats  # [state, row, gap, gap]: the covariance of the gaps


def _complete(rows: Floats, means: Floats, covars: Floats) -> Iterator[_Completed]:
    """With precision P, gaps m and the rest o: E[x_m] = -inv(P_mm) P_mo x_o, with covariance inv(P_mm)."""
    n_states, d = means.shape
    deviations = np.sqrt(np.diagonal(covars, axis1=1, axis2=2))[:, None]  # Work free of the features' scales.
    correlations = covars / deviations / deviations.transpose(0, 2, 1)
    precision, log_determinant = np.linalg.inv(correlations), np.linalg.slogdet(correlations)[1]
    gaps = np.isnan(rows)
    n_gaps = gaps.sum(axis=1)
    for count in np.unique(n_gaps):
        group = np.flatnonzero(n_gaps == count)
        n_parts = 1 + len(group) * n_states * max(d, count**2) // _VALUES_AT_ONCE
        for part in np.array_split(group, min(n_parts, len(group))):
            missing = np.nonzero(gaps[part])[1].reshape(len(part), count)
            each = np.arange(len(part))[:, None]
            z = np.where(gaps[part], 0.0, (rows[part] - means[:, None]) / deviations)
            block = precision[:, missing[:, :, None], missing[:, None, :]]
            doubt = np.linalg.inv(block)
            z[:, each, missing] = -(doubt @ (z @ precision)[:, each, missing, None])[..., 0]
            log_density = -0.5 * (
                ((z @ precision) * z).sum(axis=2)
                + (d - count) * _LOG_2PI
                + log_determinant[:, None]
                + np.linalg.slogdet(block)[1]
            ) - (np.log(deviations[:, 0]) @ ~gaps[part].T)
            scale = deviations[:, 0, missing]
            yield _Completed(
                part, missing, log_density, z * deviations, doubt * scale[..., None] * scale[..., None, :]
            )


def _diagonal_offsets(rows: Floats, means: Floats) -> Iterator[tuple[slice, Floats]]:
    at_once = max(1, _VALUES_AT_ONCE // means.size)
    for first in range(0, len(rows), at_once):
        part = slice(first, first + at_once)
        yield part, np.where(np.isnan(rows[part]), 0.0, rows[part] - means[:, None])


def log_density(rows: Floats, means: Floats, covars: Floats) -> Floats:
    """``[row, state]``: the density of the values present. `covars` are variances, or full matrices."""
    out = np.empty((len(rows), len(means)))
    if covars.ndim == 2:
        for part, offsets in _diagonal_offsets(rows, means):
            out[part] = -0.5 * (offsets**2 @ (1 / covars[..., None]))[..., 0].T
        return np.asarray(out - 0.5 * ~np.isnan(rows) @ (_LOG_2PI + np.log(covars)).T)
    for completed in _complete(rows, means, covars):
        out[completed.rows] = completed.log_density.T
    return out


def statistics(rows: Floats, beliefs: Floats, means: Floats, covars: Floats) -> tuple[Floats, Floats]:
    """Each state's expected sums of (x - mean) and of its square, shaped as `means` and `covars`."""
    first, second = np.zeros(means.shape), np.zeros(covars.shape)
    if covars.ndim == 2:
        for part, offsets in _diagonal_offsets(rows, means):
            first += (beliefs[part].T[:, None] @ offsets)[:, 0]
            second += (beliefs[part].T[:, None] @ offsets**2)[:, 0]
        return first, second + covars * (beliefs.T @ np.isnan(rows))
    for completed in _complete(rows, means, covars):
        weights = beliefs[completed.rows].T[..., None]
        weighted = weights * completed.offsets
        first += weighted.sum(axis=1)
        second += weighted.transpose(0, 2, 1) @ completed.offsets
        where: Any = (slice(None), completed.missing[:, :, None], completed.missing[:, None, :])
        np.add.at(second, where, weights[..., None] * completed.doubt)
    return first, second
