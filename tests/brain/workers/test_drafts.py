"""A word is scored, and its answer worked out, before the pause that ends it is over."""

import numpy as np
import pytest

from brain.sail.learner import Learner
from brain.senses.utterances import UtteranceDetector
from brain.senses.words import WordModels
from protocols.mind import Applied, Draft, Listening, Revision, Utterance
from protocols.robot import Action, Audio
from protocols.runner import SenseLost
from tests.brain.workers.nursery import only, padded, showing, word
from toddle.script import Showing


def live_blocks(sound, size=320, boot=1):
    return [
        Audio(boot=boot, t_s=at / 16000, pcm=sound[at : at + size].tobytes())
        for at in range(0, len(sound), size)
    ]


def until_drafted(brain, sound):
    """The draft, and the blocks that are left."""
    rest = iter(live_blocks(sound))
    (draft,) = next(drafts for block in rest if (drafts := only(Draft, brain.send(block))))
    return draft.utterance, rest


@pytest.fixture
def obedient(brain):
    brain.show(*(Showing(sound=word("fish", take), action="left") for take in range(3)))
    return brain


@pytest.mark.parametrize("noise", [0, 30, 300])
def test_scoring_in_the_pause_gives_what_scoring_at_the_end_does(brain, noise):
    sound = np.concatenate([padded(word(name, 7)) for name in ("apple", "rocket", "duck", "teapot")])
    sound = (sound / 2 + np.random.default_rng(0).normal(0, noise, len(sound))).astype("<i2")
    hearing = brain.seats["hearing"].worker
    early = [out for block in live_blocks(sound) for out in hearing.handle(block)]
    late = hearing.handle(*live_blocks(sound, len(sound), boot=2))
    assert len(only(Draft, early)) >= len(only(Utterance, late)) == 4
    for one, other in zip(only(Utterance, early), only(Utterance, late), strict=True):
        assert (one.states, one.frames, one.voiced_s) == (other.states, other.frames, other.voiced_s)
        assert (one.t_s, one.end_s) == pytest.approx((other.t_s, other.end_s))


def test_nothing_is_left_to_score_or_recall_when_the_pause_ends(obedient, monkeypatch):
    draft, rest = until_drafted(obedient, padded(word("fish", 5)))
    for owner, name in (WordModels, "recognise"), (Learner, "propose"), (Learner, "expects_more"):
        monkeypatch.delattr(owner, name)
    emitted = obedient.send(*rest)
    assert (only(Utterance, emitted), [each.name for each in only(Action, emitted)]) == ([draft], ["left"])


def test_a_draft_of_a_word_that_goes_on_is_not_acted_on(obedient):
    sound = padded(np.concatenate((word("fish", 5), np.zeros(1600, "<i2"), word("banana"), word("teapot"))))
    draft, rest = until_drafted(obedient, sound)
    emitted = obedient.send(*rest)
    (utterance,) = only(Utterance, emitted)
    assert utterance.end_s > draft.end_s + 0.5
    assert not only(Action, emitted)


@pytest.mark.parametrize("sound_stops", [False, True])
def test_hearing_learns_nothing_in_a_pause_but_right_after_it(brain, sound_stops):
    brain.seats["hearing"].misses = Revision
    (revision,) = only(Revision, list(brain.runner.play([showing("duck")])))[:1]
    _, rest = until_drafted(brain, padded(word("apple")))
    hearing = brain.seats["hearing"].worker
    assert hearing.handle(revision) == []
    answers = [hearing.handle(each) for each in ([SenseLost(sense="hearing")] * 2 if sound_stops else rest)]
    closing = next(at for at, answer in enumerate(answers) if only(Utterance, answer))
    assert not any(only(Applied, answer) for answer in answers[: closing + 1])
    assert only(Applied, answers[closing + 1]) == [Applied(worker="hearing", number=revision.number)]


@pytest.mark.parametrize("size", [80, 213, 320])
@pytest.mark.parametrize("before_s", [0.5, 0.533, 0.571])
def test_joining_blocks_delays_no_utterance_and_leaves_ten_marks_a_second(newborn, size, before_s):
    blocks, detector = live_blocks(padded(word("apple"), before_s), size), UtteranceDetector()
    answers = [newborn.send(block) for block in blocks]
    closing = [bool(detector.feed(np.frombuffer(block.pcm, "<i2") / np.float32(32768))) for block in blocks]
    assert [bool(only(Utterance, answer)) for answer in answers] == closing
    gaps_s = np.diff([mark.t_s for answer in answers for mark in only(Listening, answer)])
    assert 0.085 < gaps_s[0] <= max(gaps_s) < 0.1 + size / 16000
