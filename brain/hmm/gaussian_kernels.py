"""Gaussian densities, statistics and estimates, eight states at a time.

Moments, statistics and tallies share one tiled layout. Column 0 is a scalar, the next d columns are of first
order, and the rest are of second order: d variances, or the lower triangle of the covariance, row by row.

=========== ================== ============================= ====================================
moments     log-normaliser     mean                          covariance
statistics  sum of beliefs g   sum of g (x - mean)           sum of g (x - mean)(x - mean)'
tally       samples' worth     their mean                    their covariance
=========== ================== ============================= ====================================

Nothing is a raw sum of squares, so a tight state far from the origin loses no precision. ``pairs[:, p]`` are
the two features of second-order column p.
"""

from typing import Any

import numpy as np

from brain.hmm.lanes import (
    LANES,
    Floats,
    Ints,
    highest,
    load,
    log,
    lowest,
    maximum,
    minimum,
    splat,
    spread,
    sqrt,
    store,
    total,
)
from brain.jit import kernel

_HALF_LOG_2PI = 0.5 * float(np.log(2 * np.pi))
_CACHED_ROWS = 128
_NEGLIGIBLE_BELIEF = 1e-16
# Each feature keeps this share of its variance to itself, whatever the others explain.
_LEAST_PIVOT = 1e-9


@kernel
def factor_diagonal(moments: Floats, padding: Floats, whitener: Floats) -> None:
    """Fill the log-normalisers, and `whitener` so that z[k] = x[k] * whitener[k, 0] - whitener[k, 1]."""
    d = whitener.shape[1]
    for tile in range(len(moments)):
        normaliser = load(padding, (tile * LANES,)) - splat(d * _HALF_LOG_2PI)
        product = splat(1.0)  # Logarithms are slow, so take one only before the product could overflow.
        for k in range(d):
            precision = splat(1.0) / sqrt(load(moments, (tile, 1 + d + k, 0)))
            store(whitener, (tile, k, 0, 0), precision)
            store(whitener, (tile, k, 1, 0), precision * load(moments, (tile, 1 + k, 0)))
            product = product * precision
            if k == d - 1 or highest(product) > 1e100 or lowest(product) < 1e-100:
                normaliser += log(product)
                product = splat(1.0)
        store(moments, (tile, 0, 0), normaliser)


@kernel(inline="always")
def _store_densities(
    moments: Floats, tile: int, at: tuple[int, ...], squares: tuple[Any, ...], out: Floats
) -> Any:
    """Store four rows' log-densities, given their squared distances. Returns the sum of those."""
    normaliser, half = load(moments, (tile, 0, 0)), splat(0.5)
    store(out, (at[0], tile * LANES), normaliser - half * squares[0])
    store(out, (at[1], tile * LANES), normaliser - half * squares[1])
    store(out, (at[2], tile * LANES), normaliser - half * squares[2])
    store(out, (at[3], tile * LANES), normaliser - half * squares[3])
    return (squares[0] + squares[1]) + (squares[2] + squares[3])


@kernel
def density_diagonal(rows: Floats, moments: Floats, whitener: Floats, out: Floats) -> bool:
    """Fill `out` with log-densities. Returns whether any is NaN, as those of a row with a gap are."""
    n, d = rows.shape
    check = splat(0.0)
    for t0 in range(0, n, 4):
        t1, t2, t3 = min(t0 + 1, n - 1), min(t0 + 2, n - 1), min(t0 + 3, n - 1)
        for tile in range(len(moments)):
            a = b = c = e = splat(0.0)
            for k in range(d):
                gain, shift = load(whitener, (tile, k, 0, 0)), load(whitener, (tile, k, 1, 0))
                z = spread(rows, (t0, k)) * gain - shift
                a += z * z
                z = spread(rows, (t1, k)) * gain - shift
                b += z * z
                z = spread(rows, (t2, k)) * gain - shift
                c += z * z
                z = spread(rows, (t3, k)) * gain - shift
                e += z * z
            check += _store_densities(moments, tile, (t0, t1, t2, t3), (a, b, c, e), out)
    return bool(np.isnan(total(check)))


