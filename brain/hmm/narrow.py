"""The E-step of a Gaussian HMM with only a few states, in which a lane is a stretch of time.

With two states, six lanes of eight would idle while each sample waited for the one before. So the block is
cut into eight stretches. A first pass multiplies out each stretch's matrices A B(y) (Eq. 7), which gives the
exact forward and backward vectors at every cut. Then all eight run forward and backward together.
"""

import numpy as np

from brain.hmm.lanes import LANES, Floats, exp, load, maximum, splat, spread, store, total
from brain.jit import kernel

MOST_STATES = 4
# With every move at least this likely, what `exp` rounds to 0 cannot change the result.
_LEAST_MOVE = 1e-30


def scratch_shape(n_rows: int, n_states: int, n_features: int) -> tuple[int, int, int]:
    """A row for each step of a stretch, and one before, holding the samples, densities and beliefs."""
    return n_rows // LANES + 1, n_features + 2 * n_states, LANES


@kernel
def expect(
    states: tuple[int, ...],
    rows: Floats,
    moments: Floats,
    whitener: Floats,
    outgoing: Floats,
    log_belief: Floats,
    scratch: Floats,
    statistics: Floats,
    transitions: Floats,
) -> bool:
    """Add a block of one sequence, a multiple of eight long, to `statistics` and `transitions`.

    Only the length of `states` matters: a tuple's is known when compiling, so loops over states unroll.
    Returns False, having changed nothing, if the block needs the general kernels.
    """
    r, d, m = len(states), rows.shape[1], len(rows) // LANES
    density, belief = d, d + r  # Columns of `scratch`.
    for i in range(r):
        for j in range(r):
            if not outgoing[0, j, i] >= _LEAST_MOVE:
                return False
    for lane in range(LANES):
        for k in range(d):
            for t in range(m):
                scratch[t + 1, k, lane] = rows[lane * m + t, k]

    check = splat(0.0)
    for t in range(1, m + 1):
        best = splat(-np.inf)
        for j in range(r):
            value = spread(moments, (0, 0, j))
            for k in range(d):
                z = load(scratch, (t, k, 0)) * spread(whitener, (0, k, 0, j)) - spread(whitener, (0, k, 1, j))
                value = value - splat(0.5) * z * z
            store(scratch, (t, density + j, 0), value)
            best = maximum(best, value)
        check += best
        for j in range(r):
            store(scratch, (t, density + j, 0), exp(load(scratch, (t, density + j, 0)) - best))
    if not total(check) > -np.inf:
        return False

    # product[i, j]: how likely a stretch is, and to end in j, from i. The last two rows are working space.
    product = np.zeros((r + 2, r, LANES))
    for i in range(r):
        store(product, (i, i, 0), splat(1.0))
    scale = splat(1.0)
    for t in range(1, m + 1):
        mass = splat(0.0)
        for i in range(r):
            for j in range(r):
                value = splat(0.0)
                for k in range(r):
                    value += load(product, (i, k, 0)) * spread(outgoing, (0, j, k))
                store(product, (r, j, 0), value)
            for j in range(r):
                value = load(product, (r, j, 0)) * (load(scratch, (t, density + j, 0)) * scale)
                store(product, (i, j, 0), value)
                mass += value
        scale = splat(1.0) / mass if t % 4 == 0 else splat(1.0)

    beta, ratio = r, r + 1  # Rows of `product`.
    for j in range(r):
        scratch[0, belief + j, 0] = np.exp(log_belief[j])
        product[beta, j, LANES - 1] = 1.0
    for early in range(LANES - 1):
        late = LANES - 1 - early
        ahead = behind = 0.0
        for j in range(r):
            alpha = onward = 0.0
            for i in range(r):
                alpha += scratch[0, belief + i, early] * product[i, j, early]
                onward += product[j, i, late] * product[beta, i, late]
            scratch[0, belief + j, early + 1], product[beta, j, late - 1] = alpha, onward
            ahead, behind = ahead + alpha, behind + onward
        for j in range(r):
            scratch[0, belief + j, early + 1] /= ahead
            product[beta, j, late - 1] /= behind

    for t in range(1, m + 1):
        mass = splat(0.0)
        for j in range(r):
            value = splat(0.0)
            for i in range(r):
                value += load(scratch, (t - 1, belief + i, 0)) * spread(outgoing, (0, j, i))
            value = value * load(scratch, (t, density + j, 0))
            store(scratch, (t, belief + j, 0), value)
            mass += value
        scale = splat(1.0) / mass
        for j in range(r):
            store(scratch, (t, belief + j, 0), load(scratch, (t, belief + j, 0)) * scale)
    for j in range(r):
        log_belief[j] = np.log(scratch[m, belief + j, LANES - 1])

    moves = np.zeros((r, r, LANES))
    for t in range(m, 0, -1):
        mass = splat(0.0)
        for j in range(r):
            store(product, (ratio, j, 0), load(scratch, (t, density + j, 0)) * load(product, (beta, j, 0)))
        for i in range(r):
            value = splat(0.0)
            for j in range(r):
                value += spread(outgoing, (0, j, i)) * load(product, (ratio, j, 0))
            store(product, (beta, i, 0), value)
            mass += value * load(scratch, (t - 1, belief + i, 0))
        scale = splat(1.0) / mass
        for j in range(r):
            store(product, (beta, j, 0), load(product, (beta, j, 0)) * scale)
            arrival, smoothed = load(product, (ratio, j, 0)) * scale, splat(0.0)
            for i in range(r):
                move = load(scratch, (t - 1, belief + i, 0)) * spread(outgoing, (0, j, i)) * arrival
                store(moves, (i, j, 0), load(moves, (i, j, 0)) + move)
                smoothed += move
            store(scratch, (t, belief + j, 0), smoothed)

    for j in range(r):
        for i in range(r):
            transitions[0, j, i] += total(load(moves, (i, j, 0)))
            statistics[0, 0, j] += total(load(moves, (i, j, 0)))
        for k in range(d):
            first = second = splat(0.0)
            for t in range(1, m + 1):
                offset = load(scratch, (t, k, 0)) - spread(moments, (0, 1 + k, j))
                weighted = load(scratch, (t, belief + j, 0)) * offset
                first += weighted
                second += weighted * offset
            statistics[0, 1 + k, j] += total(first)
            statistics[0, 1 + d + k, j] += total(second)
    return True
