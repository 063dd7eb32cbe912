"""What a runner needs to know of a worker."""

from typing import ClassVar, Protocol

from protocols.base import Message


class Worker(Protocol):
    """A message in, messages out. A worker has no socket, thread or clock."""

    takes: ClassVar[tuple[type[Message], ...]]

    def handle(self, message: Message) -> list[Message]: ...

    def close(self) -> None:
        """Save what is unsaved and let go of the store."""
