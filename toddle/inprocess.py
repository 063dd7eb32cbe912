"""Drives all of a brain's workers in one process, as fast as the CPU goes."""

import secrets
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from brain.workers.base import Worker
from protocols.base import Message
from protocols.mind import Lesson
from protocols.runner import TICK_S, SenseLost, Tick
from toddle.script import Showing, play

if TYPE_CHECKING:
    from brain.folder import BrainFolder


class Runner:
    """The same messages in the same order always give the same brain."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._takers: dict[type[Message], list[Worker]] = defaultdict(list)
        for worker in workers:
            for kind in worker.takes:
                self._takers[kind].append(worker)
        self._ticks = 0
        self.played_s = 0.0
        """How long a robot would have taken over all that has been played. It is the runner's clock."""

    def send(self, message: Message) -> list[Message]:
        """Deliver a message and all that follows from it. Returns what the workers emitted, in order."""
        emitted = []
        waiting: deque[tuple[Message, Worker | None]] = deque([(message, None)])
        while waiting:
            message, sender = waiting.popleft()
            for worker in self._takers[type(message)]:
                if worker is not sender:
                    for reply in worker.handle(message):
                        emitted.append(reply)
                        waiting.append((reply, worker))
        return emitted

    def play(self, showings: Iterable[Showing]) -> Iterator[Message]:
        """Play showings as a robot that has just booted, so that no filter remembers earlier input.

        Yields what would cross the bus: each capture, then what the workers make of it. Stamps count from 0.
        """
        boot = secrets.randbits(63)
        for message in self._play(showings, boot):
            if (
                not isinstance(message, Lesson) or message.boot == boot
            ):  # Else an earlier run left it unreported.
                yield message

    def _play(self, showings: Iterable[Showing], boot: int) -> Iterator[Message]:
        booted_s, start_s = self.played_s, 0.0
        for showing in showings:
            if not len(showing.sound):
                yield from self.send(SenseLost(sense="hearing"))
            if not showing.visible:
                yield from self.send(SenseLost(sense="sight"))
            for captured in play([showing], boot, start_s):
                yield from self._tick_until(booted_s + captured.t_s)
                yield captured
                yield from self.send(captured)
            start_s += showing.duration_s
            self.played_s = booted_s + start_s
        yield from self.send(SenseLost(sense="hearing"))
        yield from self.send(SenseLost(sense="sight"))
        yield from self._tick_until(self._ticks * TICK_S)

    def _tick_until(self, now_s: float) -> Iterator[Message]:
        while (due_s := self._ticks * TICK_S) <= now_s:
            self._ticks += 1
            yield from self.send(Tick(now_s=due_s))


@contextmanager
def running(folder: "BrainFolder", *, learning: bool) -> Iterator[Runner]:
    """Start every worker of a brain, and close each at the end, whatever happens."""
    from brain.workers.registry import WORKER_NAMES, start_worker

    with ExitStack() as stack:
        workers = []
        for name in WORKER_NAMES:
            workers.append(start_worker(name, folder, learning=learning))
            stack.callback(workers[-1].close)
        yield Runner(workers)
