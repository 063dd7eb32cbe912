"""Forward, backward and Viterbi recursions over log-likelihoods, for any kind of emission.

Shapes: `log_density`, `scaled` and `smoothed` are ``[sample, lane]``. `filtered` has one more row in front,
for the belief that was carried in. `incoming` is the tiled transpose of the transition matrix, and `outgoing`
the tiled matrix. `starts` marks the samples that begin a sequence; its length is the number of samples.
"""

import math

import numpy as np
from numba.core.codegen import get_host_cpu_features
from numpy.typing import NDArray

from brain.hmm.lanes import (
    LANES,
    Flags,
    Floats,
    Ints,
    exp,
    highest,
    load,
    log,
    lowest,
    maximum,
    minimum,
    splat,
    spread,
    store,
    total,
    where_at_least,
)
from brain.jit import kernel

# While every state is predicted at least this likely, what `exp` rounds to 0 cannot change the result.
SAFE_PREDICTION = 1e-80
_LOG_SAFE_PREDICTION = float(np.log(SAFE_PREDICTION))
_CACHED_ROWS = 64
# Running sums that stay in registers. Only AVX-512 has room for eight vectors of them.
_SUMS = 8 if "+avx512f" in get_host_cpu_features() else 4
_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)


@kernel(inline="always")
def _dot(matrix: Floats, tile: int, vectors: Floats, row: int, n_states: int) -> Floats:
    """One tile of `matrix` times ``vectors[row]``, in four sums so that none waits for another."""
    a = b = c = d = splat(0.0)
    for i in range(0, n_states, 4):
        a += load(matrix, (tile, i, 0)) * spread(vectors, (row, i))
        b += load(matrix, (tile, i + 1, 0)) * spread(vectors, (row, i + 1))
        c += load(matrix, (tile, i + 2, 0)) * spread(vectors, (row, i + 2))
        d += load(matrix, (tile, i + 3, 0)) * spread(vectors, (row, i + 3))
    return (a + b) + (c + d)  # type: ignore[no-any-return]


@kernel
def forward(
    log_density: Floats,
    starts: Flags,
    log_start: Floats,
    incoming: Floats,
    n_states: int,
    log_belief: Floats,
    filtered: Floats,
    scaled: Floats,
    scales: Floats,
) -> float:
    """The prediction filter (Eq. 9-12): u[t] = b[t] * (A' u[t-1]) / sum(u[t-1]).

    Returns the log-likelihood and advances `log_belief`. ``filtered[t + 1] * scales[t + 1]`` is the belief
    after sample t. Returns NaN, with `log_belief` untouched, if scaling could lose a path that matters.
    """
    n, n_tiles = len(starts), len(incoming)
    log_likelihood: float = 0.0
    for t in range(n):
        # A sequence's start probabilities join its first densities, where they cannot underflow.
        best = splat(-np.inf)
        for tile in range(n_tiles):
            value = load(log_density, (t, tile * LANES))
            if starts[t]:
                value += load(log_start, (tile * LANES,))
            store(scaled, (t, tile * LANES), value)
            best = maximum(best, value)
        scales[t + 1] = highest(best)
    for t in range(n):
        log_likelihood += scales[t + 1]
        for tile in range(n_tiles):
            store(scaled, (t, tile * LANES), exp(load(scaled, (t, tile * LANES)) - spread(scales, (t + 1,))))

    for tile in range(n_tiles):
        store(filtered, (0, tile * LANES), exp(load(log_belief, (tile * LANES,))))
    scale = scales[0] = product = 1.0
    least = splat(1.0)
    for t in range(n + 1):  # The last turn only checks that the belief is safe to carry on.
        mass = splat(0.0)
        for tile in range(n_tiles):
            predicted = splat(1.0)
            if t == n or not starts[t]:
                predicted = _dot(incoming, tile, filtered, t, n_states) * splat(scale)
                is_padding = load(_LANE_NUMBERS, (0,)) - splat(n_states - tile * LANES)
                least = minimum(least, where_at_least(is_padding, splat(0.0), least, predicted))
            if t < n:
                joint = predicted * load(scaled, (t, tile * LANES))
                store(filtered, (t + 1, tile * LANES), joint)
                mass += joint
        if t < n:
            evidence = total(mass)
            scale = scales[t + 1] = 1.0 / evidence
            product *= evidence
            if not 1e-200 < product < 1e200:
                log_likelihood += math.log(product)
                product = 1.0
    log_likelihood += math.log(product)
    if not (lowest(least) >= SAFE_PREDICTION and log_likelihood > -np.inf):
        return math.nan
    for tile in range(n_tiles):
        store(log_belief, (tile * LANES,), log(load(filtered, (n, tile * LANES)) * splat(scale)))
    return log_likelihood


