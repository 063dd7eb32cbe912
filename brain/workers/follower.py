"""How a worker follows the concepts worker's revisions: in order, and each once."""

from collections.abc import Callable

from brain.store import Store
from protocols.base import Message
from protocols.mind import Applied, Revision
from protocols.runner import Tick

_REMINDER_S = 1.0


class Follower:
    def __init__(self, worker: str, store: Store, apply: Callable[[Revision], None]) -> None:
        self._worker, self._store, self._apply = worker, store, apply
        self._number = store.get("revision", 0, int) or 0
        self._reminded_s = -_REMINDER_S

    def handle(self, message: Revision | Tick) -> list[Message]:
        """Commit the next revision, and say how far this worker has got, so that any gap is resent."""
        if not self._store.writable:
            return []
        if isinstance(message, Tick):
            if abs(message.now_s - self._reminded_s) < _REMINDER_S:
                return []
            self._reminded_s = message.now_s
        elif message.number == self._number + 1:
            with self._store.transaction():
                self._apply(message)
                self._store.put("revision", 0, message.number)
            self._number = message.number
            if message.scrub:
                self._store.scrub()
        return [Applied(worker=self._worker, number=self._number)]
