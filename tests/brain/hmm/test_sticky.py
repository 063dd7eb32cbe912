import numpy as np
import pytest

from brain.hmm.sticky import StickyChain


def chain_of(groups, stickiness=0.8):
    chain = StickyChain(stickiness)
    chain.set_states(list(range(len(groups))), groups)
    return chain


@pytest.mark.parametrize("spoiled", [0.0, 0.1])
def test_filtering_and_learning_match_a_dense_transition_matrix(spoiled):
    rng = np.random.default_rng(0)
    groups = np.array([9, -1, 9, 4, 4, 9])
    chain, kin = chain_of(groups.tolist()), groups[:, None] == groups
    kinds = np.array([np.eye(6), kin / kin.sum(axis=1, keepdims=True), np.full((6, 6), 1 / 6)])
    first = rng.random(6)
    belief, counts = first / first.sum(), np.zeros(3)
    np.testing.assert_allclose(chain.step(first, learn=True), belief)
    for likelihoods in rng.random((20, 6)) ** 4:
        transitions = chain.shares[:, None, None] * kinds
        np.testing.assert_allclose(transitions.sum(axis=(0, 2)), 1)
        np.testing.assert_allclose(chain.predicted(), belief @ transitions.sum(axis=0))
        joint = belief @ transitions * [likelihoods + spoiled, likelihoods + spoiled, likelihoods]
        belief, counts = joint.sum(axis=0) / joint.sum(), counts + joint.sum(axis=1) / joint.sum()
        np.testing.assert_allclose(chain.step(likelihoods, learn=True, spoiled=spoiled), belief)
    np.testing.assert_allclose(chain.counts, counts, rtol=0.01)  # Old steps fade slowly.


def test_it_learns_how_often_states_change_but_only_when_told_to():
    rng, chain, state = np.random.default_rng(0), chain_of([i // 10 for i in range(50)], stickiness=0.1), 0
    for move in rng.choice(3, 2000, p=[0.7, 0.2, 0.1]):
        state = (state, state // 10 * 10 + rng.integers(10), rng.integers(50))[move]
        chain.step(np.eye(50)[state], learn=True)
    shares = chain.shares
    np.testing.assert_allclose(shares, [0.7, 0.2, 0.1], atol=0.04)
    chain.step(np.eye(50)[0], learn=False)
    np.testing.assert_array_equal(chain.shares, shares)


def test_no_length_of_stillness_makes_a_change_impossible():
    chain = StickyChain(0.9, counts=[1e12, 0, 0])
    chain.set_states([0, 1], [0, 1])
    chain.step(np.array([1.0, 0.0]), learn=False)
    assert chain.step(np.array([1e-4, 1.0]), learn=False)[1] > 0.9


def test_belief_follows_its_state_as_others_come_and_go_until_a_reset():
    chain = chain_of([0, 1, 2])
    chain.step(np.array([0.0, 0.0, 1.0]), learn=False)
    chain.set_states([2, 7], [0, 1])
    assert chain.predicted()[0] > 0.8
    chain.set_states([7, 8], [0, 1])
    np.testing.assert_allclose(chain.predicted(), 0.5)
    chain.step(np.array([0.0, 1.0]), learn=False)
    chain.reset()
    np.testing.assert_allclose(chain.predicted(), 0.5)
