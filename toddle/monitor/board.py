"""What there is to show. Each reader asks for what has changed, so a slow one holds nothing up."""

import asyncio
from collections import deque
from collections.abc import Mapping
from itertools import takewhile
from typing import Any


class Board:
    """Holds values, of which only the latest matters, and feeds, which keep their last few items."""

    def __init__(self, feed_lengths: Mapping[str, int]) -> None:
        self.version = 0
        self._values: dict[str, tuple[int, Any]] = {}
        self._feeds: dict[str, deque[tuple[int, Any]]] = {
            name: deque(maxlen=length) for name, length in feed_lengths.items()
        }
        self._news = asyncio.Event()

    def __getitem__(self, name: str) -> Any:
        return self._values[name][1]

    def show(self, name: str, value: object) -> None:
        if name not in self._values or self[name] != value:
            self._values[name] = self._advance(), value

    def append(self, feed: str, item: object) -> None:
        self._feeds[feed].append((self._advance(), item))

    async def changes(self, since: int) -> tuple[int, dict[str, Any]]:
        """Wait for a version after `since`. Gives it, with the changed values and each feed's new items."""
        while self.version <= since:
            self._news.clear()
            await self._news.wait()
        changes = {name: value for name, (version, value) in self._values.items() if version > since}
        for name, feed in self._feeds.items():
            if items := [item for _, item in takewhile(lambda entry: entry[0] > since, reversed(feed))]:
                changes[name] = items[::-1]
        return self.version, changes

    def _advance(self) -> int:
        self.version += 1
        self._news.set()
        return self.version
