import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocols.mind import Thought
from protocols.robot import VOICE, Action, Cue, Frame, Touch
from toddle.asking import Answer, ask
from toddle.examining import Examination
from toddle.inprocess import Runner
from toddle.scene_notes import SceneNotes
from toddle.scenes import Scene
from toddle.script import Showing

beliefs = st.dictionaries(st.integers(0, 4), st.floats(0, 1)).map(
    lambda weights: {concept: weight / max(1, sum(weights.values())) for concept, weight in weights.items()}
)


@settings(derandomize=True, deadline=None)
@given(beliefs, beliefs)
def test_beliefs_sum_to_at_most_one_and_a_lone_sense_decides(heard, seen):
    assert sum(Answer(heard, seen, None).beliefs.values()) <= 1
    for alone in (Answer(heard, {}, None).beliefs, Answer({}, heard, None).beliefs):
        assert {concept: alone.get(concept, 0) for concept in heard} == pytest.approx(heard, abs=1e-9)


def test_one_sense_settles_what_the_other_cannot():
    assert Answer({1: 0.45, 2: 0.45}, {2: 0.45, 3: 0.45}, None).concept == 2


def test_senses_that_flatly_disagree_give_no_concept():
    assert Answer({1: 1.0}, {2: 1.0}, None).beliefs == {}
    assert Answer({1: 0.9}, {2: 0.9}, None).concept is None


class Puppet:
    """Knows a picture by its one byte from the second look, and does what is touched and then speaks."""

    takes = (Frame, Touch, Cue)
    last = b""

    def handle(self, message):
        assert not isinstance(message, Cue)
        stamp = {"boot": message.boot, "t_s": message.t_s}
        if isinstance(message, Touch):
            orders = [*(("body", name) for name in message.values), (VOICE, "say")]
            return [
                Action(**stamp, effector=part, name=name, cause="c", expires_s=9) for part, name in orders
            ]
        beliefs = {message.jpeg[0]: 1.0} if message.jpeg == self.last else {}
        self.last = message.jpeg
        present = message.jpeg != b"\0"
        return [
            Thought(**stamp, cause="seen", key=message.key, concept=None, beliefs=beliefs, present=present)
        ]


def test_each_picture_counts_once_and_an_empty_view_not_at_all():
    showings = [Showing(pictures=(b"\1", b"\2", b"\0")), Showing(pictures=(b"\1",))]
    assert ask(Runner([Puppet()]), showings).seen == {1: 0.5, 2: 0.5}


def test_the_action_is_the_last_that_is_not_speech():
    showing = Showing(touch={"left": 1, "right": 1}, action="stop", reward=1)
    assert ask(Runner([Puppet()]), [showing]).action == "right"


def test_an_exam_scores_a_command_on_its_action_alone():
    examination = Examination(Runner([Puppet()]))
    showings = [
        Showing(sound=np.ones(800, np.int16), touch=touch, action="left")
        for touch in ({"left": 1}, {"up": 1}, {})
    ]
    examination.examine(Scene("s", (), SceneNotes(action="left")), showings)
    assert examination.actions == {"left": {"left": 1, "up": 1, None: 1}}
    assert (examination.action_accuracy, examination.words) == (1 / 3, {})
