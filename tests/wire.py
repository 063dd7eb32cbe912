"""For tests on real sockets."""

import asyncio
import functools
import time

import msgpack
import zmq

from bus import loop


def on_loop(test):
    """Runs a coroutine test on the product's event loop."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        loop.run(test(*args, **kwargs))

    return run


async def until(condition, timeout_s=20):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "timed out"
        await asyncio.sleep(0.002)


class Heard(list):
    """An `on_message` that keeps the messages."""

    def __call__(self, envelope):
        self.append(envelope.body)

    def of(self, kind):
        return [message for message in self if isinstance(message, kind)]


class RawClient:
    """A client written from docs/protocol.md, with nothing of Toddle's."""

    def __init__(self, address, role, hears=(), robot="toddle", version=1, **options):
        self.robot = robot
        self.hello = {"version": version, "role": role, "robot": robot, "name": "raw", "hears": list(hears)}
        self.socket = zmq.Context().socket(zmq.DEALER)
        for name, value in {"probe_router": 1, "immediate": 1, "linger": 0, **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(f"tcp://{address}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.context.destroy()

    def send(self, topic, body, sequence=0, robot=None):
        robot = robot or self.robot
        self.socket.send(f"{robot}/{topic}:".encode() + msgpack.packb([1, robot, 42, sequence, body]))

    async def receive(self, *wanted):
        """The contents of the next frame with one of these prefixes."""
        while True:
            await until(lambda: self.socket.poll(0))
            prefix, _, packed = self.socket.recv().partition(b":")
            if prefix == b"who":
                self.socket.send(b"hello:" + msgpack.packb(self.hello))
            if prefix.decode() in wanted:
                return msgpack.unpackb(packed, strict_map_key=False) if packed else None
