"""What the monitor's benchmarks share. Run with URLs, it reads each as an open page does."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import aiohttp
import cv2
import numpy as np

from onboard.clock import Clock
from onboard.devices import Intake
from protocols.base import AUDIO_RATE_HZ
from toddle.room import teacher
from toddle.room.camera import Pose, photograph

FRAME_RATE_HZ = 15
LOOP_S = 2
_BLOCK = AUDIO_RATE_HZ // 50


class DateClock:
    """Stamps that a browser on this computer can compare with its own clock."""

    def now_s(self) -> float:
        return time.time()

    async def reach(self, t_s: float) -> None:
        await asyncio.sleep(max(0.0, t_s - time.time()))


class Camera:
    """A toy that sways, at 640×480."""

    def __init__(self) -> None:
        self._frames = []
        for sway in np.sin(np.linspace(0, 2 * np.pi, LOOP_S * FRAME_RATE_HZ, endpoint=False)):
            pose = Pose(tilt_deg=20 * sway, turn_deg=10, size=0.7, centre=(0.5 + 0.1 * sway, 0.5))
            small = cv2.imdecode(np.frombuffer(photograph("duck", pose, np.random.default_rng(0)), "u1"), 1)
            self._frames.append(cv2.imencode(".jpg", cv2.resize(small, (640, 480)))[1].tobytes())

    async def run(self, intake: Intake, clock: Clock) -> None:
        start_s = clock.now_s()
        for index in count():
            await clock.reach(start_s + index / FRAME_RATE_HZ)
            intake.see(clock.now_s(), self._frames[index % len(self._frames)])


class Microphone:
    """A word in every loop, in blocks of 20 ms."""

    async def run(self, intake: Intake, clock: Clock) -> None:
        _, showing = next(teacher.exam())
        sound = np.random.default_rng(0).normal(0, 10, LOOP_S * AUDIO_RATE_HZ)
        sound[-len(showing.sound) :] += showing.sound
        blocks, start_s = sound.astype("<i2").reshape(-1, _BLOCK), clock.now_s()
        for index in count():
            await clock.reach(start_s + (index + 1) * _BLOCK / AUDIO_RATE_HZ)
            intake.hear(start_s + index * _BLOCK / AUDIO_RATE_HZ, blocks[index % len(blocks)].tobytes())


@contextmanager
def python(*arguments: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def monitor(address: str):
    return python("toddle", "monitor", "--hub", address)


async def last_word_from(process: subprocess.Popen[str]) -> str:
    """Of its next line: for a monitor, the URL."""
    return (await asyncio.to_thread(process.stdout.readline)).split()[-1]


async def _read_as_pages(urls: list[str]) -> None:
    """The first is frozen: it connects, and reads nothing."""

    async def read(socket: aiohttp.ClientWebSocketResponse) -> None:
        async for message in socket:
            of = "picture" if isinstance(message.data, bytes) else "update"
            await socket.send_json({"id": 0, "order": {"type": "next", "of": of}})

    async with aiohttp.ClientSession() as session:
        sockets = [await session.ws_connect(url.replace("/?", "/socket?")) for url in urls]
        print("reading", flush=True)
        await asyncio.gather(*map(read, sockets[1:]))


if __name__ == "__main__":
    asyncio.run(_read_as_pages(sys.argv[1:]))
