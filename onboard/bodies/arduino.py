"""The ros_arduino_bridge sketch, which gives any Arduino robot wheels, servos and switches."""

import time
from collections.abc import Collection, Mapping
from typing import Annotated, Literal

from msgspec import Meta

from onboard.bodies.driver import BodyDriver, Reading
from onboard.section import Section
from protocols.base import Name

_PID_RATE_HZ = 30  # The sketch takes speeds as encoder ticks for each turn of its control loop.
_ANALOG_MAX = 1023

Pin = Annotated[int, Meta(ge=0, le=255)]


class Servo(Section, frozen=True, kw_only=True):
    number: Pin
    """Its place in the sketch's list with USE_SERVOS, or its pin with USE_SERVOS2."""
    middle_deg: Annotated[float, Meta(ge=0, le=180)] = 90.0
    reverse: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.reverse else 1


class BridgeOptions(Section, frozen=True, kw_only=True):
    ticks_per_m: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    """Of a wheel's encoder. None for a robot without wheels."""
    servos: dict[Name, Servo] = {}
    switches: dict[Name, Pin] = {}
    pressed_reads: Literal[0, 1] = 0
    """With 0, a switch joins its pin to ground, and the pin's pull-up is turned on."""
    analog: dict[Name, Pin] = {}


class RosArduinoBridge(BodyDriver):
    baud = 57_600
    Options = BridgeOptions
    boot_s = 2.0  # Opening the port resets the board, and its bootloader listens for a second or so.
    options: BridgeOptions
    _counted: tuple[float, int, int] | None = None

    @property
    def joints(self) -> Collection[str]:
        return self.options.servos

    @property
    def has_wheels(self) -> bool:
        return self.options.ticks_per_m is not None

    def start(self) -> None:
        self._counted = None
        self.port.write(b"\rm 0 0\r")  # The first return ends any half of a command.
        self.port.read(256)  # until the timeout, so that neither answer is taken for a later one
        int(self._ask("b"))
        for pin in self.options.switches.values():
            self._tell(f"c {pin} 0")
            self._tell(f"w {pin} {1 - self.options.pressed_reads}")
        for servo in self.options.servos.values():
            self._ask(f"y {servo.number}")  # Only USE_SERVOS2 needs it, or knows it.

    def drive(self, left_m_s: float, right_m_s: float) -> None:
        if ticks_per_m := self.options.ticks_per_m:
            left, right = (round(speed * ticks_per_m / _PID_RATE_HZ) for speed in (left_m_s, right_m_s))
            self._tell(f"m {left} {right}")

    def aim(self, joints_deg: Mapping[str, float]) -> None:
        for name, angle_deg in joints_deg.items():
            servo = self.options.servos[name]
            self._tell(
                f"s {servo.number} {max(0, min(round(servo.middle_deg + servo.sign * angle_deg), 180))}"
            )

    def sense(self) -> Reading:
        options = self.options
        touch = {
            name: float(self._read(f"d {pin}", 1) == options.pressed_reads)
            for name, pin in options.switches.items()
        }
        touch |= {
            name: self._read(f"a {pin}", _ANALOG_MAX) / _ANALOG_MAX for name, pin in options.analog.items()
        }
        joints_deg = {
            name: servo.sign * (self._read(f"t {servo.number}", 180) - servo.middle_deg)
            for name, servo in options.servos.items()
        }
        return Reading(touch, joints_deg, self._wheels_m_s())

    def _wheels_m_s(self) -> tuple[float, float] | None:
        if not self.options.ticks_per_m:
            return None
        left, right = map(int, self._ask("e").split())
        before, self._counted = self._counted, (time.perf_counter(), left, right)
        if before is None:
            return 0.0, 0.0
        ticks_at_1_m_s = self.options.ticks_per_m * (self._counted[0] - before[0])
        return (left - before[1]) / ticks_at_1_m_s, (right - before[2]) / ticks_at_1_m_s

    def _read(self, command: str, most: int) -> int:
        if not 0 <= (value := int(self._ask(command))) <= most:
            raise ValueError(f"{command!r} was answered with {value}")
        return value

    def _tell(self, command: str) -> None:
        if (answer := self._ask(command)) != "OK":
            raise ValueError(f"{command!r} was answered with {answer!r}")

    def _ask(self, command: str) -> str:
        self.port.read(self.port.in_waiting)  # An answer that came late must not pass for this one.
        self.port.write(command.encode() + b"\r")
        answer = self.port.readline()
        if not answer.endswith(b"\n"):
            raise ValueError(f"{command!r} was not answered")
        return answer.decode().strip()
