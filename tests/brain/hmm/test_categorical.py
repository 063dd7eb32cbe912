import numpy as np
import pytest

from brain.hmm.categorical import CategoricalHMM
from brain.hmm.inference import forward


def test_streams_multiply_and_what_is_absent_or_unseen_drops_out(source):
    model = source("categorical")
    first, second = model.emissionprob_
    densities = [first[:, 1] * second[:, 4], second[:, 0], np.ones(3), first[:, 3]]
    expected = forward(np.log(densities), model.startprob_, model.transmat_)[0]
    assert model.score([[1, 4], [np.nan, 0], [np.nan, np.nan], [3, 99]]) == pytest.approx(expected)
    assert model.n_features == [4, 5]


@pytest.mark.parametrize("method", ["stepwise", "rmle"])
def test_the_alphabet_grows(method):
    rng = np.random.default_rng(0)
    model = CategoricalHMM(2, method=method, random_state=0).partial_fit(rng.integers(2, size=(3000, 2)))
    assert model.partial_fit([[4, 0]]).n_features == [5, 2]
    model.partial_fit(np.tile([4, 1], (20_000, 1)))
    assert model.score([[4, 1]] * 10) > -3
    for table in model.emissionprob_:
        np.testing.assert_allclose(table.sum(axis=1), 1)


@pytest.mark.parametrize(("symbol", "n_features"), [(-1, None), (0.5, None), (3, 3), (1e12, None)])
def test_what_is_no_symbol_is_refused(symbol, n_features):
    with pytest.raises(ValueError, match=r"X\[1, 0\]"):
        CategoricalHMM(2, n_features=n_features).partial_fit([0, symbol])


def test_a_declared_alphabet_is_kept():
    assert CategoricalHMM(2, n_features=5).fit([0, 1, 1, 0]).emissionprob_.shape == (2, 5)


def test_an_impossible_symbol_scores_minus_infinity_and_teaches_nothing_false():
    model = CategoricalHMM(2)
    model.emissionprob_ = [[0.9, 0.1, 0], [0.2, 0.8, 0]]
    assert model.score([0, 2, 1]) == -np.inf
    assert np.isfinite(model.partial_fit([0, 2, 1] * 50).score([0, 1]))
    assert not model.emissionprob_[:, 2].any()
