import doctest

import numpy as np
import pytest

from brain.hmm import cascade, categorical, gaussian, inference
from brain.hmm.cascade import Cascade
from brain.hmm.categorical import CategoricalHMM
from brain.hmm.gaussian import GaussianHMM


def lessons(n_samples, seed=0):
    rng = np.random.default_rng(seed)
    things = np.repeat(rng.integers(3, size=n_samples // 10), 10)
    data = {
        "colour": rng.normal(6.0 * things),
        "shape": rng.normal(6.0 * np.eye(3)[things]),
        "sound": rng.normal(-10.0 * things),
        "touch": (things + 1) % 3,
    }
    return data, things


def robot(order=3):
    def sense():
        return GaussianHMM(order, random_state=0)

    sight = Cascade(CategoricalHMM(3, random_state=0), {"colour": sense(), "shape": sense()})
    senses = {"sight": sight, "sound": sense(), "touch": CategoricalHMM(3, random_state=0)}
    return Cascade(CategoricalHMM(3, random_state=0), senses)


def part(data, which):
    return {name: samples[which] for name, samples in data.items()}


@pytest.mark.parametrize(("verb", "order"), [("partial_fit", 3), ("fit", 3), ("partial_fit", "auto")])
def test_one_sense_evokes_the_others_through_three_levels(verb, order):
    taught = getattr(robot(order), verb)(lessons(8000)[0])
    unseen, things = lessons(1000, seed=1)
    evoked = taught.generate(taught.predict({"sound": unseen["sound"]}), random_state=0)
    assert np.mean(evoked["shape"].argmax(axis=1) == things) > 0.95
    assert np.mean(evoked["touch"][:, 0] == unseen["touch"]) > 0.95
    said = taught.generate(taught.filter({"colour": unseen["colour"]}).argmax(axis=1), random_state=0)[
        "sound"
    ]
    assert np.mean(np.round(said[:, 0] / -10) == things) > 0.9
    dreamt, _ = taught.sample(1000, random_state=0)
    assert np.mean(np.round(dreamt["sound"][:, 0] / -10) == dreamt["shape"].argmax(axis=1)) > 0.95


def test_chunks_steps_absence_and_saving_change_nothing(same, tmp_path):
    data = lessons(6000)[0]
    data["sound"][:200] = data["sound"][5000:5500] = np.nan
    pieces = robot()
    for first in range(0, 6000, 100):
        chunk = part(data, slice(first, first + 99))
        pieces.partial_fit({name: samples for name, samples in chunk.items() if not np.isnan(samples).all()})
        assert pieces.step(part(data, first + 99))[0].sum() == pytest.approx(1)
        if first % 2000 == 300:
            pieces.save(tmp_path / "robot")
            pieces = Cascade.load(tmp_path / "robot")
    assert same(pieces, robot().partial_fit(data))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"smell": [1] * 10}, "no sense named"),
        ({"sound": [1]}, "same number"),
        ({"touch": [-1] * 10}, "symbols"),
    ],
)
def test_bad_data_teaches_no_sense_anything(same, change, message):
    model = robot()
    with pytest.raises(ValueError, match=message):
        model.partial_fit(lessons(10)[0] | change)
    assert same(model, robot())


def test_names_must_differ():
    with pytest.raises(ValueError, match="different names"):
        Cascade(CategoricalHMM(2), {"old": robot(), "sound": GaussianHMM(2)})


@pytest.mark.parametrize("module", [cascade, categorical, gaussian, inference])
def test_the_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_mistakes_of_a_first_try_are_named():
    X = np.random.default_rng(0).normal(size=(100, 2))
    cascade = Cascade(CategoricalHMM(2), {"sight": GaussianHMM(2)})
    with pytest.raises(ValueError, match="must map the names"):
        cascade.fit(X)
    with pytest.raises(ValueError, match="no concepts yet"):
        cascade.partial_fit({"sight": X}).predict({"sight": X})
    with pytest.raises(ValueError, match="n_samples must be"):
        cascade.fit({"sight": X}).sample(-1)
