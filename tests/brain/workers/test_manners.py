"""When the brain learns and speaks, and when it does not."""

import msgspec
import numpy as np
import pytest

from protocols.care import Forget, Keepsakes, Peek
from protocols.mind import Lesson, Percept, Revision, Thought
from protocols.robot import Action
from tests.brain.workers.nursery import Brain, Room, blocks, only, padded, picture, showing, status, word
from toddle.asking import ask
from toddle.script import Showing


@pytest.fixture
def room(brain):
    room = Room(brain)
    room.spend(1)
    return room


def said(emitted):
    return [action.name for action in only(Action, emitted)]


def visit(room, toy, sound, **flags):
    return only(Lesson, room.spend(2, toy, sound, **flags) + room.spend(1))


def test_the_teach_key_learns_from_one_showing_and_scores_it_first(brain, concept):
    new, known = brain.show(showing("banana"), showing("teapot", 5))
    assert (new.learned, new.seen, new.concepts) == (True, None, 4)
    assert brain.hears("banana") == brain.sees("banana") == new.concept
    assert known.heard == known.seen == known.concept == concept["teapot"]


def test_the_ask_key_never_teaches(brain, room):
    before = brain.memories()
    assert not [lesson for take in range(6) for lesson in visit(room, "duck", word("duck", take), key="ask")]
    assert not visit(room, "apple", word("apple"), key="ask")
    assert brain.memories() == before


def test_hands_free_a_word_and_a_thing_must_recur_together(brain, room):
    before = brain.memories()
    assert not visit(room, "duck", word("duck"))
    assert brain.memories() == before
    lessons = [lesson for take in range(1, 5) for lesson in visit(room, "duck", word("duck", take))]
    assert brain.hears("duck") == lessons[-1].concept is not None
    assert len(brain.cards) == 4


BEEP = (8000 * np.sin(2 * np.pi * 880 * np.arange(6400) / 16000)).astype("<i2")
OTHER_TOYS = ["duck", "banana", "fish"] * 2


@pytest.mark.parametrize(
    "visits",
    [
        lambda take: ("duck", BEEP, False),
        lambda take: ("duck", word("duck", take), True),
        lambda take: ("duck", word(OTHER_TOYS[take], take), False),
        lambda take: (OTHER_TOYS[take], word("duck", take), False),
        lambda take: (None, word("duck", take), False),
    ],
    ids=["a beep", "its own voice", "many words", "many things", "no thing"],
)
def test_hands_free_nothing_else_teaches(brain, room, visits):
    before = brain.memories()
    for toy, sound, playback in map(visits, range(6)):
        visit(room, toy, sound, playback=playback)
    assert brain.memories() == before


def test_a_known_thing_is_named_once_per_appearance_after_a_second(room, concept):
    for _ in range(2):
        assert not said(room.spend(1, "teapot"))
        assert said(room.spend(4, "teapot")) == [f"concept {concept['teapot']}"]
        assert not said(room.spend(2))


def test_it_says_nothing_of_an_unknown_or_a_forgotten_thing(brain, room, concept):
    brain.edit(Forget(concept=concept["teapot"]))
    assert not said(room.spend(3, "fish") + room.spend(1) + room.spend(3, "teapot"))


def test_it_waits_for_the_teacher_to_finish(room):
    chatter = np.concatenate([word("rocket", take) for take in range(5)])
    end_s = room.now_s + 0.4 + len(chatter) / 16000
    assert min(action.t_s for action in only(Action, room.spend(7, "rocket", chatter))) > end_s


@pytest.mark.parametrize(
    ("phrase", "takes"), [("duck", range(9)), ("banana", [4] * 9)], ids=["said afresh", "one recording"]
)
def test_a_phrase_heard_with_many_things_names_none_and_prompts_a_name(brain, concept, phrase, takes):
    pictures = [picture(toy, take) for take in range(4, 7) for toy in concept]
    brain.show(*(Showing(pictures=(p,), sound=word(phrase, t)) for p, t in zip(pictures, takes, strict=True)))
    assert {toy: brain.hears(toy) for toy in concept} == concept
    assert len(brain.cards) == len(concept)
    assert ask(brain.runner, [Showing(sound=word(phrase, 4))]).concept is None
    room = Room(brain)
    room.spend(1)
    room.spend(3, "teapot")
    for take in range(2, 9):  # However often it is asked of one thing, it stays a question.
        assert said(room.spend(2, "teapot", word(phrase, take))) == [f"concept {concept['teapot']}"]


