"""Greedy merging of groups of episodes, on the evidence of both senses together.

The evidence of one sense is the cosine between the two groups' true means. It is estimated without bias
from the cosines between and within the groups, so it nears 1 for two halves of one class however noisy the
sense, and it counts for more the less noisy the estimate is.
"""

import math

import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel

Floats = NDArray[np.float64]

SenseModel = np.dtype(
    [
        ("typical", "f8"),  # The cosine expected between two episodes of one class.
        ("prior_pairs", "f8"),  # How many pairs a group needs before its own cosines outweigh that.
        ("dimensions", "f8"),  # Effective dimensions of the noise.
        ("threshold", "f8"),  # The cosine of the means at which the evidence is even.
        ("variance", "f8"),  # How much that cosine varies among classes, with no noise.
        ("gain", "f8"),
        ("most_against", "f8"),  # Limits to the evidence, in nats.
        ("most_for", "f8"),
        ("caution", "f8"),  # Against small groups: a missed merge mends itself, a wrong one spoils two.
        ("apart", "f8"),  # The squared distance, in variances, at which the sense tells two groups apart.
        ("apart_doubt", "f8"),  # How much more it takes for small groups.
    ]
)
_LEAST_COHERENCE = 0.08


@kernel(inline="always")
def _evidence(sums: Floats, sizes: Floats, models: NDArray[np.void], a: int, b: int) -> float:
    """Log odds that groups a and b are one concept. Never, if each sense tells them apart."""
    total, senses_apart = 0.0, 0
    for sense in range(len(models)):
        model, n_a, n_b = models[sense], sizes[sense, a], sizes[sense, b]
        if n_a == 0 or n_b == 0:
            continue
        pairs, prior = model["prior_pairs"], model["prior_pairs"] * model["typical"]
        within_a = max(_LEAST_COHERENCE, (sums[sense, a, a] + prior) / (n_a * (n_a - 1) + pairs))
        within_b = max(_LEAST_COHERENCE, (sums[sense, b, b] + prior) / (n_b * (n_b - 1) + pairs))
        between, within = sums[sense, a, b] / (n_a * n_b), math.sqrt(within_a * within_b)
        smallness, spread = 1 / n_a + 1 / n_b, (1 - within) / within
        noise = (spread * smallness + spread * spread / (n_a * n_b)) / model["dimensions"]
        lean = (min(1.1, between / within) - model["threshold"]) * model["gain"] / (model["variance"] + noise)
        total += min(model["most_for"], max(-model["most_against"], lean)) - model["caution"] * smallness
        distance = (within_a + within_b - 2 * between) / max(0.05, 1 - (within_a + within_b) / 2)
        senses_apart += distance > model["apart"] + model["apart_doubt"] * smallness
    return -1.0 if senses_apart == len(models) else total


@kernel
def _best_partner(evidence: Floats, a: int) -> int:
    best = 0
    for b in range(len(evidence)):
        if evidence[a, b] > evidence[a, best]:
            best = b
    return best


@kernel
def agglomerate(sums: Floats, sizes: Floats, models: NDArray[np.void]) -> NDArray[np.int64]:
    """Merge the likeliest pair until none is likely, and return the group that each ended in.

    `sums[sense, a, b]` adds up the cosines of all pairs of different episodes, one from each group;
    `sizes[sense, a]` counts the episodes that have the sense. Both are overwritten.
    """
    n_groups = sizes.shape[1]
    evidence = np.full((n_groups, n_groups), -np.inf)
    into, partner = np.arange(n_groups), np.arange(n_groups)
    for a in range(n_groups):
        for b in range(a):
            evidence[a, b] = evidence[b, a] = _evidence(sums, sizes, models, a, b)
    for a in range(n_groups):
        partner[a] = _best_partner(evidence, a)
    while True:
        a = 0
        for c in range(n_groups):
            if evidence[c, partner[c]] > evidence[a, partner[a]]:
                a = c
        b = partner[a]
        if evidence[a, b] <= 0:
            return into
        for sense in range(len(models)):
            within = sums[sense, a, a] + 2 * sums[sense, a, b] + sums[sense, b, b]
            for c in range(n_groups):
                sums[sense, a, c] = sums[sense, c, a] = sums[sense, a, c] + sums[sense, b, c]
            sums[sense, a, a] = within
            sizes[sense, a] += sizes[sense, b]
        for c in range(n_groups):
            evidence[b, c] = evidence[c, b] = -np.inf
            if into[c] == b:
                into[c] = a
        for c in range(n_groups):
            if into[c] == c and c != a:
                evidence[a, c] = evidence[c, a] = _evidence(sums, sizes, models, a, c)
                if partner[c] == a or partner[c] == b:
                    partner[c] = _best_partner(evidence, c)
                elif evidence[c, a] > evidence[c, partner[c]]:
                    partner[c] = a
        partner[a] = _best_partner(evidence, a)
