from contextlib import closing

import numpy as np
import pytest

from brain.senses.settings import SightSettings
from brain.senses.views import ViewModel
from brain.store import Store
from protocols.mind import Matrix, Regrouping, Sample

WIDTH = 499


def view(colour, shape, side, novelty=0.0):
    """A description with one colour, one shape, and a little of what is particular to this side."""
    features = np.zeros(WIDTH, np.float32)
    features[[colour, 200 + shape, 300 + side, -1]] = 0.3, 0.9, 0.3, novelty
    return features


def taught(store, views_by_thing):
    model = ViewModel(SightSettings(), store, pretrained=True)
    filed = [(thing, each) for thing, views in enumerate(views_by_thing) for each in views]
    model.apply(
        Regrouping(
            added=[Sample(id_, Matrix.of(features[None])) for id_, (_, features) in enumerate(filed)],
            states={id_: id_ for id_ in range(len(filed))},
            owners={id_: thing for id_, (thing, _) in enumerate(filed)},
        )
    )
    return model


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "sight.sqlite", writable=True)) as store:
        yield store


def test_single_things_are_known_from_a_new_side_but_their_kin_are_not(store):
    model = taught(store, [[view(thing, thing, side) for side in range(10)] for thing in range(3)])
    assert model.is_known(view(0, 0, side=20))
    assert not model.is_known(view(50, 0, side=20, novelty=0.6))


def test_where_names_are_of_kinds_a_new_member_is_known_but_a_new_kind_is_not(store):
    model = taught(store, [[view(side % 4, kind, side) for side in range(10)] for kind in range(3)])
    assert model.is_known(view(50, 0, side=20, novelty=0.6))
    assert not model.is_known(view(50, 9, side=20))
