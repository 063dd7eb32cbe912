"""The simulated teacher's lessons and exam, which share no take and no pose.

Each showing comes with its toy's name, which is for the score and must not reach the brain.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toddle.media.sound import read_sound
from toddle.room.camera import Pose, photograph
from toddle.room.toys import TOYS
from toddle.script import Showing

NAMES = tuple(TOYS)
TAUGHT_TAKES = range(10)
EXAM_TAKES = range(10, 15)

_VOICES = Path(__file__).parent / "voices"
_TILT_BAND_DEG = 5
_TAUGHT_BANDS, _EXAM_BANDS = (-5, -3, -1, 1, 3), (-4, -2, 0, 2, 4)


class _Material(NamedTuple):
    name: str
    recording: Path
    jpeg: bytes


def lessons(seed: int = 0, rounds: int = len(TAUGHT_TAKES)) -> Iterator[tuple[str, Showing]]:
    """In each round, every toy is shown and named once. Takes repeat after ten rounds."""
    for name, recording, jpeg in _material(seed, rounds, exam=False):
        yield name, Showing(pictures=(jpeg,), sound=read_sound(recording))


def exam(seed: int = 0, rounds: int = len(EXAM_TAKES)) -> Iterator[tuple[str, Showing]]:
    """In each round, every word is asked without its toy, and every toy without its word."""
    for name, recording, jpeg in _material(seed, rounds, exam=True):
        yield name, Showing(sound=read_sound(recording), key="ask")
        yield name, Showing(pictures=(jpeg,), key="ask")


def write_lessons(folder: Path, seed: int = 0, rounds: int = len(EXAM_TAKES), *, exam: bool = False) -> Path:
    """Write the lessons, or the exam, as `folder/NAME/ROUND.jpg` and `.ogg`. Returns `folder`."""
    for count, (name, recording, jpeg) in enumerate(_material(seed, rounds, exam=exam)):
        stem = folder / name / f"{count // len(NAMES):02}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".jpg").write_bytes(jpeg)
        stem.with_suffix(recording.suffix).write_bytes(recording.read_bytes())
    return folder


def _material(seed: int, rounds: int, *, exam: bool) -> Iterator[_Material]:
    rng = np.random.default_rng([seed, exam])
    takes = rng.permutation(EXAM_TAKES if exam else TAUGHT_TAKES)
    bands = _EXAM_BANDS if exam else _TAUGHT_BANDS
    for turn in range(rounds):
        for index in rng.permutation(len(NAMES)):
            name = NAMES[index]
            pose = Pose(
                tilt_deg=_TILT_BAND_DEG * (rng.choice(bands) + rng.random()),
                turn_deg=rng.uniform(0, 35),
                size=rng.uniform(0.55, 0.8),
                centre=(rng.uniform(0.38, 0.62), rng.uniform(0.44, 0.56)),
            )
            recording = _VOICES / f"{name}_{takes[turn % len(takes)]:02}.ogg"
            yield _Material(name, recording, photograph(name, pose, rng))
