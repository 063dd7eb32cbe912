"""The robot's clock, which stamps all that it captures and decides what has expired."""

import asyncio
import time
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float:
        """Never goes back, whatever happens to the date."""

    async def reach(self, t_s: float) -> None:
        """Return once it is this time. Devices that play files pace themselves with it."""


class MonotonicClock:
    """Real time since the daemon started."""

    def __init__(self) -> None:
        self._start_s = time.monotonic()

    def now_s(self) -> float:
        return time.monotonic() - self._start_s

    async def reach(self, t_s: float) -> None:
        await asyncio.sleep(max(0.0, t_s - self.now_s()))
