"""Whatever passes the codec must neither crash a worker nor change a memory."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from protocols.care import Keepsakes, Peek
from protocols.mind import Lesson, Matrix, Percept, Sighting, Utterance
from protocols.robot import Audio, Frame, Touch
from protocols.runner import SenseLost
from tests.brain.workers.nursery import Brain, captured, only, picture, showing

ENDED = SenseLost(sense="hearing"), SenseLost(sense="sight")
NARROW = Matrix.of(np.full((1, 5), 0.4))


@pytest.fixture(scope="module")
def percepts(tmp_path_factory):
    """What the senses make of one lesson."""
    with Brain.at(tmp_path_factory.mktemp("senses"), learning=False) as brain:
        return only(Sighting | Utterance, brain.send(*captured(showing("duck"))))


def shrugs_off(brain, messages):
    before = brain.memories()
    emitted = brain.send(*messages, *ENDED) + brain.wait()
    assert not any(lesson.learned for lesson in only(Lesson, emitted))
    assert brain.memories() == before
    assert brain.teach(["banana"], [0])["banana"] is not None


@pytest.mark.parametrize("age", ["newborn", "brain"])
@pytest.mark.parametrize(
    ("kind", "field"), [(Utterance, "summary"), (Utterance, "frames"), (Sighting, "summary")]
)
def test_a_lesson_made_with_other_senses_is_not_learned(request, percepts, age, kind, field):
    odd = [replace(each, **{field: NARROW}) if isinstance(each, kind) else each for each in percepts]
    brain = request.getfixturevalue(age)
    brain.send(*odd, *ENDED)
    assert NARROW.data not in b"".join(brain.memories().values())
    assert brain.teach(["banana"], [0])["banana"] is not None


@pytest.mark.parametrize("kind", [Utterance, Sighting])
def test_overheard_percepts_of_mixed_widths(brain, percepts, kind):
    usual = [replace(each, key="") for each in percepts]
    odd = [replace(each, summary=NARROW) if isinstance(each, kind) else each for each in usual]
    later = [
        replace(each, t_s=each.t_s + 5, **({"end_s": each.end_s + 5} if isinstance(each, Utterance) else {}))
        for each in odd
    ]
    shrugs_off(brain, usual + later)


def test_empty_and_tiny_blocks_of_sound(brain):
    shrugs_off(
        brain,
        [
            Audio(
                boot=1, t_s=t_s, pcm=b"\xff\x7f" * channels * samples, channels=channels, key="teach", cut=cut
            )
            for t_s in (0.0, 5.0, 1.0, 1e12)
            for samples in (0, 1)
            for channels in (1, 2)
            for cut in (False, True)
        ],
    )


def encoded(height, width, suffix=".jpg"):
    pixels = np.full((height, width, 3), 200, np.uint8)
    pixels[height // 3 : 2 * height // 3 + 1, width // 3 : 2 * width // 3 + 1] = (20, 30, 220)
    return cv2.imencode(suffix, pixels)[1].tobytes()


ODD_PICTURES = {
    "empty": lambda: b"",
    "text": lambda: b"no picture",
    "cut short": lambda: picture("duck")[:900],
    "one pixel": lambda: encoded(1, 1),
    "one wide": lambda: encoded(300, 1),
    "one high": lambda: encoded(1, 1500),
    "thin png": lambda: encoded(300, 1, ".png"),
}


@pytest.mark.parametrize("odd", ODD_PICTURES)
def test_frames_that_are_hardly_pictures(brain, odd):
    jpeg, large = ODD_PICTURES[odd](), encoded(720, 1280)
    pairs = [(jpeg, b""), (large, jpeg), (jpeg, jpeg), (picture("duck"), jpeg), (jpeg, large)]
    shrugs_off(
        brain,
        [
            Frame(boot=1, t_s=10 * still + 2 * i, jpeg=left, right_jpeg=right, still=still)
            for still in (False, True)
            for i, (left, right) in enumerate(pairs)
        ],
    )


def test_stamps_that_go_backwards(brain):
    overheard = captured(showing("duck", key=""), showing("fish", key=""))
    shrugs_off(brain, [*reversed(overheard), *overheard, *overheard, Touch(boot=1, t_s=0, values={})])


def test_states_and_concepts_that_do_not_exist(brain, percepts):
    strange = [replace(each, key="ask", states={2**62: 1.0, 0: 1.0}) for each in percepts]
    sensed = [Percept(boot=1, t_s=0, sense=sense, states={2**62: 1.0}) for sense in ("sight", "smell")]
    assert only(Keepsakes, brain.send(Peek(concept=0))) == [Keepsakes(concept=0, crops_jpeg=[], pcm=b"")]
    shrugs_off(brain, sensed + strange)
