"""The program of each process that a `Crew` starts: the hub, or one worker.

It lives while its standard input is open, so it ends with its parent, even one that is killed outright.
"""

import asyncio
import logging
import os
import signal
import sys
import threading
from contextlib import suppress

import msgspec

from bus import loop
from bus.hub import HUB, Hub
from protocols.errors import ToddleError
from protocols.topics import DEFAULT_ROBOT

__all__ = ["GAVE_UP", "HUB", "Job", "start_logging"]

GAVE_UP = 3
"""The exit status after an error that the user must put right, so that starting again would not help."""


class Job(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    address: str
    robot: str
    folder: str
    learning: bool
    locked: bool


def start_logging(name: str) -> None:
    """To stderr: the time, who speaks, and a sentence."""
    logging.basicConfig(format=f"%(asctime)s {name}: %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("toddle").setLevel(logging.INFO)


async def _serve_hub(job: Job) -> None:
    with Hub(job.address, locked=job.locked) as hub:
        print(hub.address, flush=True)
        await asyncio.Event().wait()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _main() -> None:
    job = msgspec.json.decode(sys.argv[1], type=Job)
    start_logging(job.name if job.name == HUB or job.robot == DEFAULT_ROBOT else f"{job.robot} {job.name}")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            if job.name == HUB:
                loop.run(_serve_hub(job))
            else:
                from toddle.live.serving import serve

                serve(job.name, job.folder, job.address, job.robot, learning=job.learning)
    except ToddleError as error:
        logging.getLogger("toddle").error("%s", error)
        sys.exit(GAVE_UP)


if __name__ == "__main__":
    _main()
