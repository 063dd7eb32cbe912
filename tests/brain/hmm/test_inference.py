from itertools import pairwise, product

import numpy as np
import pytest
from hmmlearn import _hmmc
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from brain.hmm.inference import forward, forward_backward, sequence_starts, stationary_distribution, viterbi


def random_chain(rng, n_states, forbidden_share=0.0):
    rows = rng.random((n_states + 1, n_states)) * (rng.random((n_states + 1, n_states)) >= forbidden_share)
    rows[np.arange(n_states + 1), rng.integers(n_states, size=n_states + 1)] += 0.1
    rows /= rows.sum(axis=1, keepdims=True)
    return rows[0], rows[1:]


def every_path(log_density, startprob, transmat):
    n, r = log_density.shape
    paths = np.array(list(product(range(r), repeat=n)))
    with np.errstate(divide="ignore"):
        prior = np.log(startprob[paths[:, 0]]) + np.log(transmat[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
    return paths, prior + log_density[np.arange(n), paths].sum(axis=1)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.integers(1, 4),
    st.integers(1, 5),
    st.sampled_from([0, 0.5]),
    st.sampled_from([1, 900]),
)
def test_inference_matches_enumeration(seed, n_states, n_samples, forbidden_share, spread):
    rng = np.random.default_rng(seed)
    chain = random_chain(rng, n_states, forbidden_share)
    log_density = spread * rng.standard_normal((n_samples, n_states))
    paths, log_joint = every_path(log_density, *chain)
    weights = np.exp(log_joint - logsumexp(log_joint))
    moves = np.zeros((n_states, n_states))
    for before, after in pairwise(paths.T):
        np.add.at(moves, (before, after), weights)

    log_likelihood, smoothed, transitions = forward_backward(log_density, *chain)
    assert log_likelihood == pytest.approx(logsumexp(log_joint), rel=1e-11, abs=1e-11)
    np.testing.assert_allclose(smoothed, [np.bincount(at, weights, n_states) for at in paths.T], atol=1e-10)
    np.testing.assert_allclose(transitions, moves, atol=1e-10)
    log_best, path = viterbi(log_density, *chain)
    assert log_best == pytest.approx(log_joint.max())
    assert path.tolist() == paths[log_joint.argmax()].tolist()
    for t, belief in enumerate(forward(log_density, *chain)[1]):
        so_far, log_joint = every_path(log_density[: t + 1], *chain)
        expected = np.bincount(so_far[:, -1], np.exp(log_joint - logsumexp(log_joint)), n_states)
        np.testing.assert_allclose(belief, expected, atol=1e-10)


@pytest.mark.parametrize("n_states", [5, 8, 9, 23, 64])
@pytest.mark.parametrize(("forbidden_share", "spread"), [(0, 3), (0, 500), (0.7, 200)])
def test_long_sequences_match_hmmlearn(n_states, forbidden_share, spread):
    rng = np.random.default_rng(n_states)
    start, moves = random_chain(rng, n_states, forbidden_share)
    log_density = spread * rng.standard_normal((40_000 // n_states, n_states))
    expected, alpha = _hmmc.forward_log(start, moves, log_density)
    beta = _hmmc.backward_log(start, moves, log_density)

    log_likelihood, filtered = forward(log_density, start, moves)
    assert log_likelihood == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(filtered, np.exp(alpha - logsumexp(alpha, axis=1, keepdims=True)), atol=1e-7)
    smoothed = forward_backward(log_density, start, moves).smoothed
    np.testing.assert_allclose(smoothed, np.exp(alpha + beta - expected), atol=1e-6)
    assert np.array_equal(viterbi(log_density, start, moves)[1], _hmmc.viterbi(start, moves, log_density)[1])


def test_ties_fall_as_in_hmmlearn():
    flat, start, moves = np.zeros((6, 3)), np.full(3, 1 / 3), np.full((3, 3), 1 / 3)
    assert np.array_equal(viterbi(flat, start, moves)[1], _hmmc.viterbi(start, moves, flat)[1])


def test_an_impossible_sample_gives_no_nan():
    log_density = np.array([[0, -1], [-np.inf, -np.inf], [-2, 0]])
    log_likelihood, smoothed, _ = forward_backward(log_density, [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]])
    assert log_likelihood == -np.inf
    np.testing.assert_allclose(smoothed.sum(axis=1), 1)


@pytest.mark.parametrize("log_density", [np.zeros((3, 3)), np.zeros(2), np.zeros((0, 2)), [[0, np.nan]]])
def test_bad_log_densities_are_refused(log_density):
    with pytest.raises(ValueError, match=r"shapes|NaN"):
        viterbi(log_density, [0.5, 0.5], np.eye(2))


@pytest.mark.parametrize("lengths", [[2, 2], [6, -1], [2.5, 2.5], [[5]]])
def test_bad_lengths_are_refused(lengths):
    with pytest.raises(ValueError, match="lengths"):
        sequence_starts(5, lengths)


@pytest.mark.parametrize(
    ("transmat", "expected"),
    [
        ([[0.9, 0.1], [0.3, 0.7]], [0.75, 0.25]),
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        ([[0.5, 0.5], [0, 1]], [0, 1]),
    ],
)
def test_stationary_distribution(transmat, expected):
    np.testing.assert_allclose(stationary_distribution(np.array(transmat)), expected, atol=1e-12)


def test_an_outlier_does_not_blind_viterbi():
    log_density = np.array([[-5e17, -6e17], [0, -9], [-9, 0], [0, -9]])
    assert viterbi(log_density, [0.5, 0.5], [[0.6, 0.4], [0.4, 0.6]])[1].tolist() == [0, 0, 1, 0]
