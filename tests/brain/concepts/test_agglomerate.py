import itertools

import numpy as np
import pytest

from brain.concepts.agglomerate import SenseModel, agglomerate

_TEMPER = {
    "typical": 0.6,
    "prior_pairs": 5,
    "dimensions": 10,
    "threshold": 0.55,
    "variance": 0.03,
    "gain": 0.6,
}
_LIMITS = {"most_against": 50, "most_for": 50, "caution": 0.1, "apart": 1.0, "apart_doubt": 0.5}
MODELS = np.array([tuple((_TEMPER | _LIMITS)[name] for name in SenseModel.names)] * 2, SenseModel)


def evidence(cosines, present, one, other):
    """Straight from the episodes' cosines, with no running sums."""
    total, apart = 0.0, []
    for cosine, has, model in zip(cosines, present, MODELS, strict=True):
        a, b = ([i for i in group if has[i]] for group in (one, other))
        if not (a and b):
            apart.append(False)
            continue
        prior = [model["typical"]] * int(model["prior_pairs"])
        within = [
            max(0.08, np.mean([cosine[p] for p in itertools.permutations(g, 2)] + prior)) for g in (a, b)
        ]
        between, coherence, smallness = (
            cosine[np.ix_(a, b)].mean(),
            np.sqrt(np.prod(within)),
            1 / len(a) + 1 / len(b),
        )
        spread = 1 / coherence - 1
        noise = (spread * smallness + spread**2 / len(a) / len(b)) / model["dimensions"]
        lean = (
            (min(1.1, between / coherence) - model["threshold"]) * model["gain"] / (model["variance"] + noise)
        )
        total += np.clip(lean, -model["most_against"], model["most_for"]) - model["caution"] * smallness
        distance = 2 * (np.mean(within) - between) / max(0.05, 1 - np.mean(within))
        apart.append(distance > model["apart"] + model["apart_doubt"] * smallness)
    return -1 if all(apart) else total


def naive(cosines, present):
    groups = {frozenset([i]) for i in range(present.shape[1])}
    while len(groups) > 1:
        pair = max(itertools.combinations(groups, 2), key=lambda pair: evidence(cosines, present, *pair))
        if evidence(cosines, present, *pair) <= 0:
            break
        groups = groups - set(pair) | {pair[0] | pair[1]}
    return groups


@pytest.mark.parametrize(("seed", "n_episodes"), list(enumerate([1, 2, 12, 14, 14, 16])))
def test_it_merges_as_a_search_of_all_pairs_at_every_step_would(seed, n_episodes):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(2, 4, 8))[:, rng.integers(0, 4, n_episodes)] + rng.normal(
        0, 0.9, (2, n_episodes, 8)
    )
    present = rng.random((2, n_episodes)) < [[1], [0.8]]
    vectors *= present[..., None] / np.linalg.norm(vectors, axis=2, keepdims=True)
    cosines = vectors @ vectors.transpose(0, 2, 1) * (1 - np.eye(n_episodes))
    into = agglomerate(cosines.copy(), present.astype(float), MODELS)
    assert {frozenset(np.flatnonzero(into == group).tolist()) for group in into} == naive(cosines, present)
