"""Recursive maximum-likelihood estimation, one sample at a time: Eq. 9-25 of Squire, Levinson and Xavier.

`phi` is the parameter vector: the transition matrix row by row, then the emissions'. For Gaussians,
``places[j, i, k]`` is where state j's R[i, k] lies in it, for the upper triangle R of covariance R'R, and
``places[j, d, k]`` its mean. A fixed zero is -1, and tied parameters share a place. For categorical
emissions, ``places[j, stream]`` holds the first place of that table's row and the one past its last.
"""

import numpy as np

from brain.hmm.lanes import Flags, Floats, Ints
from brain.jit import kernel

DIAGONAL, FULL, CATEGORICAL = 0, 1, 2
_LOG_2PI = float(np.log(2 * np.pi))


@kernel
def _diagonal(y: Floats, phi: Floats, places: Ints, slopes: Floats) -> float:
    """log b(y) for one state, adding its derivatives to `slopes`. The next two do the same."""
    d, log_density = len(y), 0.0
    for k in range(d):
        if not np.isnan(y[k]):
            sigma = phi[places[k, k]]
            z = (y[k] - phi[places[d, k]]) / sigma
            log_density -= 0.5 * (z * z + _LOG_2PI) + np.log(sigma)
            slopes[places[d, k]] += z / sigma
            slopes[places[k, k]] += (z * z - 1.0) / sigma
    return log_density


@kernel
def _full(y: Floats, phi: Floats, places: Ints, slopes: Floats) -> float:
    """With P the inverse covariance of the values present and h = P (y - mean): h, and R (h h' - P)."""
    d, log_density = len(y), 0.0
    precision, h = np.zeros((d, d)), np.zeros(d)
    for i in range(d):
        for k in range(d):
            if not np.isnan(y[i] + y[k]):
                for m in range(min(i, k) + 1):
                    precision[i, k] += phi[places[m, i]] * phi[places[m, k]]
    for p in range(d):  # Gauss-Jordan, in place. No pivot can be less than R[p, p] squared but by rounding.
        if not np.isnan(y[p]):
            pivot = max(precision[p, p], phi[places[p, p]] ** 2)
            log_density -= 0.5 * (np.log(pivot) + _LOG_2PI)
            precision[p, p] = 1.0
            for k in range(d):
                precision[p, k] /= pivot
            for i in range(d):
                if i != p:
                    multiple, precision[i, p] = precision[i, p], 0.0
                    for k in range(d):
                        precision[i, k] -= multiple * precision[p, k]
    for k in range(d):
        if not np.isnan(y[k]):
            for i in range(d):
                h[i] += precision[i, k] * (y[k] - phi[places[d, k]])
    for k in range(d):
        if not np.isnan(y[k]):
            log_density -= 0.5 * h[k] * (y[k] - phi[places[d, k]])
            slopes[places[d, k]] += h[k]
            for i in range(k + 1):
                for m in range(i, d):
                    slopes[places[i, k]] += phi[places[i, m]] * (h[m] * h[k] - precision[m, k])
    return log_density


@kernel
def _categorical(y: Floats, phi: Floats, places: Ints, slopes: Floats) -> float:
    log_density = 0.0
    for stream in range(len(y)):
        if places[stream, 0] + y[stream] < places[stream, 1]:
            place = places[stream, 0] + np.int64(y[stream])
            log_density += np.log(phi[place])
            if phi[place] > 0.0:
                slopes[place] += 1.0 / phi[place]
    return log_density


@kernel
def _project(phi: Floats, low: Floats, high: Floats, simplexes: Ints) -> None:
    """The nearest point of G: each of `simplexes` sums to 1, and every parameter is within its bounds."""
    for row in range(len(simplexes)):
        shift, n_free = -np.inf, -1
        while True:  # Michelot's method: lower all alike, pin those that hit the floor, and repeat.
            excess, count = -1.0, 0
            for place in range(simplexes[row, 0], simplexes[row, 1]):
                is_free = high[place] > low[place] and phi[place] - shift > low[place]
                excess += phi[place] if is_free else low[place]
                count += is_free
            if count == 0 or 0 <= n_free <= count:
                break
            shift, n_free = excess / count, count
        if n_free > 0:
            for place in range(simplexes[row, 0], simplexes[row, 1]):
                phi[place] -= shift
    for place in range(len(phi)):
        phi[place] = min(max(phi[place], low[place]), high[place])


