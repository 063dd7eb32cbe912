import pytest

from protocols.care import Forget
from protocols.mind import Lesson, Listening, Matrix, Utterance
from protocols.robot import Cue, Hold, Impose, Status
from toddle.monitor.lessons import Attempts, LessonBook

ONE = Matrix(1, bytes(4))
PRESS, RELEASE = (Cue(boot=1, t_s=t_s, signal=Hold(key=key)) for t_s, key in ((1, "teach"), (3, "")))
WORD = Utterance(boot=1, t_s=1.5, end_s=2, key="teach", states={}, summary=ONE, frames=ONE, pcm=b"")


def sound(level_db):
    return Listening(boot=1, t_s=2, quiet_since_s=0, level_db=level_db)


def status(**switches):
    return Status(boot=1, t_s=2, key="teach", muted=False, armed=False, **{"speaking": False} | switches)


def reasons(messages, absent=(), after_s=60):
    attempts = Attempts()
    for message in messages:
        attempts.note(message, 0.0)
    return [lesson.why for lesson in attempts.misses(after_s, absent)]


@pytest.mark.parametrize(
    ("during", "absent", "why"),
    [
        ([sound(-60)], [], "no speech was heard"),
        ([sound(-100)], [], "pure silence"),
        ([], [], "no sound came"),
        ([sound(-20), status(speaking=True)], [], "while it speaks"),
        ([sound(-60), status(paused=True)], [], "learning is paused"),
        ([WORD], ["concepts"], "the concepts worker is gone"),
        ([WORD], [], "has not answered"),
    ],
)
def test_a_hold_with_no_lesson_is_explained(during, absent, why):
    (reason,) = reasons([PRESS, *during, RELEASE], absent)
    assert why in reason


def test_there_is_nothing_to_explain_while_a_lesson_has_come_or_still_may():
    lesson = Lesson(boot=1, t_s=1.5, learned=True)
    assert reasons([PRESS, WORD, lesson, RELEASE]) == reasons([PRESS, RELEASE, WORD, lesson]) == []
    assert reasons([PRESS, sound(-60)]) == reasons([PRESS, RELEASE, WORD], after_s=3) == []
    assert reasons([PRESS, Cue(boot=1, t_s=2, signal=Impose(name="left")), RELEASE]) == []


def test_forgetting_a_concept_drops_the_crops_of_those_merged_into_it():
    book = LessonBook()
    for concept in (1, 2, 3):
        book.add(Lesson(boot=1, t_s=0, learned=True, concept=concept, crop_jpeg=b"crop", pcm=b"clip"))
    book.note_change(Forget(concept=2), concepts={2, 3})
    kept = [book.find(number).crop_jpeg + book.find(number).pcm for number in (1, 2, 3)]
    assert kept == [b"", b"", b"cropclip"]
