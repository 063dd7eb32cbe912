"""A live camera, or two."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import cv2
import numpy as np
from cv2.typing import MatLike

from onboard.clock import Clock
from onboard.config import LiveCameraConfig
from onboard.devices import Intake
from onboard.drivers.jpeg import JpegMaker
from onboard.drivers.video_sources import NO_FRAMES, Source, open_source, prepare, without_password
from onboard.settings import SETTINGS
from onboard.supervision import Fault, in_thread, keep_trying, let_go, post

Shot = tuple[float, MatLike]

_PAIR_WITHIN_S = 0.1  # A slower second camera is left out, rather than hold up the first.
_COMPARED = np.s_[::7, ::7]

log = logging.getLogger("toddle.onboard")


class Eye:
    """Drains one device in a thread, so that no frame is old, and decodes only those that are asked for."""

    def __init__(self, name: str, device: str, open_source: Callable[[], Source]) -> None:
        self.name = name
        self.description = ""
        """What it gives, once that has been measured."""
        self.working = False
        self._device = without_password(device)
        self._open_source = open_source
        self._wanted: asyncio.Future[Shot] | None = None
        self._fresh_s = 0.0

    def next_shot(self) -> asyncio.Future[Shot]:
        self._wanted = asyncio.get_running_loop().create_future()
        return self._wanted

    async def run(self, intake: Intake, clock: Clock) -> None:
        await keep_trying(self.name, intake, lambda: self._watch(intake, clock))

    async def _watch(self, intake: Intake, clock: Clock) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def deliver(shot: Shot) -> None:
            if stop.is_set():
                return
            self.working = True
            intake.fault(self.name, "")
            if self._wanted and not self._wanted.done():
                self._wanted.set_result(shot)

        self._fresh_s = time.monotonic()
        thread = in_thread(lambda: self._drain(stop, clock, partial(post, loop, deliver)))
        try:
            while not (await asyncio.wait([thread], timeout=SETTINGS.stall_s / 4))[0]:
                if time.monotonic() - self._fresh_s > (
                    SETTINGS.stall_s if self.working else SETTINGS.opening_s
                ):
                    raise Fault("its picture has frozen, or it is covered" if self.working else NO_FRAMES)
            thread.result()
        except (Fault, cv2.error, OSError, RuntimeError) as fault:
            raise Fault(f"{self._device}: {fault}") from None
        finally:
            stop.set()
            self.working = False
            await let_go(thread)

    def _drain(self, stop: threading.Event, clock: Clock, deliver: Callable[[Shot], None]) -> None:
        with closing(self._open_source()) as source:
            sample: MatLike = np.empty(0)
            times_s, size = [], ""
            while not stop.is_set():
                source.grab()
                t_s = clock.now_s()
                if not self.description:
                    times_s.append(t_s)
                    if size and t_s - times_s[0] > SETTINGS.stall_s:
                        self._describe(f"{size} {source.granted}", times_s)
                if self.working and (self._wanted is None or self._wanted.done()):
                    continue
                pixels = source.retrieve()
                if pixels is None or (source.is_sensor and np.array_equal(pixels[_COMPARED], sample)):
                    continue
                sample, size = pixels[_COMPARED], f"{pixels.shape[1]}×{pixels.shape[0]}"
                self._fresh_s = time.monotonic()
                deliver((t_s, pixels))

    def _describe(self, form: str, times_s: list[float]) -> None:
        later_s = times_s[(len(times_s) - 1) // 2 :]  # The first frames of a stream come in a rush.
        rate_hz = (len(later_s) - 1) / max(later_s[-1] - later_s[0], 0.001)
        self.description = f"{self._device}: {form}, measured at {rate_hz:.1f} frames a second"
        log.info("%s: %s", self.name, self.description)


class Camera:
    """If one of two devices fails, the other carries on alone."""

    def __init__(self, config: LiveCameraConfig) -> None:
        devices = {"camera": config.device} | ({"right camera": config.right} if config.right else {})
        for device in devices.values():
            prepare(device)
        self.eyes = [
            Eye(name, device, partial(open_source, config, device)) for name, device in devices.items()
        ]
        self._jpegs = JpegMaker(config)

    async def run(self, intake: Intake, clock: Clock) -> None:
        """The eyes must be running too."""
        due_s = clock.now_s()
        while True:
            await clock.reach(due_s)
            shots = await self._shoot()
            left, right = await asyncio.to_thread(self._jpegs.make, *(pixels for _, pixels in shots))
            self._jpegs.adapt(kept_up=intake.see(shots[0][0], left, right_jpeg=right))
            due_s = max(due_s + 1 / self._jpegs.rate_hz, shots[0][0])

    async def _shoot(self) -> list[Shot]:
        wanted = [eye.next_shot() for eye in self.eyes]
        await asyncio.wait(wanted, return_when=asyncio.FIRST_COMPLETED)
        if all(eye.working for eye in self.eyes):
            await asyncio.wait(wanted, timeout=_PAIR_WITHIN_S)
        return [shot.result() for shot in wanted if shot.done()]
