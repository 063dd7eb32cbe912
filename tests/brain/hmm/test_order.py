import numpy as np
import pytest

from brain.hmm.categorical import CategoricalHMM
from brain.hmm.gaussian import GaussianHMM
from toddle.reproduce.sources import four_states, gaussian
from toddle.reproduce.unknown_order import automatic, worst_miss


def visits(centres, n_each, seed=0):
    return np.random.default_rng(seed).normal(np.repeat(centres, n_each))


def centres_by_id(model):
    return dict(zip(model.state_ids_.tolist(), model.means_[:, 0].round().tolist(), strict=True))


def test_the_papers_four_states_are_found():
    assert sum(m.n_components_ == 4 and worst_miss(m.means_) < 0.15 for m in map(automatic, range(20))) >= 18


def test_fit_finds_the_order_too():
    model = GaussianHMM("auto", "full", random_state=0).fit(four_states().sample(3000, 0)[0])
    assert model.n_components_ == 4
    assert worst_miss(model.means_) < 0.25


def test_one_cluster_stays_one_state():
    assert GaussianHMM("auto", random_state=0).partial_fit(visits([0], 30_000)).state_ids_.tolist() == [0]


def test_states_that_differ_only_in_spread_are_told_apart():
    X = gaussian([[0.98, 0.02], [0.02, 0.98]], [[0], [0]], [[1], [9]]).sample(10_000, 0)[0]
    model = GaussianHMM("auto", random_state=0).partial_fit(X)
    np.testing.assert_allclose(np.sort(model.covars_.ravel()), [1, 9], rtol=0.15)


def test_ids_stay_with_their_states_through_a_long_absence():
    model = GaussianHMM("auto", random_state=0).partial_fit(visits([0, 10] * 30, 50))
    before = centres_by_id(model)
    assert sorted(before.values()) == [0, 10]
    after = centres_by_id(model.partial_fit(visits([30], 10_000)))
    assert after == before | {max(before) + 1: 30}


def test_a_forgotten_state_retires_and_its_id_is_not_reused():
    model = GaussianHMM("auto", half_life=500, random_state=0).partial_fit(visits([0, 10] * 30, 50))
    ids = {centre: number for number, centre in centres_by_id(model).items()}
    assert centres_by_id(model.partial_fit(visits([10], 12_000))) == {ids[10]: 10}
    assert centres_by_id(model.partial_fit(visits([0, 10] * 10, 50))) == {
        ids[10]: 10,
        max(ids.values()) + 1: 0,
    }


def test_the_covering_grid_merges_down_to_the_source():
    model = GaussianHMM("auto", "full").cover([-10, -10], [10, 10])
    assert sorted(set(model.means_[:, 0])) == [-7.5, -2.5, 2.5, 7.5]
    assert model.partial_fit(four_states().sample(20_000, 0)[0]).n_components_ == 4


def test_a_grid_needs_a_fitting_number_of_states():
    with pytest.raises(ValueError, match="grid"):
        GaussianHMM(10).cover([0, 0], [1, 1])


def test_max_components_holds():
    model = GaussianHMM("auto", max_components=3, random_state=0)
    assert model.partial_fit(visits(list(range(0, 60, 10)) * 20, 50)).n_components_ == 3


def test_symbols_have_an_order_too(source):
    X = source("categorical", n_columns=4).sample(15_000, 0)[0]
    assert CategoricalHMM("auto", random_state=0).partial_fit(X).n_components_ == 3


def test_a_start_that_missed_clusters_is_mended():
    X = np.concatenate([visits([0], 600), visits([0, 20, 30] * 150, 40)])
    assert sorted(GaussianHMM(3, random_state=0).partial_fit(X).means_[:, 0].round()) == [0, 20, 30]


def test_a_mend_is_the_same_however_its_trials_are_spread_or_saved(same):
    X = np.concatenate([visits([0], 600), visits([0, 20, 30] * 150, 40)])
    model, saved_under_review = GaussianHMM(3, random_state=0), 0
    for turn, part in enumerate(np.array_split(X, 300)):
        model.partial_fit(part)
        if turn % 9 == 0:
            arrays = model.to_arrays()
            saved_under_review += "stream.origin.case.rows" in arrays
            model = GaussianHMM.from_arrays(arrays)
    assert saved_under_review
    assert same(model, GaussianHMM(3, random_state=0).partial_fit(X))


def test_symbols_learned_during_a_review_outlast_the_mend():
    rng = np.random.default_rng(0)
    X = np.concatenate(
        [rng.integers(2, size=600), np.repeat([0, 2, 4] * 300, 20) + rng.integers(2, size=18_000)]
    )
    X[::100] = 6 + np.arange(len(X[::100]))
    model, alphabets = CategoricalHMM(3, random_state=0), []
    for part in np.array_split(X, 100):
        alphabets.append(model.partial_fit(part).emissionprob_.shape[1])
    assert alphabets == sorted(alphabets)
    assert sorted(model.emissionprob_.argmax(axis=1) // 2) == [0, 1, 2]
