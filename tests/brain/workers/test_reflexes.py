"""The inborn reflexes, through the whole brain."""

import numpy as np
from msgspec.structs import replace

from protocols.robot import Action, Audio
from tests.brain.workers.nursery import Brain, Room, only, padded, status, word
from toddle.asking import ask
from toddle.script import Showing

WITH_A_HEAD = replace(status(armed=True, actions={"head": ["left", "right"]}), boot=7)


def test_it_can_say_a_name_as_its_word_hmm_generates_it(tmp_path):
    said = {}
    for voice in ("remembered", "generated"):
        with Brain.at(tmp_path / voice, f"sail.voice={voice}") as brain:
            concepts = brain.teach(["apple", "teapot"])
            (action,) = only(Action, Room(brain).spend(3, "teapot"))
            assert (
                ask(brain.runner, [Showing(sound=np.frombuffer(action.pcm, "<i2"))]).concept
                == concepts["teapot"]
            )
            said[voice] = action.pcm
    assert said["remembered"] != said["generated"]


def test_it_looks_for_a_named_thing_until_it_sees_it(tmp_path):
    with Brain.at(tmp_path) as brain:
        brain.teach(["apple", "teapot"])
        brain.send(WITH_A_HEAD)
        room = Room(brain)
        assert {action.effector for action in only(Action, room.spend(4, None, word("teapot")))} == {"head"}
        room.spend(0.6, "teapot")
        assert [action.effector for action in only(Action, room.spend(4, "teapot"))] == ["voice"]


def test_it_turns_to_the_microphone_that_heard_the_voice_first(tmp_path):
    with Brain.at(tmp_path) as brain:
        brain.send(WITH_A_HEAD)
        sound = padded(word("rocket"))
        stereo = np.column_stack((np.roll(sound, 6), sound))
        (action,) = only(Action, brain.send(Audio(boot=7, t_s=0, pcm=stereo.tobytes(), channels=2)))
        assert (action.effector, action.name) == ("head", "right")
