"""The JSON lines of Waveshare's UGV driver boards: WAVE ROVER, UGV01, UGV02, UGV Rover and UGV Beast."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Literal

import msgspec

from onboard.bodies.driver import BodyDriver, Reading
from onboard.section import Section

_SPEED, _MODULE, _GRIP, _FEEDBACK, _FLOW, _GIMBAL = 1, 4, 106, 130, 131, 133
_HEARTBEAT, _FLOW_DELAY, _ECHO = 136, 142, 143
_MODULE_TYPES = {"none": 0, "arm": 1, "gimbal": 2}
_JOINTS = {"none": (), "arm": ("gripper",), "gimbal": ("pan", "tilt")}
_WATCHDOG_MS = 400  # The firmware's own is 3 s.
_GRIPPER_SHUT_RAD = math.pi
_FULL_PWM_AT_M_S = 512  # Without encoders, the firmware turns a speed into this many steps of PWM.
_MOST_LINES = 8  # of other news before the answer


class UgvOptions(Section, frozen=True, kw_only=True):
    module: Literal["none", "gimbal", "arm"] = "none"
    encoders: bool = True
    """Without them, the board reports its wheels' PWM in place of their speed."""


class _Feedback(msgspec.Struct):
    T: Literal[1001]
    L: float
    R: float
    pan: float | None = None
    tilt: float | None = None
    t: float | None = None


class WaveshareUgv(BodyDriver):
    baud = 115_200
    Options = UgvOptions
    boot_s = 2.0
    options: UgvOptions

    @property
    def joints(self) -> Collection[str]:
        return _JOINTS[self.options.module]

    def start(self) -> None:
        self.port.write(b"\n")  # ends any half of a command
        self.drive(0, 0)
        for command in (_FLOW, _FLOW_DELAY, _ECHO):
            self._send(command, cmd=0)
        self._send(_MODULE, cmd=_MODULE_TYPES[self.options.module])

    def drive(self, left_m_s: float, right_m_s: float) -> None:
        self._send(_HEARTBEAT, cmd=_WATCHDOG_MS)  # Each time, since a board that browns out forgets it.
        self._send(_SPEED, L=float(left_m_s), R=float(right_m_s))

    def aim(self, joints_deg: Mapping[str, float]) -> None:
        """The firmware's pan grows to the right. The gripper's angle is how far it is open."""
        if self.options.module == "arm":
            self._send(_GRIP, cmd=_GRIPPER_SHUT_RAD - math.radians(joints_deg["gripper"]), spd=0, acc=0)
        else:
            self._send(_GIMBAL, X=-joints_deg.get("pan", 0), Y=joints_deg.get("tilt", 0), SPD=0, ACC=0)

    def sense(self) -> Reading:
        feedback = self._feedback()
        joints_deg = {}
        if feedback.pan is not None and feedback.tilt is not None:
            joints_deg = {"pan": -feedback.pan, "tilt": feedback.tilt}
        elif feedback.t is not None:
            joints_deg = {"gripper": math.degrees(_GRIPPER_SHUT_RAD - feedback.t)}
        if joints_deg.keys() != set(self.joints):
            raise ValueError(f"the board does not report the module {self.options.module!r}")
        unit = 1 if self.options.encoders else _FULL_PWM_AT_M_S
        return Reading(joints_deg=joints_deg, wheels_m_s=(feedback.L / unit, feedback.R / unit))

    def _feedback(self) -> _Feedback:
        self.port.read(self.port.in_waiting)
        self._send(_FEEDBACK)
        for _ in range(_MOST_LINES):
            if not (line := self.port.readline()):
                break
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(line, type=_Feedback)
        raise ValueError("no feedback")

    def _send(self, command: int, **values: float) -> None:
        rounded = {name: round(value, 3) for name, value in values.items()}
        self.port.write(msgspec.json.encode({"T": command, **rounded}) + b"\n")