@kernel
def collect_diagonal(rows: Floats, beliefs: Floats, moments: Floats, statistics: Floats) -> None:
    """Add `rows`, weighted by `beliefs`, to `statistics`."""
    n, d = rows.shape
    for first in range(0, n, _CACHED_ROWS):
        last = min(n, first + _CACHED_ROWS)
        for tile in range(len(moments)):
            count = load(statistics, (tile, 0, 0))
            for t in range(first, last):
                count += load(beliefs, (t, tile * LANES))
            store(statistics, (tile, 0, 0), count)
            for k0 in range(0, d, 2):  # With one feature at a time sums wait; with more, registers run out.
                k1 = min(k0 + 1, d - 1)
                mean0, mean1 = load(moments, (tile, 1 + k0, 0)), load(moments, (tile, 1 + k1, 0))
                sum0 = sum1 = square0 = square1 = splat(0.0)
                for t in range(first, last):
                    belief = load(beliefs, (t, tile * LANES))
                    a, b = spread(rows, (t, k0)) - mean0, spread(rows, (t, k1)) - mean1
                    sum0, square0 = sum0 + belief * a, square0 + belief * a * a
                    sum1, square1 = sum1 + belief * b, square1 + belief * b * b
                sums, squares = (sum0, sum1), (square0, square1)
                for i in range(min(2, d - k0)):
                    at, square_at = (tile, 1 + k0 + i, 0), (tile, 1 + d + k0 + i, 0)
                    store(statistics, at, load(statistics, at) + sums[i])
                    store(statistics, square_at, load(statistics, square_at) + squares[i])


@kernel
def factor_full(moments: Floats, padding: Floats, floors: Floats, whitener: Floats) -> None:
    """Fill the log-normalisers, and `whitener` with the inverse Cholesky factor W and a last column W mean.

    Where a feature's variance, given those before it, is under its floor, the covariance's diagonal rises.
    """
    d = len(floors)
    factor = np.empty((d, d, LANES))
    for tile in range(len(moments)):
        normaliser = load(padding, (tile * LANES,)) - splat(d * _HALF_LOG_2PI)
        for i in range(d):
            row = 1 + d + i * (i + 1) // 2
            explained = splat(0.0)
            for k in range(i):
                known = splat(0.0)
                for m in range(k):
                    known += load(factor, (i, m, 0)) * load(factor, (k, m, 0))
                entry = (load(moments, (tile, row + k, 0)) - known) * load(whitener, (tile, k, k, 0))
                store(factor, (i, k, 0), entry)
                explained += entry * entry
            variance = load(moments, (tile, row + i, 0))
            floor = spread(floors, (i,))
            if floors[i] > 0.0:
                floor = maximum(floor, variance * splat(_LEAST_PIVOT))
            store(moments, (tile, row + i, 0), maximum(variance, explained + floor))
            precision = splat(1.0) / sqrt(maximum(variance - explained, floor))
            store(whitener, (tile, i, i, 0), precision)
            normaliser += log(precision)
            shift = precision * load(moments, (tile, 1 + i, 0))
            for k in range(i):
                known = splat(0.0)
                for m in range(k, i):
                    known = known - load(factor, (i, m, 0)) * load(whitener, (tile, m, k, 0))
                store(whitener, (tile, i, k, 0), known * precision)
                shift += known * precision * load(moments, (tile, 1 + k, 0))
            store(whitener, (tile, i, d, 0), shift)
        store(moments, (tile, 0, 0), normaliser)


