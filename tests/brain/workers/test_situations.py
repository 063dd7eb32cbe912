"""Repetition settles which stretch is the name, and which thing is meant."""

import cv2
import numpy as np
import pytest

from protocols.care import Keepsakes, Peek
from protocols.mind import Pronounce
from tests.brain.workers.nursery import Brain, only, picture, word
from toddle.asking import ask
from toddle.script import Showing

THINGS = ("apple", "duck", "rocket", "teapot")


def spoken(name, take):
    """Without the silence around it, so that words join into one utterance."""
    sound = word(name, take)
    loud = np.flatnonzero(np.abs(sound) > 1500)
    return sound[loud[0] : loud[-1]]


def heard(brain, sound):
    return ask(brain.runner, [Showing(sound=sound)]).concept


@pytest.fixture(scope="module")
def taught_in_phrases(tmp_path_factory):
    with Brain.at(tmp_path_factory.mktemp("phrases") / "brain") as brain:
        for take in range(8):
            for index, name in enumerate(THINGS):
                phrase = [spoken("banana", take + index), spoken("banana", take + index + 1)]
                phrase.insert((take + index) % 3, spoken(name, take))
                brain.show(Showing(pictures=(picture(name, take),), sound=np.concatenate(phrase)))
        yield brain


def test_a_name_taught_only_within_phrases_is_known_alone(taught_in_phrases):
    brain = taught_in_phrases
    concepts = [brain.sees(name) for name in THINGS]
    assert len(set(concepts) - {None}) == len(THINGS)
    assert [heard(brain, word(name, 9)) for name in THINGS] == concepts


def test_it_says_the_name_without_the_phrase(taught_in_phrases):
    brain = taught_in_phrases
    (keepsakes,) = only(Keepsakes, brain.send(Peek(concept=brain.sees("rocket"))))
    assert 0.4 < len(keepsakes.pcm) / 2 / len(spoken("rocket", 0)) < 1.6


def test_a_known_name_is_found_within_a_new_phrase(taught_in_phrases):
    brain = taught_in_phrases
    phrase = np.concatenate([spoken("banana", 9), spoken("teapot", 9), spoken("banana", 8)])
    assert heard(brain, phrase) == brain.sees("teapot")


def side_by_side(*jpegs):
    left, right = (cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) for jpeg in jpegs)
    right = right * (left[:8].mean(axis=(0, 1)) / right[:8].mean(axis=(0, 1)))  # Under one light.
    return cv2.imencode(".jpg", np.hstack((left, right.clip(0, 255).astype(np.uint8))))[1].tobytes()


def test_with_two_things_in_view_repetition_settles_which_is_meant(tmp_path):
    with Brain.at(tmp_path) as brain:
        for take in range(6):
            for index, name in enumerate(THINGS):
                pair = [picture(name, take), picture(THINGS[(index + 1 + take % 3) % 4], take)]
                brain.show(Showing(pictures=(side_by_side(*pair[:: (-1) ** take]),), sound=word(name, take)))
        concepts = [brain.hears(name) for name in THINGS]
        assert len(set(concepts) - {None}) == len(THINGS)
        assert [brain.sees(name) for name in THINGS] == concepts


def test_a_word_generated_by_its_hmm_is_heard_as_that_word(tmp_path):
    with Brain.at(tmp_path) as brain:
        brain.teach(THINGS)
        for concept, card in brain.cards.items():
            (said,) = brain.send(Pronounce(word=next(iter(card.links["hearing"]))))
            assert heard(brain, np.frombuffer(said.pcm, "<i2")) == concept
        assert brain.send(Pronounce(word=10**6))[0].pcm == b""
