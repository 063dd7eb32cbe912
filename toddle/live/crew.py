"""Starts the hub and the workers, a process each, restarts any that dies, and leaves none behind."""

import asyncio
import logging
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from bus.address import reachable
from protocols.errors import ToddleError
from protocols.topics import DEFAULT_ROBOT
from toddle.live.child import GAVE_UP, HUB, Job
from toddle.live.whereabouts import Whereabouts, announced

Result = TypeVar("Result")

_POLL_S = 0.1
_TIME_TO_SAVE_S = 10.0
# A process that crashes this often will not get better. One that is stopped from outside has not crashed.
_MOST_CRASHES, _CRASH_WINDOW_S = 5, 120.0
_FROM_OUTSIDE = (0, -9, -signal.SIGTERM)

log = logging.getLogger("toddle.crew")


class Crew:
    """`folder` is the brain's. A hub alone needs none."""

    def __init__(
        self, address: str, robot: str, folder: Path | None, *, learning: bool = True, locked: bool = False
    ) -> None:
        self.address = reachable(address)
        self._listen = address
        self._locked = locked
        self._announcement = ExitStack()
        self._crashes_s: dict[str, list[float]] = defaultdict(list)
        self.robot = robot
        self._folder = folder
        self._learning = learning
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Ask each to save and go, and kill any that will not."""
        for process in self._processes.values():
            _hang_up(process)
        deadline_s = time.monotonic() + _TIME_TO_SAVE_S
        for process in self._processes.values():
            try:
                process.wait(max(0.0, deadline_s - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._announcement.close()

    async def start(self, names: Sequence[str]) -> None:
        """If the hub is among them, `address` is then where to find it. Workers are not yet ready."""
        if HUB in names:
            announcement = self._launch(HUB).stdout
            assert announcement is not None
            address = (await asyncio.to_thread(announcement.readline)).decode().strip()
            if not address:
                raise ToddleError("the hub could not start")
            self._listen, self.address = address, reachable(address)
        if self._folder and self._learning and "concepts" in names:
            self._announcement.enter_context(announced(self._folder, Whereabouts(self.address, self.robot)))
        for name in names:
            if name != HUB:
                self._launch(name)

    async def watch_over(self, work: Awaitable[Result]) -> Result:
        """Await `work`, and meanwhile restart any process that ends. Raises if one cannot go on."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=_POLL_S))[0]:
                for name, process in self._processes.items():
                    if (code := process.poll()) is not None:
                        self._restart(name, code)
            return task.result()
        finally:
            task.cancel()
            await asyncio.wait([task])

    def _restart(self, name: str, code: int) -> None:
        who = f"the {name} process" + (
            "" if name == HUB or self.robot == DEFAULT_ROBOT else f" of {self.robot}"
        )
        if code == GAVE_UP:
            raise ToddleError(f"{who} cannot go on, for the reason above")
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        if code not in _FROM_OUTSIDE:
            now_s = time.monotonic()
            recent_s = [t_s for t_s in self._crashes_s[name] if now_s - t_s < _CRASH_WINDOW_S]
            self._crashes_s[name] = [*recent_s, now_s]
            if len(self._crashes_s[name]) >= _MOST_CRASHES:
                raise ToddleError(f"{who} {how}, and has now crashed {_MOST_CRASHES} times")
        log.warning("%s %s: starting it again", who, how)
        _hang_up(self._processes[name])
        self._launch(name)

    def _launch(self, name: str) -> subprocess.Popen[bytes]:
        job = Job(
            name=name,
            address=self._listen if name == HUB else self.address,
            robot=self.robot,
            folder=str(self._folder or ""),
            learning=self._learning,
            locked=self._locked,
        )
        # -P keeps the current folder off the import path. In a group of its own, a child misses the
        # terminal's Ctrl-C, and goes when it is told to.
        self._processes[name] = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "toddle.live.child", msgspec.json.encode(job).decode()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if name == HUB else None,
            process_group=0,
        )
        return process


def _hang_up(process: subprocess.Popen[bytes]) -> None:
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()
