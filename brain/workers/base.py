"""What a runner needs to know of a worker."""

from typing import ClassVar, Protocol, runtime_checkable

from brain.store import Store
from protocols.base import Message


class Worker(Protocol):
    """A message in, messages out. A worker has no socket, thread or clock."""

    takes: ClassVar[tuple[type[Message], ...]]

    def handle(self, message: Message) -> list[Message]: ...

    def close(self) -> None:
        """Save what is unsaved and let go of the store."""


@runtime_checkable
class Urgent(Protocol):
    """A worker between a command and its action. A live runner has its store commit in the background."""

    store: Store