@kernel
def _screen(
    sample: Floats, phi: Floats, places: Ints, units: Floats, wild_distance: float, y: Floats
) -> None:
    """Copy a Gaussian `sample` to `y`, with NaN for any value that is wildly far from every state."""
    d = len(y)
    for k in range(d):
        y[k] = np.nan
        for j in range(len(places)):
            mean, sigma = places[j, d, k], places[j, k, k]
            if abs(sample[k] - phi[mean]) <= wild_distance * max(phi[sigma], units[mean]):
                y[k] = sample[k]


@kernel
def learn(
    rows: Floats,
    starts: Flags,
    n: int,
    kind: int,
    places: Ints,
    simplexes: Ints,
    limits: Floats,
    startprob: Floats,
    rule: Floats,
    vectors: Floats,
    filters: Floats,
    w: Floats,
) -> None:
    """Learn `rows`, which follow `n` others.

    `vectors` holds phi, its average and the average score; `limits` each parameter's bounds, unit and longest
    step; `filters` the prediction filter u and the posterior. ``w[state, parameter]`` is u's derivative.
    """
    phi, mean_phi, mean_score = vectors[0], vectors[1], vectors[2]
    low, high, units, strides = limits[0], limits[1], limits[2], limits[3]
    u, posterior = filters[0], filters[1]
    size, decay, least_step, history, averaging, wild_distance = (
        rule[0],
        rule[1],
        rule[2],
        rule[3],
        rule[4],
        rule[5],
    )
    r, p = w.shape
    v, score, b, y = np.empty((r, p)), np.empty(p), np.empty(r), np.empty(rows.shape[1])
    for t in range(len(rows)):
        if starts[t]:
            w[:] = 0.0
            for j in range(r):
                u[j] = startprob[j]
        if kind != CATEGORICAL:
            _screen(rows[t], phi, places, units, wild_distance, y)
        v[:] = 0.0
        best = -np.inf
        for j in range(r):
            if kind == DIAGONAL:
                b[j] = _diagonal(y, phi, places[j], v[j])
            elif kind == FULL:
                b[j] = _full(y, phi, places[j], v[j])
            else:
                b[j] = _categorical(rows[t], phi, places[j], v[j])
            if u[j] > 1e-200:
                best = max(best, b[j])
        if best == -np.inf:  # No state can emit this sample, so it counts as missing.
            b[:] = best = 0.0
            v[:] = 0.0
        evidence = 0.0
        for j in range(r):  # Every ratio below is free of the scale of b.
            b[j] = np.exp(min(b[j] - best, 0.0))
            evidence += b[j] * u[j]

        # v = (B w + dB u) / b'u, whose sum over states is the score (Eq. 20).
        score[:] = 0.0
        for j in range(r):
            ratio = b[j] / evidence
            belief = posterior[j] = ratio * u[j]
            for place in range(p):
                v[j, place] = ratio * w[j, place] + belief * v[j, place]
                score[place] += v[j, place]
        # u <- A' posterior (Eq. 12), and w <- A' (v - posterior score) + dA' posterior (Eq. 14-16).
        w[:] = 0.0
        u[:] = 0.0
        for i in range(r):
            belief = posterior[i]
            for place in range(p):
                v[i, place] -= belief * score[place]
            for j in range(r):
                move = phi[i * r + j]
                u[j] += move * belief
                if move > 0.0:
                    w[j, i * r + j] += belief
                    for place in range(p):
                        w[j, place] += move * v[i, place]

        n += 1
        step, span = max(size * np.float64(n) ** -decay, least_step), min(n, history)
        for place in range(p):
            mean_score[place] += (score[place] - mean_score[place]) / span  # Eq. 25
            origin, slope = phi[place], score[place]  # Eq. 22
            if averaging:
                origin, slope = mean_phi[place], span * mean_score[place]  # Eq. 23
            change = step * units[place] ** 2 * slope
            phi[place] = origin + min(max(change, -strides[place]), strides[place])
        _project(phi, low, high, simplexes)
        for place in range(p):
            mean_phi[place] += (phi[place] - mean_phi[place]) / min(n + 1, history)  # Eq. 24
