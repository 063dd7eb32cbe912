"""Does a live brain with pretrained senses keep up with 15 frames a second? See docs/benchmarks.md."""

import argparse
import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil

from benchmarks import film
from benchmarks.courses import digits, plan, toys
from benchmarks.ops_common import background, free_address
from benchmarks.trials import teach
from brain.workers.registry import WORKER_NAMES
from bus import loop
from bus.connection import Connection
from protocols.base import AUDIO_RATE_HZ
from protocols.mind import Thought
from protocols.robot import Audio, Frame
from toddle.live.runner import roster_of
from toddle.media.sound import read_sound

RATE_HZ, SECONDS = 15, 20
_BLOCK = AUDIO_RATE_HZ // RATE_HZ


async def watch(address: str, pid: int, frames: list[bytes], sound: np.ndarray) -> str:
    ages_s = []

    def note(envelope) -> None:
        if envelope.body.cause == "seen":
            ages_s.append(time.monotonic() - envelope.body.t_s)

    def brain_cpu_s() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process(pid).children())

    with Connection(address, role="robot", name="robot", hears=[Thought], on_message=note) as robot:
        await robot.joined(roster_of(WORKER_NAMES))
        start_s, start_cpu_s = time.monotonic(), brain_cpu_s()
        for index in range(RATE_HZ * SECONDS):
            await asyncio.sleep(start_s + index / RATE_HZ - time.monotonic())
            robot.publish(Frame(boot=robot.boot, t_s=time.monotonic(), jpeg=frames[index % len(frames)]))
            block = sound[index * _BLOCK : (index + 1) * _BLOCK]
            robot.publish(Audio(boot=robot.boot, t_s=start_s + index / RATE_HZ, pcm=block.tobytes()))
        await asyncio.sleep(0.3)
        cores = (brain_cpu_s() - start_cpu_s) / SECONDS
    median_ms, slow_ms = 1000 * np.percentile(ages_s, (50, 99))
    return (
        f"{len(ages_s)} of {RATE_HZ * SECONDS} frames answered, in {median_ms:.0f} ms at the median and "
        f"{slow_ms:.0f} ms at p99, using {cores:.2f} cores"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, rng = parser.parse_args().data, np.random.default_rng(0)
    course = plan(digits(data, ["theo"]), toys(data, [4]), 0, showings=3)
    words = [np.pad(read_sound(takes[0]), (0, AUDIO_RATE_HZ)) for takes in course.words]
    sound = np.resize(np.concatenate(words), AUDIO_RATE_HZ * SECONDS)
    for name, sway in (("a toy that never stops moving", 5), ("a toy held still", 0)):
        props = ([(film.toy(course.pictures[0][0]), 40 + sway * abs(step), 35)] for step in range(-10, 10))
        frames = [
            film.jpeg(cv2.resize(film.shoot(film.plain_wall(), each, rng), (640, 480))) for each in props
        ]
        with TemporaryDirectory() as scratch:
            brain, address = Path(scratch, "brain"), free_address()
            teach(course.showings, brain, 0, "pretrained")
            with background(Path(scratch, "log"), "brain", "--brain", brain, "--hub", address) as host:
                print(f"{name}: {loop.run(watch(address, host.pid, frames, sound))}")


if __name__ == "__main__":
    main()
