"""Starts the hub and the workers, a process each, and leaves none behind."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from protocols.errors import ToddleError
from toddle.live.child import HUB, Job

Result = TypeVar("Result")

_POLL_S = 0.1
_TIME_TO_SAVE_S = 10.0


class Crew:
    """`folder` is the brain's. A hub alone needs none."""

    def __init__(self, address: str, robot: str, folder: Path | None, *, learning: bool = True) -> None:
        self.address = address
        self.robot = robot
        self._folder = folder
        self._learning = learning
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Ask each to save and go, and kill any that will not."""
        for process in self._processes.values():
            for pipe in filter(None, (process.stdin, process.stdout)):
                pipe.close()
        deadline_s = time.monotonic() + _TIME_TO_SAVE_S
        for process in self._processes.values():
            try:
                process.wait(max(0.0, deadline_s - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    async def start(self, names: Sequence[str]) -> None:
        """If the hub is among them, `address` is then where it listens. Workers are not yet ready."""
        if HUB in names:
            announcement = self._launch(HUB, stdout=subprocess.PIPE).stdout
            assert announcement is not None
            address = (await asyncio.to_thread(announcement.readline)).decode().strip()
            if not address:
                raise ToddleError("the hub could not start")
            self.address = address
        for name in names:
            if name != HUB:
                self._launch(name)

    async def watch_over(self, work: Awaitable[Result]) -> Result:
        """Await `work`, but raise as soon as one of the processes ends."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=_POLL_S))[0]:
                for name, process in self._processes.items():
                    if (code := process.poll()) is not None:
                        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
                        raise ToddleError(f"the {name} process {how}")
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])

    def _launch(self, name: str, stdout: int | None = None) -> subprocess.Popen[bytes]:
        job = Job(
            name=name,
            address=self.address,
            robot=self.robot,
            folder=str(self._folder or ""),
            learning=self._learning,
        )
        # -P keeps the current folder off the import path. In a session of its own, a child misses the
        # terminal's Ctrl-C, and goes when it is told to.
        self._processes[name] = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "toddle.live.child", msgspec.json.encode(job).decode()],
            stdin=subprocess.PIPE,
            stdout=stdout,
            start_new_session=True,
        )
        return process
