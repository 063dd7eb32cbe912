import itertools

import numpy as np
import pytest
from scipy.stats import norm

from brain.hmm.bank import LOG_CLIPPED, LOG_SKIP, Bank, Example, Statistics

VARIANCES = np.array([0.5, 2.0], np.float32)


def example(frames, clutter_cost=50.0):
    return Example(np.asarray(frames, np.float32), np.full(len(frames), clutter_cost, np.float32))


def heard_once(rng, n_states):
    """With one visit to each state, its variances are the inborn ones."""
    frames = rng.integers(1, 6, (n_states, 1)).astype(np.float32)
    means = rng.normal(0, 3, (n_states, 2)).astype(np.float32)
    return Statistics(frames, np.ones_like(frames), means, np.zeros_like(means))


def every_path(log_density, log_clutter, leave):
    """The log-probability of each way through one model, with the frames that it covers."""
    n_frames, n_states = log_density.shape
    for start, end in itertools.combinations(range(n_frames + 1), 2):
        for path in itertools.combinations_with_replacement(range(n_states), end - start):
            score = log_clutter[:start].sum() + log_density[range(start, end), path].sum()
            score += log_clutter[end:].sum() + LOG_CLIPPED * (path[0] + n_states - 1 - path[-1])
            for state, following in itertools.pairwise(path):
                moves = np.log(1 - leave[state]), np.log(leave[state]), np.log(leave[state]) + LOG_SKIP
                score += moves[following - state] if following - state < 3 else -np.inf
            yield score, list(range(start, end))


@pytest.mark.parametrize(("seed", "n_frames"), list(enumerate([1, 2, 3, 4, 5, 5, 6, 6, 6, 6])))
def test_viterbi_finds_the_best_of_every_path(seed, n_frames):
    rng, bank = np.random.default_rng(seed), Bank(VARIANCES, 2)
    for id_, n_states in (7, 4), (3, 5):
        bank.put(id_, heard_once(rng, n_states))
    frames = bank.models[3].means[np.sort(rng.integers(0, 5, n_frames))] + rng.normal(size=(n_frames, 2))
    heard = Example(frames.astype(np.float32), rng.uniform(0, 12, n_frames).astype(np.float32))
    densities = {
        id_: norm.logpdf(frames[:, None], model.means, np.sqrt(VARIANCES)).sum(axis=2)
        for id_, model in bank.models.items()
    }
    log_clutter = np.hstack(list(densities.values())).max(axis=1) - heard.clutter_cost
    best = {
        id_: max(every_path(densities[id_], log_clutter, 2 / (model.frames.ravel() + 3)))
        for id_, model in bank.models.items()
    }
    assert bank.log_likelihoods(heard, [3, 7]) == pytest.approx([best[3][0], best[7][0]], abs=1e-3)
    likeliest, covered = bank.locate(heard, [7, 3])
    assert best[likeliest] == max(best.values())
    assert covered.tolist() == best[likeliest][1]


SOUNDS = np.array([[0, 0], [6, 0], [6, 12], [0, 12]])


def said(rng, sounds=SOUNDS):
    frames = np.repeat(sounds, rng.integers(4, 9, len(sounds)), axis=0)
    return example(frames + rng.normal(0, 0.3, frames.shape))


def test_training_finds_the_sounds_of_a_word_said_at_uneven_paces():
    rng = np.random.default_rng(0)
    examples = [said(rng) for _ in range(10)]
    model = Bank(VARIANCES, 6).estimate(examples)
    np.testing.assert_allclose(model.means, SOUNDS, atol=0.15)
    assert model.visits.ravel().tolist() == [10] * 4
    assert model.frames.sum() == sum(len(each.frames) for each in examples)


def test_one_example_tells_a_word_from_its_sounds_in_another_order():
    rng, bank = np.random.default_rng(0), Bank(VARIANCES, 6)
    for id_, sounds in enumerate([SOUNDS, SOUNDS[::-1], SOUNDS + 3]):
        bank.put(id_, bank.estimate([said(rng, sounds)]))
    assert bank.log_likelihoods(said(rng, SOUNDS[::-1]), [0, 1, 2]).argmax() == 1


def test_a_model_that_is_removed_leaves_no_trace_in_the_shared_variances():
    rng, bank = np.random.default_rng(0), Bank(VARIANCES, 6)
    bank.put(0, bank.estimate([said(rng)]))
    heard = said(rng)
    before = bank.log_likelihoods(heard, [0])
    bank.put(1, bank.estimate([said(rng) for _ in range(9)]))
    assert bank.log_likelihoods(heard, [0]) != pytest.approx(before)
    bank.put(1, None)
    assert bank.log_likelihoods(heard, [0]) == pytest.approx(before)


@pytest.mark.parametrize("lengths", [[1], [1, 600], [600], [2, 2, 2]])
def test_examples_of_any_length_that_never_vary_give_finite_scores(lengths):
    bank = Bank(VARIANCES, 3)
    bank.put(0, bank.estimate([example(np.ones((length, 2))) for length in lengths]))
    assert -1e6 < bank.log_likelihoods(example(np.zeros((9, 2))), [0])[0] < 0
