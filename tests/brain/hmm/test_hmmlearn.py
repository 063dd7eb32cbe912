"""A script written for hmmlearn gives the same answers here."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from hmmlearn import hmm
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from brain.hmm.categorical import CategoricalHMM
from brain.hmm.gaussian import GaussianHMM

KINDS = ["diag", "full", "spherical", "tied", "categorical"]
LENGTHS = [700, 1, 299]


def pair(source, kind, n_states=3, **options):
    """Our model and hmmlearn's, from the same start, and data from near it."""
    ours = source(kind, n_states, 1 if kind == "categorical" else 3, init_params="", **options)
    if kind == "categorical":
        theirs = hmm.CategoricalHMM(n_states, init_params="", **options)
        theirs.emissionprob_ = ours.emissionprob_.copy()
    else:
        theirs = hmm.GaussianHMM(n_states, kind, init_params="", **options)
        full = ours.covars_.copy()
        own = {"diag": np.einsum("ijj->ij", full), "spherical": full[:, 0, 0], "full": full, "tied": full[0]}
        theirs.means_, theirs.covars_ = ours.means_.copy(), own[kind]
    theirs.startprob_, theirs.transmat_ = ours.startprob_.copy(), ours.transmat_.copy()
    X = ours.sample(sum(LENGTHS), random_state=1)[0]
    return ours, theirs, X if kind == "categorical" else 1.2 * X + 0.3


def assert_same_parameters(ours, theirs):
    for name in ("startprob_", "transmat_", "means_", "emissionprob_"):
        if hasattr(theirs, name):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8)
    if getattr(theirs, "covariance_type", None) == "spherical":  # After a fit, hmmlearn repeats these.
        np.testing.assert_allclose(ours.covars_[:, 0, 0], theirs._covars_.reshape(3, -1)[:, 0], atol=1e-8)
    elif hasattr(theirs, "covars_"):
        np.testing.assert_allclose(ours.covars_, theirs.covars_, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_states", [1, 3, 11])
def test_questions(source, kind, n_states):
    ours, theirs, X = pair(source, kind, n_states)
    for question in ("score", "aic", "bic", "predict", "predict_proba"):
        expected = getattr(theirs, question)(X, LENGTHS)
        np.testing.assert_allclose(getattr(ours, question)(X, LENGTHS), expected, rtol=1e-11, atol=1e-9)
    for algorithm in ("viterbi", "map"):
        (mine, my_path), (other, other_path) = (m.decode(X, LENGTHS, algorithm) for m in (ours, theirs))
        assert mine == pytest.approx(other)
        assert np.array_equal(my_path, other_path)
    np.testing.assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    assert ours.n_features == theirs.n_features


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("letters", ["stmce", "m", "te", "s"])
def test_fit(source, kind, letters):
    letters = letters.replace("mc", "").replace("m", "e") if kind == "categorical" else letters.strip("e")
    ours, theirs, X = pair(source, kind, n_iter=30, tol=0.1, params=letters)
    assert_same_parameters(ours.fit(X, LENGTHS), theirs.fit(X, LENGTHS))
    np.testing.assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-10)
    assert (ours.monitor_.iter, ours.monitor_.converged) == (theirs.monitor_.iter, True)


@pytest.mark.parametrize("kind", KINDS)
def test_priors(source, kind):
    priors = {"startprob_prior": np.array([2.0, 3, 1]), "transmat_prior": 1 + 9 * np.eye(3), "n_iter": 4}
    if kind == "categorical":
        priors["emissionprob_prior"] = 5.0
    else:
        scatter = 3 * np.eye(3) if kind in ("full", "tied") else 3.0
        priors |= {"means_prior": 1.5, "means_weight": 20, "covars_prior": scatter, "covars_weight": 9}
    ours, theirs, X = pair(source, kind, **priors)
    assert_same_parameters(ours.fit(X, LENGTHS), theirs.fit(X, LENGTHS))


