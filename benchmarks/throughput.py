"""How much faster than real time is the whole brain on one core? See docs/benchmarks.md."""

import argparse
import math
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.signal import fftconvolve

from benchmarks import film
from benchmarks.courses import Classes, digits, toys
from benchmarks.hardships import room_response
from brain.folder import BrainFolder
from brain.workers.base import Worker
from brain.workers.registry import WORKER_NAMES, start_worker
from protocols.base import AUDIO_RATE_HZ, Message
from protocols.mind import Lesson, Sighting, Utterance
from protocols.robot import Audio, Frame
from protocols.runner import Tick
from toddle.inprocess import Runner
from toddle.media.sound import read_sound
from toddle.script import Showing

SIZE, RATE_HZ, SECONDS = (640, 480), 15, 24
TAUGHT = 10
_BLOCK = AUDIO_RATE_HZ // 50  # As the robot's microphone sends it.
_VISIT_S, _SPEECH_EVERY_S = 8, 2
_TOY_DISPARITY_PX, _FACE_DISPARITY_PX = 70, 55


class Metered:
    def __init__(self, worker: Worker) -> None:
        self._worker, self.takes, self.cpu_s = worker, worker.takes, 0.0

    def handle(self, message: Message) -> list[Message]:
        start_s = time.process_time()
        replies = self._worker.handle(message)
        self.cpu_s += time.process_time() - start_s
        return replies

    def close(self) -> None:
        self._worker.close()


def frames(data: Path, things: Classes, *, restless: bool) -> list[Frame]:
    """A workshop, in which toys visit in turn.

    Typically each slides in, is turned about for three seconds, is held still for two, and slides out.
    If `restless`, there is always a toy that sways and turns, and a face that moves beside it.
    """
    rng = np.random.default_rng(0)
    rooms = [film.room(data / f"stereo/motorcycle_{eye}.png", SIZE) for eye in ("left", "right")]
    portraits = sorted(min(data.glob("faces/s*")).iterdir())
    shots = []
    for index in range(SECONDS * RATE_HZ):
        t_s = index / RATE_HZ
        visit, since_s = divmod(t_s, _VISIT_S)
        moved_s = t_s if restless else min(since_s, 4.5)
        away = 0.0 if restless else max(0.0, 1.5 - since_s, since_s - 6.5)
        views = things[int(visit)]
        left, top = 290 + 30 * math.sin(2 * moved_s) + 700 * away, 90 + 25 * math.sin(3 * moved_s)
        props = [(film.toy(views[int(2 * moved_s) % len(views)], 300), left, top, _TOY_DISPARITY_PX)]
        if restless:
            face = film.face(portraits[int(t_s) % len(portraits)], 200)
            props.append((face, 80 + 25 * math.sin(1.3 * t_s), 130 + 40 * math.sin(t_s), _FACE_DISPARITY_PX))
        jpeg, right_jpeg = (
            film.jpeg(film.shoot(room, [(prop, int(x - eye * d), int(y)) for prop, x, y, d in props], rng))
            for eye, room in enumerate(rooms)
        )
        shots.append(Frame(boot=1, t_s=t_s, jpeg=jpeg, right_jpeg=right_jpeg))
    return shots


def speech(data: Path, words: Classes) -> list[Audio]:
    """The name of the toy in view, every two seconds, from one side of an office."""
    dry = np.zeros(SECONDS * AUDIO_RATE_HZ)
    for turn, t_s in enumerate(np.arange(0.5, SECONDS, _SPEECH_EVERY_S)):
        word = read_sound(words[int(t_s // _VISIT_S)][TAUGHT + turn])
        dry[int(t_s * AUDIO_RATE_HZ) :][: len(word)] = word
    response = room_response(sorted(data.glob("binaural/room_a/*.wav"))[5])
    heard = fftconvolve(dry[:, None], response, axes=0)[: len(dry)]
    heard = heard * 12_000 / np.abs(heard).max() + np.random.default_rng(0).normal(0, 10, heard.shape)
    return [
        Audio(boot=1, t_s=at / AUDIO_RATE_HZ, pcm=heard[at : at + _BLOCK].astype("<i2").tobytes(), channels=2)
        for at in range(0, len(heard), _BLOCK)
    ]


def measure(
    name: str, captured: list[Frame | Audio], words: Classes, things: Classes, *settings: str
) -> None:
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = BrainFolder.open_or_create(Path(scratch), senses="builtin", overrides=settings)
        workers = {
            each: stack.enter_context(closing(Metered(start_worker(each, folder, learning=True))))
            for each in WORKER_NAMES
        }
        runner = Runner(list(workers.values()))
        lessons = (
            Showing(pictures=(views[2 * take].read_bytes(),), sound=read_sound(takes[take]))
            for take in range(TAUGHT)
            for takes, views in zip(words, things, strict=False)
        )
        list(runner.play(lessons))
        for worker in workers.values():
            worker.cpu_s = 0.0
        made: Counter[type] = Counter()
        start_s = time.process_time()
        for message in sorted(captured, key=lambda message: message.t_s):
            if isinstance(message, Frame) and round(message.t_s * RATE_HZ) % 3 == 0:
                runner.send(Tick(now_s=runner.played_s + 1 + message.t_s))
            for reply in runner.send(message):
                made[type(reply)] += not isinstance(reply, Sighting) or reply.summary is not None
        cpu_s = {each: worker.cpu_s for each, worker in workers.items()}
        cpu_s["in all"] = time.process_time() - start_s
    frame_kb = np.mean([len(each.jpeg) for each in captured if isinstance(each, Frame)]) / 1000
    print(
        f"{name}: a thing in {made[Sighting]} of {SECONDS * RATE_HZ} frames of {frame_kb:.0f} KB an eye, "
        f"{made[Utterance]} utterances, {made[Lesson]} lessons"
    )
    for each, spent_s in cpu_s.items():
        pace = f"{SECONDS / spent_s:6.1f} times real time" if spent_s else "  idle"
        print(f"  {each:10} {1000 * spent_s / SECONDS:5.1f} ms a second {pace}")


def huge_frames(data: Path) -> None:
    """A robot scales its pictures down, but a client of the bus need not."""
    picture = film.room(data / "stereo/motorcycle_left.png", (4000, 3000))
    jpegs = [film.jpeg(np.roll(picture, 50 * step, axis=1)) for step in range(4)]
    for still in (True, False):
        with TemporaryDirectory() as scratch:
            sight = Metered(start_worker("sight", BrainFolder.open_or_create(Path(scratch)), learning=False))
            for t_s, jpeg in enumerate(jpegs):
                sight.handle(Frame(boot=1, t_s=t_s, jpeg=jpeg, still=still))
            sight.close()
        print(
            f"12 megapixels, {'photograph' if still else 'video'}: {1000 * sight.cpu_s / len(jpegs):.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    words, things = digits(data, ["theo"]), toys(data, [4])
    sound = speech(data, words)
    for name, restless in (("toys come and go", False), ("a toy and a face never stop moving", True)):
        captured = [*frames(data, things, restless=restless), *sound]
        measure(name, captured, words, things)
        measure(
            f"{name}, with a look at every frame", captured, words, things, f"sight.looks_per_s={RATE_HZ}"
        )
    huge_frames(data)


if __name__ == "__main__":
    main()
