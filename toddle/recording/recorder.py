"""Writes what crosses the bus to a file."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from bus.connection import Connection
from protocols.base import Message
from protocols.codec import Envelope
from toddle.recording.tape import TapeWriter, cannot_write, new_mcap

_FLUSH_S = 0.5


class Recorder:
    """It joins as a watcher, so it can change nothing."""

    def __init__(self, address: str, robot: str, kinds: Iterable[type[Message]]) -> None:
        self._address, self._robot, self._kinds = address, robot, kinds
        self.written = self.missed = 0

    async def record(self, path: Path, duration_s: float | None, on_start: Callable[[], None]) -> None:
        """For so long after the hub is found, or until cancelled."""
        epoch_ns = (
            time.time_ns() - time.monotonic_ns()
        )  # The date may jump, but the recording's time does not.

        tape: TapeWriter | None = None

        def write(envelope: Envelope[Message]) -> None:
            if tape:
                try:
                    tape.add(epoch_ns + time.monotonic_ns(), envelope)
                except OSError as error:
                    raise cannot_write(path, error) from error
                self.written += 1

        with ExitStack() as stack:
            connection = Connection(
                self._address,
                role="watcher",
                name="recorder",
                robot=self._robot,
                hears=self._kinds,
                on_message=write,
            )
            stack.enter_context(connection)
            await connection.joined()  # First, so that a refusal leaves no file.
            writer, file = stack.enter_context(new_mcap(path, use_chunking=False))
            tape = TapeWriter(writer, self._robot)
            on_start()
            try:
                async with asyncio.timeout(duration_s):
                    while True:
                        await asyncio.sleep(_FLUSH_S)
                        file.flush()
            except TimeoutError:
                pass
            finally:
                self.missed = connection.missed