@kernel
def backward(
    starts: Flags,
    outgoing: Floats,
    n_states: int,
    filtered: Floats,
    scaled: Floats,
    scales: Floats,
    smoothed: Floats,
    transitions: Floats,
) -> None:
    """After `forward`, fill `smoothed` and add the expected `transitions` (tiled; none if it is empty).

    beta[t] = A (b[t+1] * beta[t+1]) / evidence[t+1], and the bracket replaces ``scaled[t + 1]``.
    """
    n, n_tiles = len(starts), len(outgoing)
    for t in range(n - 1, -1, -1):
        scale = spread(scales, (t + 1,))
        is_last = t == n - 1 or starts[t + 1]
        for tile in range(n_tiles):
            beta = splat(1.0) if is_last else _dot(outgoing, tile, scaled, t + 1, n_states)
            belief = load(filtered, (t + 1, tile * LANES)) * scale
            store(filtered, (t + 1, tile * LANES), belief)
            store(smoothed, (t, tile * LANES), belief * beta)
            store(scaled, (t, tile * LANES), load(scaled, (t, tile * LANES)) * scale * beta)

    for first in range(0, n, _CACHED_ROWS):
        for tile in range(len(transitions)):
            for j in range(0, n_states, _SUMS):
                a = b = c = d = e = f = g = h = splat(0.0)
                for t in range(first, min(n, first + _CACHED_ROWS)):
                    if not starts[t]:
                        before = load(filtered, (t, tile * LANES))
                        a += before * spread(scaled, (t, j))
                        b += before * spread(scaled, (t, j + 1))
                        c += before * spread(scaled, (t, j + 2))
                        d += before * spread(scaled, (t, j + 3))
                        if _SUMS == 8:
                            e += before * spread(scaled, (t, j + 4))
                            f += before * spread(scaled, (t, j + 5))
                            g += before * spread(scaled, (t, j + 6))
                            h += before * spread(scaled, (t, j + 7))
                sums = (a, b, c, d, e, f, g, h)
                for k in range(_SUMS):
                    at = (tile, j + k, 0)
                    store(transitions, at, load(transitions, at) + sums[k] * load(outgoing, at))


@kernel
def transpose(outgoing: Floats, incoming: Floats) -> None:
    """Fill `incoming` from `outgoing`."""
    for source in range(len(outgoing)):
        for target in range(len(outgoing)):
            for i in range(LANES):
                for j in range(LANES):
                    incoming[target, source * LANES + i, j] = outgoing[source, target * LANES + j, i]


@kernel
def forward_in_logs(
    log_density: Floats,
    starts: Flags,
    log_start: Floats,
    transmat: Floats,
    log_belief: Floats,
    log_filtered: Floats,
    log_predicted: Floats,
) -> float:
    """`forward` for chains with forbidden moves, where a very unlikely state may be the only way on.

    A sample that no state can emit makes the result -inf, and the belief passes over it.
    """
    n_states = len(transmat)
    predicted = np.empty(n_states)
    for j in range(n_states):
        log_filtered[0, j] = log_belief[j]
    log_likelihood = 0.0
    for t in range(len(starts)):
        predicted[:] = 0.0
        for i in range(n_states):
            if log_filtered[t, i] > 3 * _LOG_SAFE_PREDICTION:
                belief = np.exp(log_filtered[t, i])
                for j in range(n_states):
                    predicted[j] += belief * transmat[i, j]
        best = -np.inf
        for j in range(n_states):
            if starts[t]:
                value = log_start[j]
            elif predicted[j] >= SAFE_PREDICTION:
                value = np.log(predicted[j])
            else:
                value = -np.inf
                for i in range(n_states):
                    if transmat[i, j] > 0.0:
                        value = np.logaddexp(value, log_filtered[t, i] + np.log(transmat[i, j]))
            log_predicted[t, j] = value
            best = max(best, value + log_density[t, j])
        mass = 0.0
        for j in range(n_states):
            value = log_predicted[t, j]
            if best > -np.inf:
                value += log_density[t, j]
                value -= best
            log_filtered[t + 1, j] = value
            mass += np.exp(value)
        log_mass = np.log(mass)
        for j in range(n_states):
            log_filtered[t + 1, j] -= log_mass
        log_likelihood += best + log_mass
    for j in range(n_states):
        log_belief[j] = log_filtered[len(starts), j]
    return log_likelihood


