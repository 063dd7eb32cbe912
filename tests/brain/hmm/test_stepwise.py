import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

from brain.hmm import narrow
from brain.hmm.categorical import CategoricalHMM
from brain.hmm.gaussian import GaussianHMM
from toddle.reproduce import tracking
from toddle.reproduce.convergence import samples_to_settle, trajectory

KINDS = ["diag", "full", "spherical", "tied", "categorical"]


def test_the_papers_model_is_learned_within_4000_samples():
    assert np.median([samples_to_settle(trajectory(seed, 12_000)) for seed in range(20)]) <= 4000


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("method", "missing", "allowance"), [("stepwise", 0, 0.01), ("stepwise", 0.2, 0.01), ("rmle", 0, 0.05)]
)
def test_one_pass_from_nothing_nears_the_source(source, kind, method, missing, allowance):
    truth = source(kind, n_columns=3)
    X, unseen = truth.sample(20_000, 0)[0].astype(float), truth.sample(5000, 1)[0]
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    model = clone(truth).set_params(method=method, random_state=0).partial_fit(X)
    assert (truth.score(unseen) - model.score(unseen)) / len(unseen) < allowance


@pytest.mark.parametrize(("n_states", "n_columns"), [(2, 1), (3, 2)])
def test_the_narrow_kernel_agrees_with_the_general_ones(source, monkeypatch, n_states, n_columns):
    X = source("diag", n_states, n_columns, seed=1, separation=20).sample(5000, 0)[0]
    quick = source("diag", n_states, n_columns).partial_fit(X)
    assert narrow.expect.signatures
    monkeypatch.setattr(narrow, "MOST_STATES", 0)
    general = source("diag", n_states, n_columns).partial_fit(X)
    for name in ("transmat_", "means_", "covars_"):
        np.testing.assert_allclose(getattr(quick, name), getattr(general, name), rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_units_and_origins_do_not_matter(source, kind):
    X = source(kind, n_columns=3).sample(4000, 0)[0]
    scale = np.array([1e-6, 1.0, 1e6])
    plain, scaled = (
        GaussianHMM(3, kind, random_state=0).partial_fit(data) for data in (X, (X + 1e4) * scale)
    )
    np.testing.assert_allclose(scaled.means_ / scale - 1e4, plain.means_, atol=1e-6)
    np.testing.assert_allclose(scaled.covars_ / np.outer(scale, scale), plain.covars_, atol=1e-6)
    plain, scaled = (GaussianHMM(3, kind, random_state=0).fit(data) for data in (X, X * scale))
    np.testing.assert_allclose(scaled.covars_ / np.outer(scale, scale), plain.covars_, atol=1e-3)


@pytest.mark.parametrize("method", ["stepwise", "rmle"])
def test_outliers_count_as_missing(source, method):
    X = source("full").sample(5000, 0)[0]
    wild, gapped = X.copy(), X.copy()
    wild[50::100], gapped[50::100] = 1e9, np.nan
    means = [source("full", method=method).partial_fit(data).means_ for data in (wild, gapped)]
    np.testing.assert_allclose(*means, atol=1e-9)


def test_a_lasting_jump_is_no_outlier():
    X = np.random.default_rng(0).standard_normal(20_000) + np.repeat([0, 1e7], 10_000)
    assert GaussianHMM(1, half_life=200).partial_fit(X).means_[0, 0] == pytest.approx(1e7, abs=1)


@pytest.mark.parametrize("kind", KINDS[:4])
@pytest.mark.parametrize("how", ["stepwise", "rmle", "auto", "fit"])
def test_hostile_data_leaves_a_usable_model(source, kind, how):
    X = source("full", n_columns=4).sample(6000, 0)[0] * [1e-6, 1, 1e6, 0]
    X = np.column_stack([X, X[:, 1]])  # One column never changes, and one is a copy.
    X[:700], X[2000:4500] = X[0], X[2000]
    X[900::501] = 1e9
    model = GaussianHMM("auto" if how == "auto" else 6, kind, random_state=0, n_iter=15)
    model.fit(X) if how == "fit" else model.set_params(method=how.replace("auto", "stepwise")).partial_fit(X)
    assert np.isfinite(np.linalg.cholesky(model.covars_)).all()
    assert np.isfinite(model.score(X))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    np.testing.assert_allclose(model.transmat_.sum(axis=1), 1)


@pytest.mark.parametrize("verb", ["fit", "partial_fit"])
def test_a_state_never_visited_stays_where_it_was(source, verb):
    model = source("full", init_params="")
    X = model.sample(20_000, 0)[0]
    model.means_[2] = 500.0
    getattr(model, verb)(X)
    np.testing.assert_allclose(model.means_[2], 500)
    assert model.predict([[500, 500]] * 3)[-1] == 2


@pytest.mark.parametrize("samples", [[3.0], [np.nan] * 600, [0.0] * 600, [[1.0, np.nan]] * 600])
def test_too_little_to_learn_from(samples):
    for model in (
        GaussianHMM(3, "full").partial_fit(samples),
        GaussianHMM(3).fit(samples),
        CategoricalHMM(3).fit(samples),
    ):
        assert np.isfinite(model.score(samples))


def test_memory_is_flat(source):
    model, X = GaussianHMM(3, random_state=0), source("diag").sample(100_000, 0)[0]
    sizes = [sum(array.nbytes for array in model.partial_fit(X).to_arrays().values()) for _ in range(8)]
    assert max(sizes) < 150_000


def test_half_life_and_a_constant_step_track_a_drift():
    assert tracking.error(tracking.followed(0, half_life=500)) < 0.1 < tracking.error(tracking.followed(0))
    assert tracking.error(tracking.followed(0, step_size=0.002, step_decay=0)) < 0.1


def test_half_life_is_the_time_to_forget_half():
    X = np.random.default_rng(0).normal(np.repeat([0.0, 1.0], [50_000, 2000]), 0.3)
    model = GaussianHMM(1).partial_fit(X[:20_000]).set_params(half_life=2000).partial_fit(X[20_000:])
    assert 0.3 < model.means_[0, 0] < 0.55  # Up to a block is still waiting.


def test_online_learning_carries_on_from_a_fit(source):
    X = source("diag").sample(5200, 0)[0]
    model = GaussianHMM(3, random_state=0).fit(X[:5000])
    before = model.means_.copy()
    assert 0 < np.abs(model.partial_fit(X[5000:]).partial_fit(X[:500]).means_ - before).max() < 0.1
    assert model.n_samples_seen_ == 5700


def test_left_to_right_is_learned_from_sequences():
    rng = np.random.default_rng(0)
    model = GaussianHMM(3, topology="left-to-right", random_state=0)
    for _ in range(100):
        model.partial_fit(rng.normal(np.repeat([4, 0, 8], rng.integers(5, 15, 3)))).reset_sequence()
    np.testing.assert_allclose(model.means_[:, 0], [4, 0, 8], atol=0.2)
    assert np.array_equal(model.transmat_ > 0, np.eye(3) + np.eye(3, k=1))
    assert model.startprob_.tolist() == [1, 0, 0]


def test_importing_is_light():
    heavy = "{'sklearn', 'pandas', 'matplotlib', 'scipy.stats', 'scipy.special', 'scipy.cluster'}"
    code = f"import sys, brain.hmm.cascade; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
