import math

import msgpack
import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocols import care, health, mind, robot
from protocols.base import Message, Stamped
from protocols.codec import VERSION, Codec, ProtocolError
from protocols.errors import ToddleError
from protocols.topics import TOPIC_OF, TOPICS

CODEC = Codec("rex")
AUDIO = {"boot": 1, "t_s": 0.5, "pcm": b"\0\0"}
MESSAGES = [
    robot.Audio(boot=1, t_s=2.0, pcm=b"abcd", channels=2, key="teach"),
    robot.Frame(boot=1, t_s=2.0, jpeg=b"jpeg"),
    robot.Touch(boot=1, t_s=2.0, values={"näse": 1.0}),
    robot.Cue(boot=1, t_s=2.0, signal=robot.Impose(name="left")),
    robot.Instruction(boot=1, t_s=2.0, expires_s=3.0, signal=robot.Reward(value=-1.0)),
    robot.Action(boot=1, t_s=2.0, effector="voice", name="3", cause="seen", expires_s=3.0, pcm=b"ab"),
    mind.Thought(boot=1, t_s=2.0, cause="heard", key="", concept=None, beliefs={3: 0.25}),
]


def frame(topic, body, version=VERSION, name="rex"):
    return f"rex/{topic}:".encode() + msgpack.packb([version, name, 7, 0, body])


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: type(message).__name__)
def test_a_message_comes_back_in_its_envelope(message):
    envelope = CODEC.decode(CODEC.encode(message, 7, 9))
    assert msgspec.structs.astuple(envelope) == (VERSION, "rex", 7, 9, message)


def test_numpy_scalars_travel_as_plain_numbers():
    touch = robot.Touch(boot=np.int64(1), t_s=np.float64(2), values={"a": np.float32(0.5)})
    assert CODEC.decode(CODEC.encode(touch, 0, 0)).body == robot.Touch(boot=1, t_s=2.0, values={"a": 0.5})


def test_unknown_fields_are_ignored_in_the_body_and_the_envelope():
    packed = msgpack.packb([VERSION, "rex", 7, 0, {**AUDIO, "new": [1, {}]}, "extra"])
    assert CODEC.decode(b"rex/audio:" + packed).body == robot.Audio(**AUDIO)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (frame("audio", AUDIO, version=2), "version 2"),
        (frame("audio", "another layout", version=2), "version 2"),
        (frame("audio", AUDIO, name="other"), "another robot"),
        (frame("audio", {**AUDIO, "pcm": bytes(2**20)}), "over the limit"),
        (frame("audio", {**AUDIO, "pcm": b"abc"}), "whole 16-bit samples"),
        (frame("audio", {**AUDIO, "channels": 2}), "whole 16-bit samples"),
        (frame("audio", {**AUDIO, "t_s": math.nan}), "t_s"),
        (frame("audio", {**AUDIO, "t_s": math.inf}), "t_s"),
        (frame("audio", {"boot": 1, "t_s": 0.0}), "pcm"),
        (frame("touch", {"boot": 1, "t_s": 0.0, "values": {"a": math.nan}}), "values"),
        (frame("audio", AUDIO)[:-1], "truncated"),
        (frame("audio", AUDIO) + b"x", "trailing"),
        (frame("smell", AUDIO), "not a topic"),
        (b"other/audio:" + msgpack.packb([]), "not a topic"),
        (b"", "not a topic"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_refused_with_its_cause(bad, cause):
    with pytest.raises(ProtocolError, match=cause):
        CODEC.decode(bad)


def test_deep_nesting_in_an_unknown_field_is_refused():
    with pytest.raises(ProtocolError):
        CODEC.decode(frame("audio", {**AUDIO, "new": 0})[:-1] + b"\x91" * 200_000 + b"\0")


def test_an_oversize_message_is_not_encoded():
    with pytest.raises(ProtocolError, match="over the limit"):
        CODEC.encode(robot.Audio(boot=1, t_s=0, pcm=bytes(2**20)), 0, 0)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.sampled_from(MESSAGES), st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=4))
def test_a_damaged_frame_is_refused_or_is_a_valid_message(message, damage):
    data = bytearray(CODEC.encode(message, 7, 9))
    for place, value in damage:
        data[place % len(data)] = value
    try:
        body = CODEC.decode(bytes(data)).body
    except ProtocolError:
        assert damage
    else:
        assert CODEC.decode(CODEC.encode(body, 0, 0)).body == body


@pytest.mark.parametrize("name", ["", "a/b", "a:b", "rex\n", "é", "x" * 65])
def test_a_robot_name_cannot_break_a_topic(name):
    with pytest.raises(ToddleError, match="cannot name a robot"):
        Codec(name)


def test_every_message_has_a_topic():
    modules = (robot, mind, care, health)
    defined = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    messages = {kind for kind in defined if issubclass(kind, Message)} - {Message, Stamped}
    assert messages - {*robot.Signal.__args__, *care.Change.__args__} == set(TOPIC_OF)


def test_no_topic_starts_with_another():
    prefixes = [topic.prefix(name) for topic in TOPICS for name in ("rex", "rex2")]
    assert not any(a != b and a.startswith(b) for a in prefixes for b in prefixes)


@pytest.mark.parametrize("topic", TOPICS, ids=lambda topic: topic.name)
def test_every_float_is_bounded_and_so_finite(topic):
    def floats(node):
        if isinstance(node, msgspec.inspect.FloatType):
            yield node
        elif isinstance(node, msgspec.Struct | tuple):
            for child in node if isinstance(node, tuple) else msgspec.structs.astuple(node):
                yield from floats(child)

    assert all(None not in (node.ge, node.le) for node in floats(msgspec.inspect.type_info(topic.message)))