@kernel
def density_full(rows: Floats, moments: Floats, whitener: Floats, out: Floats) -> bool:
    """`density_diagonal` for full covariances. With an odd d, `whitener` ends in a row of zeros."""
    n, d = rows.shape
    check = splat(0.0)
    for tile in range(len(moments)):
        for t0 in range(0, n, 4):
            t1, t2, t3 = min(t0 + 1, n - 1), min(t0 + 2, n - 1), min(t0 + 3, n - 1)
            a = b = c = e = splat(0.0)
            for i in range(0, d, 2):
                a0 = b0 = c0 = e0 = load(whitener, (tile, i, d, 0))
                a1 = b1 = c1 = e1 = load(whitener, (tile, i + 1, d, 0))
                for k in range(min(i + 2, d)):
                    upper, lower = load(whitener, (tile, i, k, 0)), load(whitener, (tile, i + 1, k, 0))
                    x = spread(rows, (t0, k))
                    a0, a1 = a0 - upper * x, a1 - lower * x
                    x = spread(rows, (t1, k))
                    b0, b1 = b0 - upper * x, b1 - lower * x
                    x = spread(rows, (t2, k))
                    c0, c1 = c0 - upper * x, c1 - lower * x
                    x = spread(rows, (t3, k))
                    e0, e1 = e0 - upper * x, e1 - lower * x
                a += a0 * a0 + a1 * a1
                b += b0 * b0 + b1 * b1
                c += c0 * c0 + c1 * c1
                e += e0 * e0 + e1 * e1
            check += _store_densities(moments, tile, (t0, t1, t2, t3), (a, b, c, e), out)
    return bool(np.isnan(total(check)))


@kernel
def collect_full(rows: Floats, beliefs: Floats, moments: Floats, statistics: Floats) -> None:
    """`collect_diagonal` for full covariances. A tile skips the rows that none of its states explains."""
    n, d = rows.shape
    # Six rows at a time, each scaled by the root of its belief, so that a product of two carries it once.
    held = np.zeros((d, 6, LANES))
    for tile in range(len(moments)):
        n_held = 0
        for t in range(n):
            belief = load(beliefs, (t, tile * LANES))
            if highest(belief) > _NEGLIGIBLE_BELIEF:
                root = sqrt(belief)
                store(statistics, (tile, 0, 0), load(statistics, (tile, 0, 0)) + belief)
                for k in range(d):
                    offset = root * (spread(rows, (t, k)) - load(moments, (tile, 1 + k, 0)))
                    store(held, (k, n_held, 0), offset)
                    store(statistics, (tile, 1 + k, 0), load(statistics, (tile, 1 + k, 0)) + root * offset)
                n_held += 1
            if n_held == 6 or (n_held and t == n - 1):
                column = 1 + d
                for i in range(d):
                    for spare in range(n_held, 6):
                        store(held, (i, spare, 0), splat(0.0))
                    a, b, c = load(held, (i, 0, 0)), load(held, (i, 1, 0)), load(held, (i, 2, 0))
                    e, f, g = load(held, (i, 3, 0)), load(held, (i, 4, 0)), load(held, (i, 5, 0))
                    for k in range(i + 1):
                        value = load(statistics, (tile, column, 0)) + a * load(held, (k, 0, 0))
                        value = value + b * load(held, (k, 1, 0)) + c * load(held, (k, 2, 0))
                        value = value + e * load(held, (k, 3, 0)) + f * load(held, (k, 4, 0))
                        store(statistics, (tile, column, 0), value + g * load(held, (k, 5, 0)))
                        column += 1
                n_held = 0


