"""What changes memory is acknowledged, resent and applied once, whoever is away or restarts."""

import shutil

import pytest

from brain.workers.leader import FOLLOWERS
from brain.workers.registry import WORKER_NAMES
from protocols.base import Message
from protocols.care import Edit, Edited, Rename
from protocols.errors import ToddleError
from protocols.mind import Lesson, Revision, Taken, Thought, Utterance
from tests.brain.workers.nursery import Brain, captured, only, showing


def test_an_utterance_is_resent_until_it_is_taken_and_no_longer(brain):
    brain.seats["concepts"].misses = Message
    (utterance,) = only(Utterance, brain.send(*captured(showing("duck", key="ask"))))
    assert utterance in brain.wait()
    brain.send(Taken(boot=utterance.boot, t_s=utterance.t_s))
    assert not only(Utterance, brain.wait())


@pytest.mark.parametrize("restarted", [False, True])
def test_a_resent_utterance_and_revision_are_learned_once(brain, restarted):
    emitted = brain.send(*captured(showing("duck")))
    (utterance,), (revision,), before = only(Utterance, emitted), only(Revision, emitted), brain.memories()
    for name in WORKER_NAMES if restarted else ():
        brain.restart(name)
    again = brain.send(utterance, revision)
    assert only(Taken, again) == [Taken(boot=utterance.boot, t_s=utterance.t_s)]
    assert not only(Lesson, again + brain.wait())
    assert brain.memories() == before


def test_an_utterance_resent_while_its_episode_is_open_is_learned_once(brain):
    lessons = []
    for message in captured(showing("duck")):
        emitted = brain.send(message)
        lessons += only(Lesson, emitted + brain.send(*only(Utterance, emitted)))
    assert len(lessons) == 1


def test_a_resent_edit_is_answered_again_but_not_applied_again(brain, concept):
    first = Edit(id=1, change=Rename(concept=concept["teapot"], name="first"))
    brain.send(first)
    brain.edit(Rename(concept=concept["teapot"], name="second"))
    brain.restart("concepts")
    assert only(Edited, brain.send(first) + brain.wait()) == [Edited(id=1, done=True)]
    assert brain.cards[concept["teapot"]].name == "second"


@pytest.mark.parametrize("absent", FOLLOWERS)
def test_nothing_is_reported_until_every_follower_has_committed_it(brain, concept, absent):
    brain.seats[absent].misses = Revision
    assert not brain.show(showing("duck"))
    rename = Edit(id=1, change=Rename(concept=concept["teapot"], name="pot"))
    assert not only(Lesson | Edited, brain.send(rename, rename) + brain.wait())
    brain.seats[absent].misses = ()
    lesson, edited = only(Lesson | Edited, brain.wait())
    assert lesson.learned
    assert edited.done


def test_a_lesson_that_awaits_a_follower_is_reported_after_a_restart_and_only_once(brain, tmp_path):
    brain.seats["sight"].misses = Revision
    assert not brain.show(showing("duck"))
    for name in "concepts", "sight":
        brain.restart(name)
    (lesson,) = only(Lesson, brain.wait(10))
    assert (lesson.learned, bool(lesson.crop_jpeg), lesson.concept in brain.cards) == (True, True, True)
    with Brain.at(shutil.copytree(brain.folder.path, tmp_path / "as if killed")) as revived:
        assert not only(Lesson, revived.wait())


def test_followers_that_missed_every_revision_catch_up_after_a_restart(tmp_path):
    with Brain.at(tmp_path / "source") as source:
        source.teach(["apple", "duck"])
        expected = source.memories()
    with Brain.at(tmp_path / "late") as late:
        for seat in late.seats.values():
            seat.misses = Revision
        assert not late.show(*(showing(name, take) for take in range(3) for name in ("apple", "duck")))
        for name in WORKER_NAMES:
            late.restart(name)
        late.wait()
        assert late.memories() == expected


def test_a_follower_catches_up_on_more_revisions_than_are_sent_at_once(brain, concept):
    brain.seats["sight"].misses = Message
    brain.send(*(Edit(id=i, change=Rename(concept=concept["teapot"], name=str(i))) for i in range(50)))
    brain.seats["sight"].misses = ()
    assert [edited.id for edited in only(Edited, brain.wait(20))] == list(range(50))


@pytest.mark.parametrize("name", WORKER_NAMES)
def test_a_worker_restarted_at_any_point_of_a_lesson_loses_no_more_than_that_lesson(brain, concept, name):
    met = 4
    for take, point in enumerate(range(0, len(captured(showing("apple"))), 5)):
        messages = captured(showing("apple", 4 + take), boot=take + 1)
        emitted = brain.send(*messages[:point])
        brain.restart(name)
        emitted += brain.send(*messages[point:]) + brain.wait()
        met += sum(lesson.concept == concept["apple"] for lesson in only(Lesson, emitted))
        assert brain.cards[concept["apple"]].met == met
    assert met > 4
    assert {toy: (brain.hears(toy), brain.sees(toy)) for toy in concept} == {
        toy: (id_, id_) for toy, id_ in concept.items()
    }


def test_a_straggler_from_the_last_boot_does_not_deafen_a_restarted_brain_to_this_one(brain):
    brain.seats["concepts"].misses = Message
    (straggler,) = only(Utterance, brain.send(*captured(showing("duck", key="ask"), boot=1)))
    brain.restart("concepts")
    messages = captured(*(showing("apple", take, key="ask") for take in range(8)), boot=2)
    brain.send(*messages[:5], straggler)
    assert any(thought.boot == 2 for thought in only(Thought, brain.send(*messages[5:])))


def test_files_from_different_moments_are_refused(resting, tmp_path):
    shutil.copy(resting / "sight.sqlite", tmp_path)
    with Brain.at(resting) as brain:
        brain.teach(["duck"], [0])
    shutil.copy(tmp_path / "sight.sqlite", resting)
    with Brain.at(resting) as brain, pytest.raises(ToddleError, match="do not belong together: sight"):
        brain.wait()
