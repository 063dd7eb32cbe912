from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocols.robot import Audio, Cue, Frame, Impose, Reward, Touch
from toddle.script import Showing, play

RATE = 16_000


@st.composite
def showings(draw):
    length = draw(st.just(0) | st.integers(1, 3 * RATE))
    first = draw(st.integers(0, length))
    return Showing(
        pictures=tuple(b"picture %d" % k for k in range(draw(st.integers(0, 16)))),
        video=tuple(b"frame %d" % k for k in range(draw(st.integers(0, 20)))),
        sound=np.arange(length).astype(np.int16) | 1,
        speech=draw(st.none() | st.tuples(st.just(first), st.integers(first, length))),
        key=draw(st.sampled_from(["teach", "ask"])),
    )


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(showings(), min_size=1, max_size=3))
def test_sound_is_unbroken_and_all_is_in_capture_order(script):
    messages = list(play(script, boot=7, start_s=100))
    assert {message.boot for message in messages} == {7}
    assert all(one.t_s <= following.t_s for one, following in pairwise(messages))
    assert all(one.t_s < following.t_s for one, following in pairwise(only(Frame, messages)))
    blocks = only(Audio, messages)
    ends_s = [100] + [block.end_s for block in blocks]
    assert [block.t_s for block in blocks] == pytest.approx(ends_s[:-1], abs=1e-9)
    assert ends_s[-1] == pytest.approx(100 + sum(showing.duration_s for showing in script))
    samples = np.frombuffer(b"".join(block.pcm for block in blocks), "<i2")
    assert np.array_equal(samples[samples != 0], np.concatenate([showing.sound for showing in script]))
    sounding = [False] + [any(block.pcm) for block in blocks]
    assert [block.cut for block in blocks] == [before != now for before, now in pairwise(sounding)]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(showings())
def test_everything_is_shown_under_one_hold_that_is_then_released(showing):
    messages = list(play([showing], boot=1))
    blocks, frames = only(Audio, messages), only(Frame, messages)
    release_s = next(block.t_s for block in blocks if not block.key)
    assert all(message.key == (showing.key if message.t_s < release_s else "") for message in messages)
    assert [frame.key for frame in frames[-1:]] == [""] * showing.visible
    held = Counter(frame.jpeg for frame in frames if frame.key)
    assert list(held) == [*showing.video, *showing.pictures]
    assert all(held[jpeg] >= 2 for jpeg in showing.pictures)
    assert all(frame.still == (frame.jpeg in showing.pictures) for frame in frames)
    if showing.visible and len(showing.sound):
        sound_s = next(block.t_s for block in blocks if block.cut)
        first, last = showing.speech or (0, len(showing.sound))
        assert sound_s + first / RATE - frames[0].t_s > 0.399
        assert release_s - (sound_s + last / RATE) > 0.199


def test_touch_spans_the_showing_and_the_action_and_reward_follow_the_word():
    showing = Showing(
        sound=np.ones(RATE, np.int16), speech=(0, 8000), touch={"rein": 1}, action="left", reward=0
    )
    messages = list(play([showing], boot=1))
    pressed, cleared = only(Touch, messages)
    action, reward = only(Cue, messages)
    assert (messages[0], pressed.values, cleared.values) == (pressed, {"rein": 1}, {})
    assert (action.signal, reward.signal) == (Impose(name="left"), Reward(value=0))
    assert 0.9 < action.t_s < reward.t_s < 1.1 < cleared.t_s


def test_a_showing_is_brisk():
    assert Showing(pictures=(b"a",), sound=np.ones(RATE // 2, np.int16)).duration_s == pytest.approx(1.3)