@kernel
def absorb(
    tallies: Floats, statistics: Floats, moments: Floats, pairs: Ints, keep_recent: float, keep_average: float
) -> None:
    """Fade both tallies, though no state below one sample's worth, and move `statistics` into them."""
    n_pairs = pairs.shape[1]
    d = moments.shape[1] - 1 - n_pairs
    for tile in range(len(moments)):
        count = load(statistics, (tile, 0, 0))
        per_sample = splat(1.0) / maximum(count, splat(1e-100))
        for which in range(2):
            weight = load(tallies, (which, tile, 0, 0))
            kept = maximum(
                weight * splat(keep_average if which else keep_recent), minimum(weight, splat(1.0))
            )
            new = count / maximum(kept + count, splat(1e-100))
            old = splat(1.0) - new
            store(tallies, (which, tile, 0, 0), kept + count)
            for p in range(n_pairs):
                i, k, column = 1 + pairs[0, p], 1 + pairs[1, p], 1 + d + p
                step_i = load(statistics, (tile, i, 0)) * per_sample
                step_k = load(statistics, (tile, k, 0)) * per_sample
                within = load(statistics, (tile, column, 0)) * per_sample - step_i * step_k
                gap_i = load(moments, (tile, i, 0)) - load(tallies, (which, tile, i, 0)) + step_i
                gap_k = load(moments, (tile, k, 0)) - load(tallies, (which, tile, k, 0)) + step_k
                before = load(tallies, (which, tile, column, 0))
                store(tallies, (which, tile, column, 0), old * (before + new * gap_i * gap_k) + new * within)
            for i in range(1, 1 + d):
                mean = load(tallies, (which, tile, i, 0))
                gap = load(moments, (tile, i, 0)) - mean + load(statistics, (tile, i, 0)) * per_sample
                store(tallies, (which, tile, i, 0), mean + new * gap)
        for column in range(moments.shape[1]):
            store(statistics, (tile, column, 0), splat(0.0))


@kernel
def estimate(
    tally: Floats,
    pairs: Ints,
    gauge: Floats,
    choices: tuple[bool, bool, bool, bool],
    pulls: tuple[float, float],
    least: tuple[float, float],
    floors: Floats,
    moments: Floats,
) -> None:
    """Fill `moments` from `tally`, and `floors` with the least variance that each feature may have.

    The pulls are the samples' worth by which variances are drawn to the pooled one, and covariances to 0.
    """
    learn_means, learn_covars, is_tied, is_spherical = choices
    (variance_pull, correlation_pull), (min_covar, least_deviation) = pulls, least
    d, n_tiles = len(floors), len(moments)
    if learn_means:
        for tile in range(n_tiles):
            for i in range(1, 1 + d):
                store(moments, (tile, i, 0), load(tally, (tile, i, 0)))
    if not learn_covars:
        return
    for p in range(pairs.shape[1]):
        i, k, column = 1 + pairs[0, p], 1 + pairs[1, p], 1 + d + p
        mass, scatter = splat(1e-100), splat(0.0)
        for tile in range(n_tiles):
            gap_i = load(tally, (tile, i, 0)) - load(moments, (tile, i, 0))
            gap_k = load(tally, (tile, k, 0)) - load(moments, (tile, k, 0))
            covariance = load(tally, (tile, column, 0)) + gap_i * gap_k
            store(moments, (tile, column, 0), covariance)
            mass += load(tally, (tile, 0, 0))
            scatter += load(tally, (tile, 0, 0)) * covariance
        pooled = total(scatter) / total(mass)
        target, pull, floor = 0.0, correlation_pull, -np.inf
        if i == k:
            reach = gauge[1, i - 1]
            target, pull = min(pooled, reach * reach), variance_pull
            floor = floors[i - 1] = max(min_covar * target, (least_deviation * reach) ** 2)
        for tile in range(n_tiles):
            covariance = splat(pooled) if is_tied else load(moments, (tile, column, 0))
            weight = splat(total(mass)) if is_tied else load(tally, (tile, 0, 0)) + splat(1e-100)
            covariance += (splat(target) - covariance) * splat(pull) / (weight + splat(pull))
            store(moments, (tile, column, 0), maximum(covariance, splat(floor)))
    if is_spherical:
        for tile in range(n_tiles):
            variance = splat(0.0)
            for column in range(1 + d, 1 + 2 * d):
                variance += load(moments, (tile, column, 0))
            for column in range(1 + d, 1 + 2 * d):
                store(moments, (tile, column, 0), variance / splat(d))
