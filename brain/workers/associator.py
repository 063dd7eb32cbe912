"""The associator worker: the only one that sends the brain's actions."""

from typing import ClassVar

from brain.folder import BrainFolder
from brain.sail.reflexes import NamingReflex
from brain.workers.follower import Follower
from protocols.base import Message
from protocols.mind import Listening, Revision, Thought
from protocols.runner import Tick


class AssociatorWorker:
    takes: ClassVar[tuple[type[Message], ...]] = (Thought, Listening, Revision, Tick)

    def __init__(self, folder: BrainFolder, *, learning: bool) -> None:
        self._store = folder.store("associator", writable=learning)
        self._naming = NamingReflex(self._store)
        self._follower = Follower("associator", self._store, self._naming.apply)
        self._boot: int | None = None

    def handle(self, message: Message) -> list[Message]:
        if isinstance(message, Revision | Tick):
            return self._follower.handle(message)
        if isinstance(message, Thought | Listening) and message.boot != self._boot:
            self._boot = message.boot
            self._naming.reset()
        if isinstance(message, Listening):
            self._naming.listen(message)
        elif isinstance(message, Thought) and (action := self._naming.bid(message)):
            return [action]
        return []

    def close(self) -> None:
        self._store.close()
