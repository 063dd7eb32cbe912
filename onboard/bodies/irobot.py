"""iRobot's Open Interface: the Create, the Create 2, and Roombas of the 500 and 600 series."""

import struct
import time

from onboard.bodies.driver import BodyDriver, Reading

_START, _SAFE, _DRIVE_DIRECT, _STREAM, _PAUSE_STREAM = 128, 131, 145, 148, 150
_HEADER = 19
_MAX_SPEED_MM_S = 500
_UPDATE_S = 0.02  # The firmware acts every 15 ms, and a change of mode needs one such step.

_BUMPS, _MODE, _RIGHT_SPEED, _LEFT_SPEED = 7, 35, 41, 42
_BUMP_BITS = {"bump.right": 1, "bump.left": 2, "drop.right": 4, "drop.left": 8}
_CLIFFS = {"cliff.left": 9, "cliff.front_left": 10, "cliff.front_right": 11, "cliff.right": 12}
_PACKETS = dict.fromkeys((_BUMPS, *_CLIFFS.values(), _MODE), "B") | {_RIGHT_SPEED: "h", _LEFT_SPEED: "h"}
_FRAME = struct.Struct(">xx" + "".join("x" + code for code in _PACKETS.values()) + "x")
_FRAME_START = bytes([_HEADER, _FRAME.size - 3, _BUMPS])
_SAFE_MODE = 2


class OpenInterface(BodyDriver):
    """Drives in Safe mode, in which the firmware itself stops at a cliff or when it is picked up.

    It ends in Passive mode, since Safe mode neither charges the battery nor ever sleeps.
    """

    baud = 115_200
    _unread = b""
    _in_safe_mode = False

    def start(self) -> None:
        self._unread = b""
        self.drive(0, 0)
        self._enter(_START)
        self._enter(_SAFE)
        self.port.write(bytes([_STREAM, len(_PACKETS), *_PACKETS]))

    def drive(self, left_m_s: float, right_m_s: float) -> None:
        if (left_m_s or right_m_s) and not self._in_safe_mode:
            self._enter(_SAFE)  # A cliff, or being picked up, ends it.
        speeds = (max(-_MAX_SPEED_MM_S, min(round(1000 * v), _MAX_SPEED_MM_S)) for v in (right_m_s, left_m_s))
        self.port.write(struct.pack(">Bhh", _DRIVE_DIRECT, *speeds))

    def sense(self) -> Reading:
        packets = dict(zip(_PACKETS, _FRAME.unpack(self._newest_frame()), strict=True))
        self._in_safe_mode = packets[_MODE] == _SAFE_MODE
        touch = {name: float(bool(packets[_BUMPS] & bit)) for name, bit in _BUMP_BITS.items()}
        touch |= {name: float(bool(packets[packet])) for name, packet in _CLIFFS.items()}
        return Reading(touch, wheels_m_s=(packets[_LEFT_SPEED] / 1000, packets[_RIGHT_SPEED] / 1000))

    def finish(self) -> None:
        self.port.write(bytes([_PAUSE_STREAM, 0, _START]))

    def _enter(self, mode: int) -> None:
        self.port.write(bytes([mode]))
        time.sleep(_UPDATE_S)

    def _newest_frame(self) -> bytes:
        data = self._unread + self.port.read(max(self.port.in_waiting, 2 * _FRAME.size - 1))
        self._unread = data[1 - _FRAME.size :]
        for start in range(len(data) - _FRAME.size, -1, -1):
            frame = data[start : start + _FRAME.size]
            if frame.startswith(_FRAME_START) and sum(frame) % 256 == 0:
                return frame
        raise ValueError("no whole sensor frame")
