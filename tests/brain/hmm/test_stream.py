"""What every online learner promises, whatever its emissions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from brain.hmm.gaussian import GaussianHMM

N = 3400
LEARNERS = {
    "given": ("diag", True, {}),
    "seeded": ("diag", False, {}),
    "wide": ("diag", False, {"n_components": 9}),
    "full": ("full", False, {}),
    "tied": ("tied", False, {"half_life": 300}),
    "spherical": ("spherical", True, {"averaging": False}),
    "left-to-right": ("diag", False, {"topology": "left-to-right"}),
    "auto": ("full", False, {"n_components": "auto"}),
    "rmle": ("full", True, {"method": "rmle", "averaging": True, "history": 50}),
    "seeded rmle": ("diag", False, {"method": "rmle"}),
    "symbols": ("categorical", False, {}),
    "auto symbols": ("categorical", False, {"n_components": "auto"}),
    "rmle symbols": ("categorical", True, {"method": "rmle"}),
}


@pytest.fixture(params=LEARNERS)
def case(request, source):
    """A maker of new models, and samples with gaps and, late on, a new symbol or an outlier."""
    kind, is_given, options = LEARNERS[request.param]

    def make():
        model = source(kind, random_state=0) if is_given else clone(source(kind, random_state=0))
        return model.set_params(**options)

    X = source(kind, seed=1).sample(N, 0)[0].astype(float)
    X[::97, 1] = X[1500] = np.nan
    X[2900, 0] = 7 if kind == "categorical" else 1e9
    return make, X


def test_chunking_and_questions_change_nothing(case, same):
    make, X = case
    whole, pieces = make().partial_fit(X[:1000]).reset_sequence().partial_fit(X[1000:]), make()
    cuts = np.unique([1, 2, 3, 1000, 2899, 2901, *np.random.default_rng(0).integers(N, size=25)])
    for end, part in zip([*cuts, N], np.split(X, cuts), strict=True):
        pieces.partial_fit(part[:-1])
        pieces.step(part[-1])
        pieces.filter(X[:5], resume=True)
        assert pieces.transmat_.sum() == pytest.approx(pieces.n_components_)
        if end == 1000:
            pieces.reset_sequence()
    assert same(whole, pieces)
    assert whole.n_samples_seen_ == N


def test_a_model_saved_mid_block_resumes_identically(case, same, tmp_path):
    make, X = case
    model = make()
    for turn, part in enumerate(np.split(X, [7, 333, 1001, 1777, 2603, 2905])):
        model.partial_fit(part)
        model.save(tmp_path / "model")
        model = pickle.loads(pickle.dumps(model)) if turn % 2 else type(model).load(tmp_path / "model")
    assert same(model, make().partial_fit(X))
    assert all(array.dtype.kind in "biuf" for array in model.to_arrays().values())
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_step_scores_before_it_learns(case):
    make, X = case
    model = make().partial_fit(X[:2600])
    for x in X[2600:2700]:
        expected = model.filter([x], resume=True)[0]
        np.testing.assert_allclose(model.step(x)[0], expected, atol=1e-12)
    expected = model.reset_sequence().score(X[1:2])
    assert model.step(X[1])[1] == pytest.approx(expected)


@pytest.mark.parametrize(
    "bad",
    [
        [[1, 1], [np.inf, 1]],
        [[1, -1e300]],
        np.ones((4, 3)),
        np.ones((2, 2, 2)),
        [["a", "b"]],
        [[1, 1], [1]],
        [[1j, 1]],
    ],
)
def test_bad_samples_leave_the_model_unchanged(source, same, bad):
    for kind in ("diag", "categorical"):
        model, twin = (source(kind).partial_fit(source(kind).sample(50, 0)[0]) for _ in range(2))
        for verb in (model.partial_fit, model.step, model.score):
            with pytest.raises(ValueError, match=r"^X"):
                verb(bad)
        assert same(model, twin)


def test_a_failed_first_call_fixes_nothing():
    model = GaussianHMM(2)
    with pytest.raises(ValueError, match=r"X\[0, 1\] is inf"):
        model.partial_fit([[0, np.inf]])
    assert model.partial_fit([]).partial_fit(np.ones((3, 5))).n_features == 5


def test_steps_of_a_frozen_model_add_up_to_its_filter_and_score(source):
    model = source("full", params="")
    X = model.sample(300, 0)[0]
    posteriors, log_likelihoods = zip(*map(model.step, X), strict=True)
    np.testing.assert_allclose(posteriors, model.filter(X), atol=1e-12)
    assert sum(log_likelihoods) == pytest.approx(model.score(X))
    np.testing.assert_allclose(model.filter(X[:100]), model.filter(X)[:100], atol=1e-12)


def test_lengths_are_whole_sequences(source, same):
    X = source("diag").sample(300, 0)[0]
    by_hand = source("diag").partial_fit(X[:100]).reset_sequence().partial_fit(X[100:]).reset_sequence()
    assert same(source("diag").partial_fit(X, [100, 200]), by_hand)


def test_every_kind_of_table_is_read_alike(source, same):
    X = source("diag").sample(100, 0)[0].astype(np.float32)
    X[3, 1] = np.nan
    frozen = X.astype(float)
    frozen.flags.writeable = False
    expected = source("diag").partial_fit(X)
    for table in (
        X.tolist(),
        frozen,
        np.asfortranarray(X),
        pd.DataFrame(X),
        pd.DataFrame(X).astype("Float64"),
        np.ma.masked_invalid(X),
    ):
        assert same(source("diag").partial_fit(table), expected)
    one = source("diag", n_columns=1)
    assert one.score(X[:, 0]) == one.score(pd.Series(X[:, 0])) == one.score(X[:, :1])
    assert expected.score(X[0]) == expected.score(X[:1])


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": 2.5},
        {"n_components": 10**6},
        {"covariance_type": "round"},
        {"method": "magic"},
        {"half_life": -1},
        {"step_decay": 0},
        {"step_decay": 2},
        {"min_covar": -1},
        {"n_components": "auto", "method": "rmle"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        GaussianHMM(**options).partial_fit([0.0, 1.0])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("transmat_", np.ones((3, 3))),
        ("startprob_", [1.5, -0.5, 0]),
        ("means_", np.ones((2, 2))),
        ("covars_", np.ones((3, 2, 2))),
    ],
)
def test_bad_parameters_are_named(source, name, value):
    model = source("full")
    with pytest.raises(ValueError, match=name):
        setattr(model, name, value) or model.score([[0, 0]])


def test_an_unfitted_model_says_so():
    with pytest.raises(ValueError, match="not fitted"):
        GaussianHMM(2).score([0.0])


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"hello" * 50]
)
def test_a_damaged_file_is_refused(source, tmp_path, damage):
    path = tmp_path / "model.npz"
    source("diag").save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="not a saved GaussianHMM"):
        GaussianHMM.load(path)


def test_another_kind_of_model_is_refused(source):
    with pytest.raises(ValueError, match="found a CategoricalHMM"):
        GaussianHMM.from_arrays(source("categorical").to_arrays())


@pytest.mark.parametrize("method", ["stepwise", "rmle"])
def test_learning_can_be_frozen_and_resumed(source, method):
    X = source("diag", seed=1).sample(6000, 0)[0]
    model = source("diag", method=method).partial_fit(X[:5000])
    learned = model.means_.copy()
    assert np.array_equal(model.set_params(params="").partial_fit(X[5000:5500] + 1).means_, learned)
    assert 0 < np.abs(model.set_params(params="stmc").partial_fit(X[5500:]).means_ - learned).max() < 0.2


def test_an_edit_mid_stream_is_a_new_start(source):
    X = source("diag").sample(1000, 0)[0]
    model = source("diag").partial_fit(X)
    model.means_[0] = 90.0
    np.testing.assert_allclose(model.partial_fit(X).means_[0], 90)
