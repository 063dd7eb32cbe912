"""The program of each process that a `Crew` starts: the hub, or one worker.

It lives while its standard input is open, so it ends with its parent, even one that is killed outright.
"""

import asyncio
import logging
import os
import signal
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from bus import loop
from bus.hub import Hub
from protocols.errors import ToddleError

HUB = "hub"


class Job(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    address: str
    robot: str
    folder: str
    learning: bool


async def _serve_hub(address: str) -> None:
    with Hub(address) as hub:
        print(hub.address, flush=True)
        await asyncio.Event().wait()


def _serve_worker(job: Job) -> None:
    from brain.folder import BrainFolder
    from brain.workers.registry import start_worker
    from toddle.live.runner import Runner

    async def serve() -> None:
        await Runner(worker, job.name, job.address, job.robot).run()

    with closing(start_worker(job.name, BrainFolder.open(Path(job.folder)), learning=job.learning)) as worker:
        try:
            loop.run(serve())
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that a second cannot cut the save short


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _main() -> None:
    job = msgspec.json.decode(sys.argv[1], type=Job)
    logging.basicConfig(format=f"{job.name}: %(message)s")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            if job.name == HUB:
                loop.run(_serve_hub(job.address))
            else:
                _serve_worker(job)
    except ToddleError as error:
        sys.exit(f"{job.name}: {error}")


if __name__ == "__main__":
    _main()
