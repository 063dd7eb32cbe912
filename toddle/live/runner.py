"""Drives one worker from the bus."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future

from brain.workers.base import Urgent, Worker
from bus.connection import VIDEO_SUFFIX, Connection
from bus.loop import Every
from protocols.base import Message, Sense
from protocols.codec import ProtocolError
from protocols.mind import Applied, Listening, Sighting
from protocols.robot import Audio
from protocols.runner import TICK_S, SenseLost, Tick
from protocols.topics import TOPIC_OF

# A second, counted in ticks: while this process is busy it takes no ticks, and so blames no sense.
_TICKS_UNTIL_LOST = 5
_SENSE_MARKED_BY: dict[type[Message], Sense] = {Listening: "hearing", Sighting: "sight"}
# The associator takes sound only for its key, and a live robot reports each press of that by itself.
_SPARED: dict[str, set[type[Message]]] = {"associator": {Audio}}


def roster_of(workers: Iterable[str]) -> list[str]:
    """The connections that are on the hub's roster once these workers are ready."""
    names = list(workers)
    return names + [name + VIDEO_SUFFIX for name in names if name == "sight"]


class Runner:
    """Hands a worker the messages that it takes, with ticks and lost senses, and publishes its answers."""

    def __init__(self, worker: Worker, name: str, address: str, robot: str) -> None:
        self._worker = worker
        self._store = worker.store if isinstance(worker, Urgent) else None
        if self._store:
            self._store.write_behind()
        self._unvouched: deque[tuple[Future[None] | None, Applied]] = deque()
        self._takes = frozenset(worker.takes) - _SPARED.get(name, set())
        self._silent_ticks = dict.fromkeys(_SENSE_MARKED_BY.values(), 0)
        marks = _SENSE_MARKED_BY if SenseLost in self._takes else {}
        self._connection = Connection(
            address,
            role="associator" if name == "associator" else "worker",
            name=name,
            robot=robot,
            hears=[kind for kind in (*self._takes, *marks) if kind in TOPIC_OF],
            on_message=lambda envelope: self._give(envelope.body),
        )

    async def run(self) -> None:
        """Until cancelled."""
        with self._connection:
            await self._connection.joined()
            ticks = Every(TICK_S, self._tick)
            try:
                await asyncio.Event().wait()
            finally:
                ticks.cancel()

    def _give(self, message: Message) -> None:
        self._note_mark(message)
        if type(message) in self._takes:
            for answer in self._worker.handle(message):
                self._note_mark(answer)
                if isinstance(answer, Applied) and self._store:
                    self._unvouched.append((saved := self._store.saved(), answer))
                    if saved:
                        asyncio.wrap_future(saved).add_done_callback(lambda _: self._vouch())
                    else:
                        self._vouch()
                else:
                    self._publish(answer)

    def _vouch(self) -> None:
        """Acknowledge what is on the disk, in order. A commit that failed ends the process here."""
        while self._unvouched and ((saved := self._unvouched[0][0]) is None or saved.done()):
            if saved:
                saved.result()
            self._publish(self._unvouched.popleft()[1])

    def _publish(self, message: Message) -> None:
        try:
            self._connection.publish(message)
        except ProtocolError as error:
            self._connection.counts.refuse(f"could not send a message: {error}")

    def _note_mark(self, message: Message) -> None:
        if sense := _SENSE_MARKED_BY.get(type(message)):
            self._silent_ticks[sense] = 0

    def _tick(self) -> None:
        for sense in self._silent_ticks:
            self._silent_ticks[sense] += 1
            # The first tick may come just after the mark, so it does not count.
            if self._silent_ticks[sense] == _TICKS_UNTIL_LOST + 1:
                self._give(SenseLost(sense=sense))
        self._give(Tick(now_s=time.monotonic()))