def test_a_word_with_nothing_in_view_makes_no_concept(brain):
    (lesson,) = brain.show(Showing(sound=word("duck")))
    assert (lesson.concept, lesson.concepts) == (None, 3)
    assert "nothing was in view" in lesson.why


def test_all_the_photographs_of_one_hold_are_one_thing(newborn):
    newborn.teach(["rocket"])
    (lesson,) = newborn.show(Showing(pictures=(picture("apple"), picture("teapot")), sound=word("duck")))
    assert newborn.sees("apple") == newborn.sees("teapot") == lesson.concept


def test_a_paused_brain_learns_nothing_and_says_why_until_it_resumes(brain, concept):
    before = brain.memories()
    brain.send(status(paused=True))
    (lesson,) = brain.show(showing("teapot", 5, touch={"paw": 1.0}), showing("apple", 5, key=""))
    assert (lesson.learned, lesson.heard) == (False, concept["teapot"])
    assert "paused" in lesson.why
    assert brain.memories() == before
    brain.send(status())
    assert brain.show(showing("duck"))[0].learned


def test_a_frozen_brain_answers_and_changes_no_byte(resting, concept):
    def files():
        return {file.name: file.read_bytes() for file in resting.iterdir()}

    before = files()
    with Brain.at(resting, learning=False) as brain:
        (lesson,) = brain.show(showing("duck", touch={"paw": 1.0}, action="left", reward=1.0))
        assert not lesson.learned
        assert "frozen" in lesson.why
        assert "frozen" in brain.edit(Forget(concept=concept["teapot"])).why
        assert said(Room(brain).spend(3, "teapot"))
    assert files() == before


def test_the_same_lessons_and_seed_give_the_same_brain(brain, newborn, concept):
    newborn.teach(concept, range(4))
    assert newborn.memories() == brain.memories()


def test_two_sittings_give_the_concepts_that_one_does(brain, concept, tmp_path):
    for takes in range(2), range(2, 4):
        with Brain.at(tmp_path / "twin") as twin:
            twin.teach(concept, takes)
            cards = twin.cards
    assert cards == brain.cards


def test_what_is_touched_is_named_as_what_is_seen(newborn):
    feel = {"apple": {"paw": 1.0}, "teapot": {"tail": 1.0, "paw": 0.3}}
    lessons = newborn.show(
        *(Showing(sound=word(toy, take), touch=feel[toy]) for take in range(3) for toy in feel)
    )
    newborn.restart("touch")
    for toy, lesson in zip(feel, lessons[-2:], strict=True):
        emitted = newborn.runner.play([Showing(touch=feel[toy], key="ask")])
        felt = [thought.concept for thought in only(Thought, emitted) if thought.cause == "sensed"]
        assert felt == [lesson.concept, None]
        assert ask(newborn.runner, [Showing(sound=word(toy))]).concept == lesson.concept
    assert len(newborn.cards) == 2


def test_touch_during_a_command_is_no_thing(newborn):
    newborn.show(
        *(Showing(sound=word("duck", take), touch={"rein": 1.0}, action="left") for take in range(3))
    )
    assert not newborn.cards


def test_a_further_sense_joins_the_concept_of_what_is_in_view(brain, room, concept):
    brain.send(Percept(boot=7, t_s=room.now_s, sense="smell", states={5: 0.9, 6: 0.1}))
    visit(room, "teapot", word("teapot", 5), key="teach")
    assert brain.cards[concept["teapot"]].links["smell"] == {5: 1}
    (thought,) = only(Thought, brain.send(Percept(boot=7, t_s=room.now_s, sense="smell", states={5: 1.0})))
    assert thought.concept == concept["teapot"]


def test_a_lesson_waits_for_sight_but_not_for_ever(brain):
    assert not only(Lesson, brain.send(*blocks(padded(word("duck"), after_s=2), key="teach")))
    assert only(Lesson, brain.send(*blocks(np.zeros(20 * 16000, "<i2"), 4.0)))


def test_all_that_the_workers_emit_can_cross_the_bus(brain, room, concept):
    emitted = room.spend(3, "teapot") + room.spend(2, "duck", word("duck"), key="teach") + room.spend(1)
    emitted += brain.send(Peek(), Peek(concept=concept["apple"]))
    assert {Lesson, Action, Revision, Keepsakes} <= {type(message) for message in emitted}
    for message in emitted:
        plain = msgspec.to_builtins(message, builtin_types=(bytes,), enc_hook=lambda number: number.item())
        assert msgspec.convert(plain, type(message)) == message
