"""ZeroMQ sockets, set up for a lossy link and read from the event loop."""

import asyncio
import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable
from typing import cast

import zmq

from bus.settings import SETTINGS

# As plain ints, since combining pyzmq's flags costs more than a send.
NOW = int(zmq.DONTWAIT)
NOW_MORE = int(zmq.DONTWAIT | zmq.SNDMORE)
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)

log = logging.getLogger("toddle.bus")


def new_boot_id() -> int:
    return secrets.randbits(52)  # exact in a JavaScript number


def milliseconds(seconds: float) -> int:
    return round(1000 * seconds)


def open_socket(kind: int, endpoint: str) -> zmq.Socket[bytes]:
    """A socket with the options that both ends share, in a context of its own so that closing it flushes it.

    ZMTP heartbeats stay off: with them libzmq 4.3.5 aborts the process, binding or connecting, when a peer
    leaves while the receive queue is full. The hub's roster and TCP's own timeouts find dead links instead.
    """
    socket: zmq.Socket[bytes] = zmq.Context().socket(kind)
    socket.ipv6 = "[" in endpoint
    socket.sndhwm = socket.rcvhwm = SETTINGS.queue_messages
    socket.linger = milliseconds(SETTINGS.linger_s)
    socket.tcp_maxrt = milliseconds(SETTINGS.silence_s)
    socket.tcp_keepalive = socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 1
    socket.tcp_keepalive_cnt = 2
    return socket


def bare_send(socket: zmq.Socket[bytes]) -> Callable[[bytes | zmq.Frame, int], object]:
    """The socket's compiled `send`, without the Python wrapper that only adds options."""
    return cast("Callable[..., object]", super(zmq.Socket, socket).send)


class Reader:
    """Drains a socket in bounded batches. `read_one` raises `zmq.Again` when nothing is left."""

    def __init__(self, socket: zmq.Socket[bytes], read_one: Callable[[], None]) -> None:
        self._socket = socket
        self._read_one = read_one
        self._option = cast(Callable[[int], int], socket.get)
        self._loop = asyncio.get_running_loop()
        self._closed = False
        self._will_look = False
        self._loop.add_reader(socket.fileno(), self._drain)
        self.look_soon()

    def look_soon(self) -> None:
        """Call after a send. The socket's descriptor signals only changes, and a send may swallow one."""
        if not self._will_look:
            self._will_look = True
            self._loop.call_soon(self._look)

    def close(self) -> None:
        """Stop reading. The socket stays open."""
        self._closed = True
        self._loop.remove_reader(self._socket.fileno())

    def _look(self) -> None:
        self._will_look = False
        if not self._closed and self._option(_EVENTS) & _READABLE:
            self._drain()

    def _drain(self) -> None:
        self._will_look = more = True
        try:
            self._read_one()
            # Most messages come alone, and asking costs less than a failed read. A burst needs no asking.
            more = not self._closed and self._option(_EVENTS) & _READABLE != 0
            if more:
                for _ in range(SETTINGS.batch_messages - 1):
                    self._read_one()
                    if self._closed:
                        break
        except zmq.Again:
            more = False
        finally:
            self._will_look = False
            if more:
                self.look_soon()


class Tally(Counter[str]):
    """Counts of what was "dropped" or "refused"."""

    _quiet_until_s = 0.0

    def refuse(self, why: str) -> None:
        self["refused"] += 1
        if (now_s := time.monotonic()) >= self._quiet_until_s:
            self._quiet_until_s = now_s + SETTINGS.complain_s
            log.warning("%s (%d refused so far)", why, self["refused"])
