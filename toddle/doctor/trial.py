"""Runs a robot's real drivers for a few seconds, with the body unarmed, and says how each did."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import numpy as np

from onboard.clock import MonotonicClock
from onboard.config import LiveCameraConfig, RobotConfig
from onboard.devices import Described
from onboard.drivers import Devices, open_devices
from onboard.robot import Robot
from onboard.settings import SETTINGS
from onboard.supervision import together
from protocols.base import AUDIO_RATE_HZ, Message
from protocols.errors import ToddleError
from protocols.robot import Audio, Frame, Status, Touch
from toddle.doctor.finding import Finding

_SECTIONS = ("camera", "microphone", "speaker", "body")
_LEAST_S = SETTINGS.silent_start_s + 1
_MOST_S = SETTINGS.opening_s + 3
_LOOK_S = 0.1
_BEEP = (4000 * np.hanning(4800) * np.sin(2 * np.pi * 660 * np.arange(4800) / AUDIO_RATE_HZ)).astype("<i2")
_CLIPPING = 32_000
_SLOW_SHARE = 0.6


async def try_devices(config: RobotConfig) -> list[Finding]:
    """All at once, as the daemon runs them: cameras that work alone can starve each other."""
    trials = [_Trial(section, config) for section in _SECTIONS if getattr(config, section)]
    await together(trial.run() for trial in trials)
    return [finding for trial in trials for finding in trial.findings]


class _Trial:
    """Of one section of the file, so that a mistake in it does not hide the state of the others."""

    def __init__(self, section: str, config: RobotConfig) -> None:
        self.findings: list[Finding] = []
        self._section = section
        self._config = msgspec.structs.replace(
            config, **{name: None for name in _SECTIONS if name != section}
        )
        self._faults: dict[str, str] = {}
        self._frames_s: list[float] = []
        self._peak: int | None = None
        self._touch: dict[str, float] | None = None

    async def run(self) -> None:
        try:
            devices = open_devices(self._config)
        except ToddleError as error:
            self.findings = [Finding("FAIL", self._section, str(error))]
            return
        if not devices.live:
            self.findings = [Finding("ok", self._section, "it is a file or a simulation, and is in order")]
            return
        clock = MonotonicClock()
        robot = Robot(0, clock, self._note, speaker=None, body=None, echo_s=0, hold_s=math.inf)
        if devices.speaker:
            devices.speaker.say(_BEEP.tobytes())
        running = asyncio.ensure_future(together(device.run(robot, clock) for device in devices.live))
        while not running.done() and clock.now_s() < _MOST_S:
            if clock.now_s() > _LEAST_S and all(self._outcomes(devices).values()):
                break
            await asyncio.sleep(_LOOK_S)
        self.findings = list(self._judge(devices))
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running

    def _note(self, message: Message) -> bool:
        match message:
            case Status():
                self._faults = message.faults
            case Frame():
                self._frames_s.append(message.t_s)
            case Audio():
                self._peak = max(
                    self._peak or 0, int(np.abs(np.frombuffer(message.pcm, "<i2").astype(int)).max())
                )
            case Touch():
                self._touch = message.values
        return True

    def _outcomes(self, devices: Devices) -> dict[str, str]:
        """For each device, its fault, or what it gives. Empty until either is known."""
        return {
            device.name: device.description for device in devices.live if isinstance(device, Described)
        } | self._faults

    def _judge(self, devices: Devices) -> Iterator[Finding]:
        for name, outcome in self._outcomes(devices).items():
            if name in self._faults or not outcome:
                yield Finding(
                    "FAIL", name, outcome or f"nothing came from it in {_MOST_S:.0f} s. Plug it in again"
                )
            else:
                yield Finding("ok", name, outcome + self._detail())
        if self._peak and self._peak > _CLIPPING:
            yield Finding("note", "microphone", "it clips, which spoils words. Lower its level")
        camera, frames_s = self._config.camera, self._frames_s
        if isinstance(camera, LiveCameraConfig) and len(frames_s) > 1:
            rate_hz = (len(frames_s) - 1) / (frames_s[-1] - frames_s[0])
            if rate_hz < _SLOW_SHARE * camera.rate_hz:
                fix = "Add light, lower `width_px` and `height_px`, or give each camera a USB bus of its own"
                yield Finding("note", "camera", f"{rate_hz:.1f} of {camera.rate_hz:g} frames a second. {fix}")

    def _detail(self) -> str:
        if self._peak is not None:
            return f", peaking at {20 * math.log10(max(self._peak, 1) / 2**15):.0f} dBFS"
        if self._touch is not None:
            return ", which feels " + (
                ", ".join(f"{name} {value:g}" for name, value in self._touch.items()) or "nothing"
            )
        return ". You should have heard a beep" if self._section == "speaker" else ""