def test_left_to_right_zeros_stay(source):
    ours, theirs, _ = pair(source, "diag", n_iter=5)
    for model in (ours, theirs):
        model.startprob_, model.transmat_ = [1, 0, 0], [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]]
    X = np.vstack([ours.sample(50, seed)[0] for seed in range(10)])
    assert_same_parameters(ours.fit(X, [50] * 10), theirs.fit(X, [50] * 10))
    assert np.array_equal(ours.transmat_ == 0, theirs.transmat_ == 0)


@pytest.mark.parametrize("kind", KINDS)
def test_fit_from_nothing_is_as_good_as_the_source(source, kind):
    truth = source(kind, n_columns=3)
    X = truth.sample(3000, 0)[0]
    assert clone(truth).set_params(random_state=0).fit(X).score(X) > truth.score(X)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(GaussianHMM, hmm.GaussianHMM), (CategoricalHMM, hmm.CategoricalHMM)]
)
def test_constructor_takes_the_same_arguments_in_the_same_order(ours, theirs):
    expected = [(p.name, p.kind) for p in inspect.signature(theirs).parameters.values()]
    assert [(p.name, p.kind) for p in inspect.signature(ours).parameters.values()][
        : len(expected)
    ] == expected


def test_wikipedias_viterbi_example():
    model = CategoricalHMM(2)
    model.n_features = 3
    model.startprob_, model.transmat_ = [0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]]
    model.emissionprob_ = [[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]]
    log_probability, path = model.decode([[0], [1], [2]])
    assert (np.exp(log_probability), path.tolist()) == (pytest.approx(0.01344), [1, 0, 0])


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_model(source, kind):
    model = source(kind, n_columns=2)
    X, states = model.sample(60_000, np.random.RandomState(0), currstate=2)
    assert states[0] == 2
    np.testing.assert_allclose(
        np.bincount(states[1:][states[:-1] == 1]) / np.sum(states == 1), model.transmat_[1], atol=0.02
    )
    if kind == "categorical":
        np.testing.assert_allclose(
            np.bincount(X[states == 1, 1]) / np.sum(states == 1), model.emissionprob_[1][1], atol=0.02
        )
    else:
        np.testing.assert_allclose(X[states == 1].mean(axis=0), model.means_[1], atol=0.05)
        np.testing.assert_allclose(np.cov(X[states == 1].T), model.covars_[1], atol=0.06)


@pytest.mark.parametrize("kind", ["full", "categorical"])
def test_pickle_copy_and_clone(source, same, kind):
    X = source(kind).sample(600, 0)[0]
    model = clone(source(kind, random_state=np.random.RandomState(0))).fit(X)
    model.note = "mine"
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert same(twin, model)
        assert (twin.note, twin.score(X)) == ("mine", model.score(X))
    assert not hasattr(clone(model), "transmat_")
    assert repr(clone(model).set_params(random_state=None)).startswith(
        f"{type(model).__name__}(n_components=3"
    )


def test_scikit_learns_searches_and_pipelines(source):
    X = source("diag", separation=6).sample(900, 0)[0]
    search = GridSearchCV(GaussianHMM(random_state=0), {"n_components": [1, 3]}, cv=2).fit(X)
    assert search.best_params_ == {"n_components": 3}
    assert len(set(make_pipeline(StandardScaler(), GaussianHMM(3, random_state=0)).fit(X).predict(X))) == 3


def test_overwriting_a_given_start_warns(source, caplog):
    model = source("diag")
    model.fit(model.sample(100, 0)[0])
    assert "will be overwritten" in caplog.text


def test_editing_in_place_takes_effect(source):
    ours, theirs, X = pair(source, "diag")
    for model in (ours, theirs):
        means = model.means_
        model.score(X)
        means[0] += 1.0
        model.transmat_[1] = [0.5, 0.25, 0.25]
    assert ours.score(X) == pytest.approx(theirs.score(X))


def test_a_subclass_may_have_its_own_constructor(source):
    class Sticky(GaussianHMM):
        def __init__(self, stickiness):
            super().__init__(2, transmat_prior=1 + stickiness * np.eye(2), random_state=0)

    assert Sticky(1e6).fit(source("diag").sample(200, 0)[0]).transmat_.trace() > 1.99