@kernel
def backward_in_logs(
    starts: Flags,
    transmat: Floats,
    log_filtered: Floats,
    log_predicted: Floats,
    smoothed: Floats,
    transitions: Floats,
) -> None:
    """`backward` after `forward_in_logs`; `transitions` is a plain matrix.

    P(i at t-1, j at t) = filtered[t-1, i] * A[i, j] * smoothed[t, j] / predicted[t, j].
    """
    n, n_states = len(starts), len(transmat)
    ratio = np.empty(n_states)
    for t in range(n, -1, -1):
        smoothed_before = smoothed[t - 1] if t else np.empty(n_states)
        if t == n or starts[t]:
            for i in range(n_states):
                smoothed_before[i] = np.exp(log_filtered[t, i])
            continue
        smoothed_before[:] = 0.0
        for j in range(n_states):
            ratio[j] = 0.0
            if log_predicted[t, j] >= _LOG_SAFE_PREDICTION:
                ratio[j] = smoothed[t, j] * np.exp(-log_predicted[t, j])
            elif smoothed[t, j] > 0.0:
                for i in range(n_states):
                    if transmat[i, j] > 0.0:
                        log_share = log_filtered[t, i] + np.log(transmat[i, j]) - log_predicted[t, j]
                        move = smoothed[t, j] * np.exp(min(log_share, 0.0))
                        transitions[i, j] += move
                        smoothed_before[i] += move
        for i in range(n_states):
            belief = np.exp(log_filtered[t, i])
            leaving = 0.0
            for j in range(n_states):
                move = belief * transmat[i, j] * ratio[j]
                transitions[i, j] += move
                leaving += move
            smoothed_before[i] += leaving


@kernel
def viterbi_forward(
    log_density: Floats,
    starts: Flags,
    log_start: Floats,
    log_incoming: Floats,
    best: Floats,
    came_from: NDArray[np.uint16],
) -> None:
    """best[j] = max over i of (best[i] + log A[i, j]) + log b[j], carried in ``best[0]``.

    ``best[3, 0]`` carries what has been taken off it; the other rows are scratch. Ties fall as in hmmlearn:
    to the last predecessor, and to the first final state.
    """
    n_states = came_from.shape[1]
    for t in range(len(starts)):
        if starts[t]:
            end = np.argmax(best[0, :n_states])
            best[3, 0] += best[0, end]
            for j in range(n_states):
                best[1, j] = log_start[j]
                best[2, j] = end
        else:
            for tile in range(len(log_incoming)):
                top, source, state = splat(-np.inf), splat(0.0), splat(0.0)
                for i in range(n_states):
                    candidate = spread(best, (0, i)) + load(log_incoming, (tile, i, 0))
                    source = where_at_least(candidate, top, state, source)
                    top = maximum(candidate, top)
                    state += splat(1.0)
                store(best, (1, tile * LANES), top)
                store(best, (2, tile * LANES), source)
        for j in range(0, n_states, LANES):
            store(best, (0, j), load(best, (1, j)) + load(log_density, (t, j)))
        for j in range(n_states):
            came_from[t, j] = np.int32(best[2, j])
        if best[0, 0] < -1e12:  # An outlier must not round away all that follows it.
            peak = best[0, np.argmax(best[0, :n_states])]
            if -np.inf < peak < -1e12:
                best[3, 0] += peak
                for j in range(n_states):
                    best[0, j] -= peak


@kernel
def viterbi_backward(came_from: NDArray[np.uint16], state: int, path: Ints) -> None:
    """Fill `path`, which ends in `state`."""
    for t in range(len(path) - 1, -1, -1):
        path[t] = state
        state = np.int64(came_from[t, state])  # type: ignore[assignment]


@kernel
def walk(cumulative: Floats, state: int, draws: Floats, path: Ints) -> None:
    """Fill `path` from `state` on, moving by the rows of the `cumulative` transition matrix."""
    for t in range(len(path)):
        path[t] = state
        row = state
        state = 0
        while state < len(cumulative) - 1 and cumulative[row, state] <= draws[t] * cumulative[row, -1]:
            state += 1
