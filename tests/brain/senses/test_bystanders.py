"""What stays in view from lesson to lesson is learned, and is not the thing."""

import cv2
import numpy as np
import pytest

from brain.senses.attention import Attention, working_picture
from brain.senses.bystanders import Bystanders
from brain.senses.settings import SightSettings
from tests.brain.workers.nursery import Brain, word
from toddle.asking import ask
from toddle.script import Showing

SKIN = (110, 150, 215)
PAINTS = {"apple": (30, 30, 230), "duck": (20, 230, 240), "rocket": (230, 60, 20), "teapot": (40, 170, 30)}


def scene(name, *, face_x=90, thing_x=240, sway=0):
    """A large face, a small thing, or both."""
    picture = np.full((240, 320, 3), 180, np.uint8)
    if face_x:
        cv2.ellipse(picture, ((face_x, 120 + sway), (110, 140), 0), SKIN, cv2.FILLED)
        for eye in (-20, 20):
            cv2.circle(picture, (face_x + eye, 105 + sway), 7, (40, 40, 40), cv2.FILLED)
    if name:
        squash = 12 * list(PAINTS).index(name)
        cv2.ellipse(picture, ((thing_x, 120), (80, 90 - squash), 0), PAINTS[name], cv2.FILLED)
    return picture


def taught(pictures):
    bystanders = Bystanders()
    attention = Attention(SightSettings(), bystanders)
    for picture in pictures:
        attention.subject(working_picture(picture))
        bystanders.learn(attention.view)
    return attention


def attended_x(attention, picture):
    left, _, right, _ = attention.subject(working_picture(picture))[0].box
    return pytest.approx(160 * (left + right), abs=10)


def test_a_face_that_came_with_other_things_is_passed_over_on_either_side():
    assert attended_x(taught([]), scene("teapot")) == 90
    attention = taught([scene("apple"), scene("duck")])
    assert attended_x(attention, scene("teapot")) == 240
    assert attended_x(attention, scene("teapot", face_x=230, thing_x=70)) == 70


def test_a_thing_is_cut_from_a_face_that_always_touched_it():
    attention = taught([scene(name, thing_x=178) for name in ("apple", "duck", "rocket")])
    assert attended_x(attention, scene("teapot", thing_x=178)) == 182


def test_drilling_one_thing_does_not_make_it_a_bystander():
    attention = taught([scene("duck"), *(scene("apple", sway=sway) for sway in range(20))])
    assert attended_x(attention, scene("apple")) == 240
    assert len(attention.view.bystanders) == 1


def test_in_portraits_the_face_is_the_subject_whatever_it_wears():
    portraits = [scene(None, face_x=160) for _ in PAINTS]
    for portrait, paint in zip(portraits, PAINTS.values(), strict=True):
        cv2.ellipse(portrait, ((160, 205), (130, 40), 0), paint, cv2.FILLED)
    attention = taught(portraits)
    assert attended_x(attention, portraits[0]) == 160
    assert not attention.view.bystanders


def jpegs(name, **placing):
    return tuple(cv2.imencode(".jpg", scene(name, sway=3 * k, **placing))[1].tobytes() for k in range(4))


@pytest.mark.parametrize("shown_as", ["video", "pictures"])
def test_things_taught_beside_a_face_are_known_after_a_restart_with_it_and_without(tmp_path, shown_as):
    with Brain.at(tmp_path) as brain:
        brain.show(
            *(
                Showing(**{shown_as: jpegs(name)}, sound=word(name, take))
                for take in range(3)
                for name in PAINTS
            )
        )
    with Brain.at(tmp_path, learning=False) as brain:
        concepts = [brain.hears(name) for name in PAINTS]
        assert len(set(concepts) - {None}) == len(PAINTS)
        for name, concept in zip(PAINTS, concepts, strict=True):
            assert ask(brain.runner, [Showing(video=jpegs(None) + jpegs(name))]).concept == concept
            assert ask(brain.runner, [Showing(pictures=jpegs(name, face_x=0))]).concept == concept


def test_a_bystander_can_be_named_from_a_photograph_of_it_alone(tmp_path):
    with Brain.at(tmp_path) as brain:
        brain.show(
            *(Showing(video=jpegs(name), sound=word(name, take)) for take in range(3) for name in PAINTS),
            *(Showing(pictures=jpegs(None), sound=word("banana", take)) for take in range(3)),
        )
        assert ask(brain.runner, [Showing(pictures=jpegs(None))]).concept == brain.hears("banana") is not None
        assert ask(brain.runner, [Showing(video=jpegs("duck"))]).concept == brain.hears("duck")
