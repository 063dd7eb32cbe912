"""Commands are resent until acknowledged, and taken at most once and in order."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from bus.loop import Every
from bus.settings import SETTINGS
from protocols.codec import Envelope
from protocols.robot import Ack, Command, Outcome


@dataclass(slots=True)
class _Pending:
    frame: bytes
    answer: asyncio.Future[Outcome | None]
    give_up_s: float


class Outbox:
    """The sender's side."""

    def __init__(self, send: Callable[[bytes], object]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._pending: dict[int, _Pending] = {}
        self._timer: Every | None = None

    def post(self, sequence: int, frame: bytes) -> asyncio.Future[Outcome | None]:
        answer: asyncio.Future[Outcome | None] = self._loop.create_future()
        self._pending[sequence] = _Pending(frame, answer, self._loop.time() + SETTINGS.patience_s)
        self._timer = self._timer or Every(SETTINGS.resend_s, self._resend)
        self._send(frame)
        return answer

    def settle(self, sequence: int, outcome: Outcome | None) -> None:
        pending = self._pending.pop(sequence, None)
        if pending and not pending.answer.done():
            pending.answer.set_result(outcome)
        if self._timer and not self._pending:
            self._timer.cancel()
            self._timer = None

    def close(self) -> None:
        for sequence in list(self._pending):
            self.settle(sequence, None)

    def _resend(self) -> None:
        for sequence, pending in list(self._pending.items()):
            if pending.answer.cancelled() or self._loop.time() > pending.give_up_s:
                self.settle(sequence, None)
            else:
                self._send(pending.frame)


class Inbox:
    """The receiver's side: it drops what is not newer than the last that it took from that lane."""

    def __init__(self) -> None:
        self._last: dict[object, Ack] = {}

    def take(self, envelope: Envelope[Command], obey: Callable[[Command], Outcome]) -> Ack:
        lane = (envelope.sender, envelope.body.lane)
        last = self._last.get(lane)
        if last and envelope.sequence == last.sequence:
            return last
        if last and envelope.sequence < last.sequence:
            return Ack(sender=envelope.sender, sequence=envelope.sequence, outcome="superseded")
        ack = Ack(sender=envelope.sender, sequence=envelope.sequence, outcome=obey(envelope.body))
        self._last.pop(lane, None)  # so that the lane used longest ago comes first
        self._last[lane] = ack
        if len(self._last) > SETTINGS.remembered_lanes:
            del self._last[next(iter(self._last))]
        return ack
