import numpy as np
import pytest

from brain.sail.orienting import OrientingReflexes
from protocols.mind import Matrix, Thought, Utterance
from protocols.robot import Status

TURNS = ["left", "right"]
NOTHING = Matrix.of(np.zeros(1))


def robot(actions, armed=True):
    reflexes = OrientingReflexes()
    reflexes.note(Status(boot=1, t_s=0, key="", muted=False, armed=armed, speaking=False, actions=actions))
    return reflexes


def hear(reflexes, concept=None, direction_deg=None, key="", voiced_s=0.3):
    sound = {"summary": NOTHING, "frames": NOTHING, "pcm": b"", "states": {}, "voiced_s": voiced_s}
    reflexes.note(Utterance(boot=1, t_s=1, end_s=1.5, key=key, direction_deg=direction_deg, **sound))
    return reflexes.bid(Thought(boot=1, t_s=1, cause="heard", key=key, concept=concept, beliefs={}))


def watch(reflexes, concepts):
    """A frame every 0.1 s from 2 s on."""
    thoughts = (
        Thought(boot=1, t_s=2 + index / 10, cause="seen", key="", concept=concept, beliefs={})
        for index, concept in enumerate(concepts)
    )
    return [action for thought in thoughts if (action := reflexes.bid(thought))]


@pytest.mark.parametrize(("direction_deg", "turn"), [(60, "left"), (-60, "right"), (5, None), (None, None)])
def test_it_turns_its_head_to_a_voice_at_its_side(direction_deg, turn):
    action = hear(robot({"head": TURNS, "body": TURNS}), direction_deg=direction_deg)
    assert (action and (action.effector, action.name)) == (turn and ("head", turn))


def test_it_keeps_still_for_a_noise_in_a_lesson_and_when_it_cannot_turn():
    assert not hear(robot({"head": TURNS}), direction_deg=60, voiced_s=0)
    assert not hear(robot({"head": TURNS}), direction_deg=60, key="teach")
    assert not hear(robot({"body": TURNS}, armed=False), direction_deg=60)
    assert not hear(robot({"body": ["forward"]}), direction_deg=60)


def test_it_looks_for_a_named_thing_until_it_is_seen():
    reflexes = robot({"body": TURNS})
    hear(reflexes, concept=3, direction_deg=-40)
    steps = watch(reflexes, [None] * 10 + [5] * 10 + [3] + [None] * 30)
    assert [step.name for step in steps] == ["right"] * 3
    assert all(step.t_s < step.expires_s < step.t_s + 1 for step in steps)


def test_it_does_not_look_for_what_is_in_view_and_gives_up_facing_ahead():
    reflexes = robot({"head": TURNS})
    watch(reflexes, [3])
    hear(reflexes, concept=3)
    assert not watch(reflexes, [3, None] * 10)
    hear(reflexes, concept=4)
    turns = [step.name for step in watch(reflexes, [None] * 600)]
    assert 0 < turns.count("left") == turns.count("right") < 20
