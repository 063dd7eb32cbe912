"""One TCP connection to the hub, which introduces itself again whenever it is remade."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

import msgspec

from bus.dialler import Dialler
from bus.settings import SETTINGS
from bus.sockets import Tally, log
from protocols.control import HELLO, NEXT, REFUSED, ROSTER, WHO, Hello, Refused, Roster, pack

_CONTROL = (WHO, ROSTER, REFUSED, NEXT)


class Link:
    """Carries frames. `on_change` is called whenever the hub says who is there, or refuses to connect."""

    def __init__(
        self,
        address: str,
        hello: Hello,
        on_frame: Callable[[bytes], None],
        on_change: Callable[[], None],
        counts: Tally,
    ) -> None:
        self._address = address
        self.members: list[str] = []
        self.refusal = ""
        self._hello = hello
        self._on_frame = on_frame
        self._on_change = on_change
        self._counts = counts
        self._joined = False
        self._roster_s = 0.0
        self._waiting: deque[bytes] = deque()
        self._dialler = Dialler(address, hello, self._receive, self._be_refused)

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self._roster_s

    @property
    def is_up(self) -> bool:
        return self._joined and self.quiet_s < SETTINGS.silence_s

    def send(self, frame: bytes) -> bool:
        """Send now, or not at all."""
        return self._joined and self._dialler.write(frame)

    def send_when_able(self, frame: bytes) -> None:
        if self._waiting or not self.send(frame):
            self._waiting.append(frame)
            if len(self._waiting) > SETTINGS.queue_messages:
                self._waiting.popleft()
                self._counts["dropped"] += 1

    def close(self) -> None:
        self._joined = False
        self._dialler.close()

    def _receive(self, frame: bytes) -> None:
        if frame.startswith(_CONTROL):
            self._control(frame)
        else:
            self._on_frame(frame)

    def _control(self, frame: bytes) -> None:
        if frame == WHO:
            self._joined = False
            self._dialler.write(pack(HELLO, self._hello))
        elif frame.startswith(ROSTER):
            self.members = msgspec.msgpack.decode(frame[len(ROSTER) :], type=Roster).members
            self._joined, self._roster_s, self.refusal = True, time.monotonic(), ""
            self._flush()
            self._on_change()
        elif frame.startswith(REFUSED):
            why = msgspec.msgpack.decode(frame[len(REFUSED) :], type=Refused).why
            if self._joined:
                self._counts.refuse(f"the hub refused a message from {self._hello.name}: {why}")
            else:
                self._dialler.hang_up()
                self._be_refused(why)

    def _be_refused(self, why: str) -> None:
        refusal = f"the hub at {self._address} refused the connection: {why}"
        if self.members and not self.refusal:  # Before the first roster, whoever waits for it is told.
            log.warning("%s", refusal)
        self._joined, self.refusal = False, refusal
        self._on_change()

    def _flush(self) -> None:
        while self._waiting and self.send(self._waiting[0]):
            self._waiting.popleft()


class VideoLink(Link):
    """At most one frame is under way in each direction, so video never builds a queue."""

    _in_flight = False
    _newest = b""
    _sent_s = 0.0
    _rest: asyncio.TimerHandle | None = None

    def offer(self, frame: bytes) -> bool:
        """Send as soon as the last frame is through, unless a newer one comes first."""
        if self._in_flight:
            self._counts["dropped"] += bool(self._newest)
            self._newest = frame
            return True
        self._in_flight, self._sent_s = self.send(frame), time.monotonic()
        return self._in_flight

    def _receive(self, frame: bytes) -> None:
        super()._receive(frame)
        if not frame.startswith(_CONTROL):
            self.send(NEXT)

    def _control(self, frame: bytes) -> None:
        if frame == WHO:
            self._newest = b""
            self._send_newest()
        elif frame == NEXT and (took_s := time.monotonic() - self._sent_s) > SETTINGS.slow_frame_s:
            rest_s = SETTINGS.rest_share * min(took_s, SETTINGS.silence_s)
            self._rest = asyncio.get_running_loop().call_later(rest_s, self._send_newest)
        elif frame == NEXT:
            self._send_newest()
        super()._control(frame)

    def _send_newest(self) -> None:
        if self._rest:
            self._rest.cancel()
        newest, self._newest, self._in_flight = self._newest, b"", False
        if newest:
            self.offer(newest)
