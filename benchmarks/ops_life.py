"""Hours of simulated life, through the player of `toddle replay`, as fast as the CPU goes.

The camera and the microphone run throughout, on an empty room. Twice a minute a toy is shown and named, each
time in a new pose, and in a take with a new speed and noise. Three toys are taught only in the first
twentieth of the life.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import soxr

from benchmarks import film
from benchmarks.ops_common import parser_for, report
from brain.folder import BrainFolder
from protocols.base import AUDIO_RATE_HZ, Message
from protocols.mind import Lesson
from protocols.robot import Audio, Frame
from toddle.asking import ask
from toddle.inprocess import running
from toddle.recording.player import Player
from toddle.room import teacher
from toddle.scoring import mark
from toddle.script import FRAME_RATE_HZ, play

_EARLY_TOYS = teacher.NAMES[:3]
_LESSON_EVERY_S = 30.0
_BLOCK_S = 0.1
_PERIODS = 8
_BOOT = 1


def life(lessons: int, rng: np.random.Generator) -> Iterator[list[Message]]:
    """The messages of each lesson, and of the wait for the next."""
    views = [film.jpeg(film.shoot(film.plain_wall(), [], rng)) for _ in range(14)]
    hush = [rng.normal(0, 20, round(_BLOCK_S * AUDIO_RATE_HZ)).astype("<i2").tobytes() for _ in range(23)]
    early = max(lessons // 20, 3 * len(teacher.NAMES))
    chosen = (
        showing
        for number, (name, showing) in enumerate(teacher.lessons(rounds=lessons))
        if number < early or name not in _EARLY_TOYS
    )
    t_s = 0.0
    for showing in islice(chosen, lessons):
        sound = soxr.resample(showing.sound.astype(np.float32), rng.uniform(0.95, 1.05), 1)
        sound = (rng.uniform(0.5, 0.9) * sound + rng.normal(0, 20, len(sound))).astype(np.int16)
        showing = replace(showing, sound=sound)
        messages: list[Message] = list(play([showing], _BOOT, t_s))
        t_s += showing.duration_s
        for block in range(round((_LESSON_EVERY_S - showing.duration_s) / _BLOCK_S)):
            messages.append(Audio(boot=_BOOT, t_s=t_s, pcm=hush[rng.integers(len(hush))]))
            if block % round(1 / FRAME_RATE_HZ / _BLOCK_S) == 0:
                messages.append(Frame(boot=_BOOT, t_s=t_s, jpeg=views[block // 2 % len(views)]))
            t_s += _BLOCK_S
        yield messages


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--hours", type=float, default=8.0)
    lessons = round(parser.parse_args().hours * 3600 / _LESSON_EVERY_S / _PERIODS) * _PERIODS
    figures: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = BrainFolder.open_or_create(Path(scratch), senses="builtin")
        with running(folder, learning=True) as runner:
            player, spent_s, count, concepts = Player(runner), 0.0, 0, 0

            def timed() -> Iterator[Message]:
                nonlocal spent_s, count
                for number, messages in enumerate(life(lessons, np.random.default_rng(0)), 1):
                    began_s = time.process_time()
                    yield from messages
                    spent_s, count = spent_s + time.process_time() - began_s, count + len(messages)
                    if number % (lessons // _PERIODS) == 0:
                        disk_bytes = sum(path.stat().st_size for path in folder.path.iterdir())
                        figures["memory, MB"].append(round(psutil.Process().memory_info().rss / 1e6, 1))
                        figures["disk, MB"].append(round(disk_bytes / 1e6, 1))
                        figures["CPU time a message, us"].append(round(1e6 * spent_s / count))
                        figures["concepts"].append(concepts)
                        spent_s, count = 0.0, 0

            for answer in player.play(timed()):
                if isinstance(answer, Lesson):
                    concepts = answer.concepts
        with running(folder, learning=False) as runner:
            words, pictures = defaultdict(list), defaultdict(list)
            for name, showing in teacher.exam():
                answer = ask(runner, [showing])
                (pictures if showing.visible else words)[name].append(
                    answer.seen if showing.visible else answer.heard
                )
    first_words = mark({name: words[name] for name in _EARLY_TOYS}, pictures).picking
    growth = {name: max(values[-2:]) / max(values[3:5]) for name, values in figures.items()}
    report(
        {name: " ".join(map(str, values)) for name, values in figures.items()}
        | {"picking, first words": first_words, "picking, all": mark(words, pictures).picking},
        {
            "memory levels off": growth["memory, MB"] < 1.05,
            "disk levels off": growth["disk, MB"] < 1.1,
            "time levels off": growth["CPU time a message, us"] < 1.25,
            "the first words are known": first_words > 0.8,
        },
    )


if __name__ == "__main__":
    main()
