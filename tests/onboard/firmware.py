"""Each body's firmware, emulated on a pseudo-terminal. Written from the sources that docs/bodies.md names."""

import json
import os
import select
import struct
import threading
import time
import tty
from contextlib import suppress


class Firmware:
    """`port` is a link that comes and goes with the plug, as a name in /dev/serial/by-id does."""

    watchdog_s = float("inf")

    def __init__(self, port):
        self.port = port
        self.changes = [(time.monotonic(), (0, 0))]
        self.garble = False
        self.deaf_until_s = 0.0
        self._driven_s = 0.0
        self._thread = None

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    @property
    def wheels_m_s(self):
        return self.changes[-1][1]

    def plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._unplugged.set()
            self._thread.join()
            self._thread = None
            self.port.unlink()
            os.close(self._master)
            os.close(self._slave)

    def drive(self, left, right):
        self._driven_s = time.monotonic()
        if (left, right) != self.wheels_m_s:
            self.changes.append((self._driven_s, (left, right)))

    def send(self, data):
        if self.garble:
            self.garble, data = False, b"\xff\x13" + data[2:-3] + b"\xfe\n"
        with suppress(BlockingIOError):
            os.write(self._master, data)

    def tick(self):
        pass

    def _run(self):
        unread = b""
        while not self._unplugged.is_set():
            if select.select([self._master], [], [], 0.015)[0]:
                unread += os.read(self._master, 4096)
            if time.monotonic() < self.deaf_until_s:
                unread = b""
                continue
            while unread and (used := self.take(unread)):
                unread = unread[used:]
            if time.monotonic() - self._driven_s > self.watchdog_s:
                self.drive(0, 0)
            self.tick()


class Roomba(Firmware):
    mode = 0
    bumps = 0
    streaming = ()
    _streamed_s = 0.0

    def take(self, data):
        size = {128: 1, 131: 1, 145: 5, 148: 2 + sum(data[1:2]), 150: 2}[data[0]]
        if len(data) < size:
            return 0
        if data[0] == 128:
            self.mode = 1  # Nothing in the specification says that this stops the wheels.
        elif self.mode and data[0] == 131:
            self.mode = 2
        elif self.mode == 2 and data[0] == 145:
            right, left = struct.unpack(">hh", data[1:5])
            self.drive(left / 1000, right / 1000)
        elif self.mode and data[0] == 148:
            self.streaming = data[2:size]
        elif data[0] == 150 and not data[1]:
            self.streaming = ()
        return size

    def bump(self, on):
        self.bumps = 2 * on

    def tick(self):
        if self.streaming and time.monotonic() - self._streamed_s >= 0.015:
            self._streamed_s = time.monotonic()
            left, right = (struct.pack(">h", round(1000 * speed)) for speed in self.wheels_m_s)
            packets = {7: bytes([self.bumps]), 35: bytes([self.mode]), 41: right, 42: left}
            packets |= dict.fromkeys(range(9, 13), b"\0")
            body = b"".join(bytes([number]) + packets[number] for number in self.streaming)
            frame = bytes([19, len(body)]) + body
            self.send(frame + bytes([-sum(frame) % 256]))


class Arduino(Firmware):
    """With USE_BASE and USE_SERVOS, and encoders of 4,000 ticks a metre."""

    watchdog_s = 2.0

    def __init__(self, port):
        super().__init__(port)
        self.servos = [90, 90, 90]
        self._grounded, self._pulled_up = set(), set()
        self._ticks, self._ticked_s = [0.0, 0.0], time.monotonic()

    @property
    def pan_left_deg(self):
        return self.servos[0] - 90

    def bump(self, on):
        self._grounded = {4} if on else set()

    def take(self, data):
        line, ended, _ = data.partition(b"\r")
        if ended:
            letter, *numbers = line.decode().split(" ")
            self.send(f"{self._answer(letter, *map(int, numbers))}\r\n".encode())
        return len(line) + 1 if ended else 0

    def _answer(self, letter, first=0, second=0):
        match letter:
            case "m":
                self.drive(first * 30 / 4000, second * 30 / 4000)
            case "s":
                self.servos[first] = second
            case "w" if second:
                self._pulled_up.add(first)
            case "c" | "w":
                pass
            case "t":
                return self.servos[first]
            case "d":
                return int(first in self._pulled_up - self._grounded)
            case _:
                answers = {"a": 1023, "b": " 57600", "e": "{:.0f} {:.0f}".format(*self._ticks)}
                return answers.get(letter, "Invalid Command")
        return "OK"

    def tick(self):
        before_s, self._ticked_s = self._ticked_s, time.monotonic()
        for side, speed in enumerate(self.wheels_m_s):
            self._ticks[side] += 4000 * speed * (self._ticked_s - before_s)


class Ugv(Firmware):
    watchdog_s = 3.0
    module = pan = tilt = 0
    hand = 3.1416

    @property
    def pan_left_deg(self):
        return -self.pan

    def take(self, data):
        line, ended, _ = data.partition(b"\n")
        if ended:
            with suppress(ValueError):
                self._obey(json.loads(line))
        return len(line) + 1 if ended else 0

    def _obey(self, command):
        match command:
            case {"T": 1, "L": left, "R": right}:
                self.drive(left, right)
            case {"T": 4, "cmd": module}:
                self.module = module
            case {"T": 106, "cmd": hand}:
                self.hand = hand
            case {"T": 133, "X": pan, "Y": tilt}:
                self.pan, self.tilt = pan, tilt
            case {"T": 136, "cmd": delay_ms}:
                self.watchdog_s = delay_ms / 1000
            case {"T": 130}:
                feedback = {"T": 1001, "L": self.wheels_m_s[0], "R": self.wheels_m_s[1], "y": "null", "v": 12}
                feedback |= [{}, {"t": self.hand}, {"pan": self.pan, "tilt": self.tilt}][self.module]
                self.send(b'{"T":1005,"id":3,"status":0}\r\n')
                self.send(json.dumps(feedback).encode() + b"\r\n")


FIRMWARE = {"irobot": Roomba, "arduino": Arduino, "waveshare": Ugv}
"""By the name of its example in deploy/."""
