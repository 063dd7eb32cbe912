"""The daemon's side of a body on a serial port."""

import asyncio
import math
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from bus.loop import Every
from onboard.bodies.config import BodyConfig, Motion
from onboard.bodies.driver import make_driver
from onboard.bodies.motor import Order, Report
from onboard.bodies.mover import JOINT, is_blocked
from onboard.clock import Clock
from onboard.devices import Intake
from onboard.settings import SETTINGS
from onboard.supervision import Fault, in_thread, keep_trying, post
from protocols.robot import Outcome

_BEATS_PER_SILENCE = 6


class SerialBody:
    """Keeps a motor process running, passes motions to it, and delivers what it feels."""

    name = "body"
    description = ""

    def __init__(self, config: BodyConfig) -> None:
        make_driver(config)
        self.actions = config.action_names
        self._config = config
        self._motions = config.motions
        self._motor: subprocess.Popen[bytes] | None = None
        self._touch: dict[str, float] | None = None
        self._reported_s = self._felt_s = -math.inf

    def perform(self, effector: str, name: str) -> Outcome | None:
        motion = self._motions[effector, name]
        if self._touch is None:
            return "unable"
        if is_blocked(motion, self._touch):
            return "blocked"
        self._order(motion)
        return None

    def stop(self) -> None:
        self._order(Motion())

    async def run(self, intake: Intake, clock: Clock) -> None:
        await keep_trying(self.name, intake, lambda: self._run_motor(intake, clock))

    async def _run_motor(self, intake: Intake, clock: Clock) -> None:
        # In a session of its own, it is spared whatever is sent to the daemon's process group.
        self._motor = motor = subprocess.Popen(
            [sys.executable, "-P", "-m", "onboard.bodies.motor", msgspec.json.encode(self._config).decode()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        loop = asyncio.get_running_loop()
        ended = in_thread(lambda: _relay(motor, lambda report: post(loop, self._take, report, intake, clock)))
        beat = Every(SETTINGS.silence_s / _BEATS_PER_SILENCE, lambda: self._order(None))
        try:
            reported_s = math.nan
            while not (await asyncio.wait([ended], timeout=SETTINGS.stall_s))[0]:
                if self._touch is not None and reported_s == self._reported_s:
                    motor.kill()  # Its driver has hung.
                reported_s = self._reported_s
            raise Fault(f"the motor process ended with status {ended.result()}")
        finally:
            beat.cancel()
            self._motor = None
            self._lose_touch(intake, clock)
            with suppress(OSError):
                assert motor.stdin
                motor.stdin.close()
            if not (await asyncio.wait([ended], timeout=SETTINGS.stall_s))[0]:
                motor.kill()

    def _take(self, report: Report, intake: Intake, clock: Clock) -> None:
        self._reported_s = now_s = clock.now_s()
        if report.fault:
            self._lose_touch(intake, clock)
            intake.fault(self.name, report.fault)
        elif report.touch is not None and self._motor:
            before, self._touch = self._touch or {}, report.touch
            self.description = f"{self._config.kind} on {self._config.port}"
            intake.fault(self.name, "")
            if _switches(before) != _switches(report.touch) or now_s - self._felt_s >= SETTINGS.touch_s:
                self._felt_s = now_s
                intake.feel(now_s, report.touch)

    def _lose_touch(self, intake: Intake, clock: Clock) -> None:
        if self._touch is not None:
            self._touch = None
            intake.feel(clock.now_s(), {})

    def _order(self, motion: Motion | None) -> None:
        if self._motor and self._motor.stdin:
            with suppress(OSError):  # It has ended, and is about to be started again.
                self._motor.stdin.write(msgspec.json.encode(Order(time.monotonic(), motion)) + b"\n")
                self._motor.stdin.flush()


def _relay(motor: subprocess.Popen[bytes], take: Callable[[Report], None]) -> int:
    assert motor.stdout
    with motor.stdout:
        for line in motor.stdout:
            take(msgspec.json.decode(line, type=Report))
    return motor.wait()


def _switches(touch: dict[str, float]) -> set[str]:
    return {name for name, value in touch.items() if value >= 0.5 and not name.startswith(JOINT)}
