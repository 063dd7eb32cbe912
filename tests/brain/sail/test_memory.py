import doctest
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from brain.sail import memory as module
from brain.sail import tree
from brain.sail.memory import AssociativeMemory


def blobs(count, width=12, classes=6, seed=0, spread=1.0):
    centres = np.random.default_rng(99).normal(0, 4, (classes, width))
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    return centres[labels] + random.normal(0, spread, (count, width)), labels


def taught(X, actions, **options):
    memory = AssociativeMemory(**options)
    memory.learn(X, actions)
    return memory


def same(a, b):
    a, b = a.to_arrays(), b.to_arrays()
    return all(np.array_equal(a[name], b[name]) for name in ("header", "points", "states", "outputs", "lens"))


def exact_distances(memory, queries, k):
    states = np.array([entry.state for entry in memory.contents()])
    return np.sort(cdist(memory.transform(queries), memory.transform(states)), axis=1)[:, :k]


def found_distances(memory, queries, k):
    return np.array([[entry.distance for entry in row] for row in memory.neighbours(queries, k)])


def test_the_documented_example_runs():
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 900), st.integers(1, 70), st.integers(1, 12), st.sampled_from([40, 300, 10**6]))
def test_a_wide_beam_finds_what_exact_search_finds(count, width, k, max_states):
    memory = taught(*blobs(count, width), beam=4096, max_states=max_states)
    queries, _ = blobs(20, width, seed=1)
    assert len(memory) <= max_states
    np.testing.assert_allclose(
        found_distances(memory, queries, k), exact_distances(memory, queries, k), rtol=0.02, atol=0.02
    )
    AssociativeMemory.from_arrays(memory.to_arrays())  # It checks every link of the tree.


def test_the_default_beam_mostly_finds_the_exact_nearest():
    memory = taught(*blobs(20_000, 8))
    queries, _ = blobs(300, 8, seed=1)
    hits = np.isclose(found_distances(memory, queries, 1), exact_distances(memory, queries, 1), rtol=1e-3)
    assert hits.mean() > 0.95


def test_lessons_in_sorted_order_keep_the_tree_shallow():
    X = np.arange(30_000.0)[:, None] * [1, 2]
    memory = taught(X, np.arange(30_000) // 100)
    assert memory.to_arrays()["counters"][tree.HEIGHT] <= 2
    assert memory.recall(X[50::100]) == list(range(300))


def test_one_row_at_a_time_gives_the_same_memory_as_all_at_once():
    X, labels = blobs(700)
    stepwise = AssociativeMemory()
    for x, label in zip(X, labels, strict=True):
        stepwise.recall(x)
        stepwise.learn(x, label)
    assert same(stepwise, taught(X, labels))


@pytest.mark.parametrize("rotated", [False, True])
def test_the_metric_finds_a_quiet_signal_in_loud_noise(rotated):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=2000)
    X = random.normal(0, 10, (2000, 20))
    X[:, 0] = labels + random.normal(0, 0.1, 2000)
    if rotated:
        X = X @ np.linalg.qr(random.normal(size=(20, 20)))[0]
    euclidean = labels[cdist(X[1500:], X[:1500]).argmin(axis=1)]
    assert np.mean(euclidean == labels[1500:]) < 0.6
    assert np.mean(taught(X[:1500], labels[:1500]).recall(X[1500:]) == labels[1500:]) > 0.97


def test_wide_states_with_few_lessons():
    memory = taught(*blobs(30, 3000, spread=8))
    queries, labels = blobs(50, 3000, seed=1, spread=8)
    assert memory.recall(queries) == labels.tolist()


@pytest.mark.parametrize("count", [1, 2, 12, 3000])
def test_far_from_experience_it_answers_none(count):
    X, labels = blobs(count)
    memory = taught(X, labels)
    assert memory.recall(X[0]) == labels[0]
    assert memory.recall(X[0] + 60) is None
    assert taught(X, labels, tolerance=math.inf).recall(X[0] + 60) is not None


def test_an_empty_memory_knows_nothing():
    memory = AssociativeMemory()
    memory.learn(np.empty((0, 3)), [])
    assert (memory.recall([1.0]), memory.recall([[1.0], [2.0]]), memory.neighbours([1.0])) == (
        None,
        [None] * 2,
        [],
    )


def test_vectors_interpolate():
    random = np.random.default_rng(0)
    X, queries = random.uniform(-1, 1, (2000, 2)), random.uniform(-0.9, 0.9, (200, 2))

    def steer(points):
        return np.stack([np.sin(2 * points[:, 0]), points.prod(axis=1)], axis=1)

    error = np.abs(np.array(taught(X, steer(X)).recall(queries)) - steer(queries)).mean()
    assert error < 0.8 * np.abs(steer(X)[cdist(queries, X).argmin(axis=1)] - steer(queries)).mean()
    assert taught([[0], [1]], [0.0, 10.0]).recall([0.5]) == pytest.approx(5)


