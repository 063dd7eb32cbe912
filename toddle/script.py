"""Showings, and the timeline on which a robot's senses would have captured them.

`teach`, `ask`, a robot that plays lessons from files and the demo all use this one timeline.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from protocols.base import AUDIO_RATE_HZ, Key
from protocols.robot import Audio, Cue, Frame, Impose, Reward, Touch

Captured = Audio | Frame | Touch | Cue

FRAME_RATE_HZ = 5
PICTURES_PER_HOLD = 16
"""The most photographs that the brain learns from one hold of the teach key."""

# The timeline is counted in samples, so that no rounding opens a gap in the sound.
_FRAME = AUDIO_RATE_HZ // FRAME_RATE_HZ
_BLOCK = AUDIO_RATE_HZ // 10
_VIEW_BEFORE_SPEECH = 2 * _FRAME
_VIEW_AFTER_SPEECH = _FRAME
_RELEASE = _FRAME
_ACTION_DELAY = AUDIO_RATE_HZ // 20
_REWARD_DELAY = 3 * _ACTION_DELAY
_FRAMES_PER_PICTURE = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Showing:
    """What a teacher does during one hold of a key. It holds no file name and no label."""

    pictures: tuple[bytes, ...] = ()
    """JPEG photographs, shown one after another."""
    video: tuple[bytes, ...] = ()
    """JPEG frames at `FRAME_RATE_HZ`, which start with the sound. Any photographs follow them."""
    sound: NDArray[np.int16] = field(default_factory=lambda: np.zeros(0, np.int16))
    """Mono, at 16 kHz."""
    speech: tuple[int, int] | None = None
    """The samples of `sound` in which something is said, if not all of them."""
    key: Key = "teach"
    touch: Mapping[str, float] = field(default_factory=dict)
    action: str | None = None
    reward: float | None = None

    @property
    def visible(self) -> bool:
        return bool(self.pictures or self.video)

    @property
    def duration_s(self) -> float:
        """From the press of the key to the start of the next showing."""
        return (_timing(self).release + _RELEASE) / AUDIO_RATE_HZ


def play(showings: Iterable[Showing], boot: int, start_s: float = 0.0) -> Iterator[Captured]:
    """What the robot captures while the showings follow one another, in order of `t_s`."""
    for showing in showings:
        timing = _timing(showing)
        captured: list[Captured] = [
            *_touches(showing, timing, boot, start_s),
            *_frames(showing, timing, boot, start_s),
            *_blocks(showing, timing, boot, start_s),
            *_cues(showing, timing, boot, start_s),
        ]
        yield from sorted(captured, key=lambda message: message.t_s)
        start_s += showing.duration_s


@dataclass(frozen=True)
class _Timing:
    """Samples since the key was pressed."""

    sound_start: int
    speech_end: int
    release: int


def _timing(showing: Showing) -> _Timing:
    first, last = showing.speech or (0, len(showing.sound))
    lead = max(0, _VIEW_BEFORE_SPEECH - first) if len(showing.sound) else 0
    frames = _FRAMES_PER_PICTURE * len(showing.pictures)
    if showing.video:
        frames += round(lead / _FRAME) + len(showing.video)
    release = max(lead + len(showing.sound), lead + last + _VIEW_AFTER_SPEECH, frames * _FRAME)
    return _Timing(lead, lead + last, release)


def _touches(showing: Showing, timing: _Timing, boot: int, start_s: float) -> Iterator[Touch]:
    if showing.touch:
        yield Touch(boot=boot, t_s=start_s, values=dict(showing.touch))
        yield Touch(boot=boot, t_s=start_s + timing.release / AUDIO_RATE_HZ, values={})


def _frames(showing: Showing, timing: _Timing, boot: int, start_s: float) -> Iterator[Frame]:
    if not showing.visible:
        return
    slots = math.ceil(timing.release / _FRAME)
    filmed = [*showing.video[:1] * round(timing.sound_start / _FRAME), *showing.video]
    views = [(jpeg, False) for jpeg in filmed]
    rest = [(jpeg, True) for jpeg in showing.pictures] or views[-1:]
    spare = slots - len(views)
    views += [rest[slot * len(rest) // spare] for slot in range(spare)]
    for slot, (jpeg, still) in enumerate(views):
        t_s = start_s + slot * _FRAME / AUDIO_RATE_HZ
        yield Frame(boot=boot, t_s=t_s, jpeg=jpeg, still=still, key=showing.key)
    jpeg, still = views[-1]
    yield Frame(boot=boot, t_s=start_s + timing.release / AUDIO_RATE_HZ, jpeg=jpeg, still=still)


def _blocks(showing: Showing, timing: _Timing, boot: int, start_s: float) -> Iterator[Audio]:
    sound_end = timing.sound_start + len(showing.sound)
    samples = np.zeros(timing.release + _RELEASE, "<i2")
    samples[timing.sound_start : sound_end] = showing.sound
    cuts = (timing.sound_start, sound_end) if len(showing.sound) else ()
    edges = (0, timing.sound_start, sound_end, timing.release, len(samples))
    for begin, end in pairwise(edges):
        for first in range(begin, end, _BLOCK):
            yield Audio(
                boot=boot,
                t_s=start_s + first / AUDIO_RATE_HZ,
                pcm=samples[first : min(first + _BLOCK, end)].tobytes(),
                key=showing.key if first < timing.release else "",
                cut=first in cuts,
            )


def _cues(showing: Showing, timing: _Timing, boot: int, start_s: float) -> Iterator[Cue]:
    if showing.action is not None:
        t_s = start_s + (timing.speech_end + _ACTION_DELAY) / AUDIO_RATE_HZ
        yield Cue(boot=boot, t_s=t_s, signal=Impose(name=showing.action))
    if showing.reward is not None:
        t_s = start_s + (timing.speech_end + _REWARD_DELAY) / AUDIO_RATE_HZ
        yield Cue(boot=boot, t_s=t_s, signal=Reward(value=showing.reward))
