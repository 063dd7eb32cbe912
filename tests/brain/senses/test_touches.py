from contextlib import closing

import numpy as np
import pytest

from brain.senses.settings import TouchSettings
from brain.senses.touches import TouchModel
from brain.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "touch.sqlite", writable=True)) as store:
        yield store


def state(model, values, learn=True):
    return next(iter(model.step(values, learn=learn)), None)


def test_each_pattern_of_noisy_readings_keeps_one_state_through_a_restart(store):
    rng, model = np.random.default_rng(0), TouchModel(TouchSettings(), store)
    patterns = [{"paw": 1.0}, {"paw": 1.0, "tail": 1.0}, {"pan": -0.7}, {"sonar_mm": 1500.0}]
    states = [
        {
            state(model, {name: value * rng.normal(1, 0.04) for name, value in pattern.items()})
            for _ in range(20)
        }
        for pattern in patterns
    ]
    model = TouchModel(TouchSettings(), store)
    assert [{state(model, pattern, learn=False)} for pattern in patterns] == states
    assert len(set.union(*states) - {None}) == len(patterns)
    assert state(model, {"nose": 1.0}, learn=False) is state(model, {"paw": 0.0}) is None


def test_at_the_limit_a_rare_state_makes_way_and_its_id_never_returns(store):
    model = TouchModel(TouchSettings(most_states=2), store)
    (usual,) = {state(model, {"paw": 1.0}) for _ in range(5)}
    assert len({usual, *(state(model, {f"switch {i}": 1.0}) for i in range(6))}) == 7
    assert state(model, {"paw": 1.0}) == usual
    assert state(model, {"switch 0": 1.0}, learn=False) is None