def test_repeats_merge_and_the_newer_lesson_holds():
    memory = taught(np.ones((500, 4)), "left")
    assert len(memory) == 1
    memory.learn(np.ones(4), "right")
    assert memory.recall(np.ones(4)) == "right"
    memory.learn(np.ones(4), "left")
    assert memory.recall(np.ones(4)) == "left"


def test_a_full_memory_follows_a_drift_and_keeps_a_rare_action():
    memory = taught(np.full(6, -50.0), "rare", max_states=300)
    random = np.random.default_rng(0)
    for step in range(40):
        memory.learn(random.normal(step, 1, (500, 6)), "common")
    assert len(memory) == 300
    assert len(memory.to_arrays()["anchors"]) < 60
    assert memory.recall([np.full(6, -50.0), np.full(6, 39.0)]) == ["rare", "common"]
    assert np.median([entry.state.mean() for entry in memory.contents()]) > 30


def test_punishment_silences_the_states_that_it_is_given():
    X, labels = blobs(120)
    memory = taught(X, labels)
    memory.reinforce([each for each in memory.neighbours(X[0], 40) if each.action == labels[0]], -1, rate=1)
    answers = np.array(memory.recall(X))
    assert np.mean(answers[labels == labels[0]] == labels[0]) < 0.2
    assert (answers == labels)[labels != labels[0]].all()


@pytest.mark.parametrize("kind", ["names", "vectors"])
def test_a_saved_memory_resumes_exactly(tmp_path, kind):
    X, labels = blobs(900)
    actions = [f"größe {label}" for label in labels] if kind == "names" else X[:, :2]
    memory = taught(X[:500], actions[:500], max_states=600)
    memory.save(tmp_path / "memory")
    loaded = AssociativeMemory.load(tmp_path / "memory")
    for each in (memory, loaded):
        each.learn(X[500:], actions[500:])
    assert same(memory, loaded)


def test_an_empty_memory_saves_and_loads(tmp_path):
    AssociativeMemory().save(tmp_path / "m.npz")
    loaded = AssociativeMemory.load(tmp_path / "m.npz")
    loaded.learn([1, 2], "go")
    assert loaded.recall([1, 2]) == "go"


def test_damaged_files_are_refused(tmp_path):
    arrays = taught(*blobs(300)).to_arrays()
    arrays["nodes"][2] = 10**6
    np.savez(tmp_path / "links.npz", **arrays)
    (tmp_path / "text.npz").write_text("hello")
    for name in ("links.npz", "text.npz"):
        with pytest.raises(ValueError, match="not a saved AssociativeMemory"):
            AssociativeMemory.load(tmp_path / name)


@pytest.mark.parametrize(
    ("X", "actions", "message"),
    [
        ([1, 2, 3], "a", "have 2 numbers, not 3"),
        ([[1, 2], [np.nan, 0]], ["new", "b"], "finite"),
        ([1e30, 0], "a", "finite"),
        ([[1, 2], [3]], ["a", "b"], "rows of one length"),
        (["1", "2"], "a", "must be numbers"),
        (np.zeros((2, 2, 2)), "a", "one row or many"),
        ([[1, 2], [3, 4]], ["new"], "2 states need 2 actions"),
        ([1, 2], [0.5, 0.5], "actions are names"),
        ([1, 2], None, "actions are names"),
    ],
)
def test_bad_lessons_are_named_and_change_nothing(X, actions, message):
    memory = taught([[0, 0], [5, 5]], ["a", "b"])
    with pytest.raises(ValueError, match=message):
        memory.learn(X, actions)
    assert same(memory, taught([[0, 0], [5, 5]], ["a", "b"]))


@pytest.mark.parametrize(
    ("action", "message"), [("a", "must be numbers"), ([1.0], "shape"), ([1.0, np.inf], "finite")]
)
def test_bad_vectors_are_named(action, message):
    with pytest.raises(ValueError, match=message):
        taught([0, 0], [1.0, 2.0]).learn([1, 1], action)


@pytest.mark.parametrize("options", [{"max_states": 0}, {"k": 1.5}, {"beam": -1}, {"tolerance": math.nan}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        AssociativeMemory(**options)


def test_rows_get_the_neighbours_that_each_would_alone():
    rng = np.random.default_rng(0)
    memory, asked = AssociativeMemory(), rng.normal(size=(5, 3))
    memory.learn(rng.normal(size=(6, 3)), list("abcabc"))
    together = memory.neighbours(asked)
    for found, row in zip(together, asked, strict=True):
        assert [each[:3] for each in found] == [each[:3] for each in memory.neighbours(row)]
    with pytest.raises(ValueError, match="one flat list"):
        memory.reinforce(together, 1.0)
