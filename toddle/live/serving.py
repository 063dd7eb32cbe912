"""Keeps one worker on the bus, and loads it afresh when its brain is restored."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from contextlib import closing
from functools import cache
from pathlib import Path

from brain.folder import RECORD, BrainFolder
from brain.locks import RESTORING, BeingRestored
from brain.workers.base import Worker
from brain.workers.registry import start_worker
from bus import loop
from toddle.live.runner import Runner

_POLL_S = 0.2
_LOADING_THRESHOLD = 100_000  # new objects between collections
# Sight is most of the work, and may skip a frame. A word or an action must not queue behind it for a core.
_SIGHT_NICENESS = 5

log = logging.getLogger("toddle.worker")


def serve(name: str, folder: str, address: str, robot: str, *, learning: bool) -> None:
    """Until interrupted."""
    path = Path(folder)
    while True:
        try:
            _serve_until_replaced(name, path, address, robot, learning)
            log.info("the brain has been changed on the disk: loading it again")
        except BeingRestored as reason:
            log.info("waiting: %s", reason)
            while (path / RESTORING).exists():
                time.sleep(_POLL_S)


def _serve_until_replaced(name: str, path: Path, address: str, robot: str, learning: bool) -> None:
    async def run() -> None:
        running = asyncio.create_task(Runner(worker, name, address, robot).run())
        try:
            while _edition(path) == edition and not (path / RESTORING).exists():
                if (await asyncio.wait([running], timeout=_POLL_S))[0]:
                    return running.result()
        finally:
            running.cancel()
            await asyncio.wait([running])

    edition = _edition(path)
    with closing(_load(name, path, learning)) as worker:
        if name == "sight":  # Only now, or it would be the last to be ready.
            _step_back()
        try:
            loop.run(run())
        except KeyboardInterrupt:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that a second cannot cut the save short
            raise


def _load(name: str, path: Path, learning: bool) -> Worker:
    """What Numba loads stays. Walking it would slow the start, and later hold an action up for 30 ms."""
    usual = gc.get_threshold()
    gc.set_threshold(_LOADING_THRESHOLD)
    try:
        gc.unfreeze()  # whatever a worker that was replaced has left
        return start_worker(name, BrainFolder.open(path), learning=learning)
    finally:
        gc.freeze()
        gc.set_threshold(*usual)


@cache
def _step_back() -> None:
    """Once, however often the brain is loaded."""
    if sys.platform != "win32":
        os.nice(_SIGHT_NICENESS)


def _edition(path: Path) -> tuple[int, int]:
    """A frozen worker holds no lock for a restore to wait on, so it looks for the new birth record."""
    try:
        status = (path / RECORD).stat()
    except OSError:
        return 0, 0
    return status.st_ino, status.st_mtime_ns
