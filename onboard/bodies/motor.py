"""The program of the motor process, which alone holds the body's serial port.

It is a process so that it outlives the daemon: when the daemon's orders end or merely pause, it stops the
body. Orders and reports are lines of JSON on its standard input and output.
"""

import errno
import itertools
import os
import signal
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import BinaryIO

import msgspec

from onboard.bodies.config import BodyConfig, Motion
from onboard.bodies.driver import make_driver
from onboard.bodies.mover import Mover
from onboard.settings import SETTINGS

_TRIES = 4  # of a firmware that may be booting, before the port is opened afresh
_FIXES = {
    errno.ENOENT: "there is no such port. Plug the body in; `toddle doctor` lists the ports",
    errno.EACCES: "permission denied. Run `sudo usermod -aG dialout $USER`, and log in again",
    **dict.fromkeys((errno.EAGAIN, errno.EBUSY), "another program has it open"),
}


class Order(msgspec.Struct, omit_defaults=True):
    sent_s: float
    """On `time.monotonic`, which the processes of one computer share."""
    motion: Motion | None = None
    """None only says that the daemon is alive."""


class Report(msgspec.Struct, omit_defaults=True):
    touch: dict[str, float] | None = None
    fault: str = ""


class _Motor:
    def __init__(self, config: BodyConfig, reports: BinaryIO) -> None:
        self.ended = False
        self._config = config
        self._reports = reports
        self._driver = make_driver(config)
        self._driver.port.timeout = self._driver.port.write_timeout = SETTINGS.port_timeout_s
        self._orders: deque[Order] = deque(maxlen=64)
        self._ordered_s = 0.0
        self._ordered = threading.Event()

    def listen(self, orders: BinaryIO) -> None:
        try:
            for line in orders:
                order = msgspec.json.decode(line, type=Order)
                self._ordered_s = order.sent_s
                if order.motion:
                    self._orders.append(order)
                    self._ordered.set()
        finally:
            self.ended = True

    def run(self) -> None:
        while not self.ended:
            try:
                with self._driver.port:
                    self._serve()
            except OSError as error:
                why = _FIXES.get(error.errno or 0, str(error))
            except ValueError as error:
                why = f"no good answer ({error}). Switch the body on, and check its `kind` and `baud`"
            else:
                return
            self._report(Report(fault=f"{self._config.port}: {why}"))
            self._pause(SETTINGS.silence_s)

    def _serve(self) -> None:
        try:
            if mover := self._start():
                self._move(mover)
        finally:
            with suppress(OSError, ValueError):
                self._driver.drive(0.0, 0.0)
                self._driver.finish()

    def _start(self) -> Mover | None:
        for tries in itertools.count(1):
            try:
                self._driver.start()
                return Mover(self._driver, self._config)
            except ValueError:
                if tries == _TRIES:
                    raise
            self._pause(self._driver.boot_s)
            if self.ended:
                break
        return None

    def _move(self, mover: Mover) -> None:
        self._orders.clear()
        sensed_s = time.monotonic()
        while not self.ended:
            self._ordered.clear()
            now_s = time.monotonic()
            while self._orders:
                order = self._orders.popleft()
                if order.motion and now_s - order.sent_s < SETTINGS.silence_s:
                    mover.begin(order.motion, now_s)
                else:
                    mover.halt()
            if now_s - min(self._ordered_s, sensed_s) > SETTINGS.silence_s:
                mover.halt()
            try:
                mover.step(now_s)
            except ValueError:
                if now_s - sensed_s > SETTINGS.stall_s:
                    raise
                self._report(Report())
            else:
                sensed_s = time.monotonic()
                self._report(Report(touch=mover.touch))
            self._ordered.wait(now_s + SETTINGS.motor_step_s - time.monotonic())

    def _pause(self, duration_s: float) -> None:
        until_s = time.monotonic() + duration_s
        while not self.ended and (left_s := until_s - time.monotonic()) > 0:
            time.sleep(min(left_s, SETTINGS.motor_step_s))

    def _report(self, report: Report) -> None:
        with suppress(OSError):  # The daemon has gone, which `listen` finds too.
            self._reports.write(msgspec.json.encode(report) + b"\n")


def _main() -> None:
    reports = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # so that a driver may print
    motor = _Motor(msgspec.json.decode(sys.argv[1], type=BodyConfig), reports)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(motor, "ended", True))
    threading.Thread(target=motor.listen, args=[os.fdopen(os.dup(0), "rb")], daemon=True).start()
    motor.run()


if __name__ == "__main__":
    _main()
