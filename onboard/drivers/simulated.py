"""A speaker and a body that only remember what they were told."""

import logging
from collections import deque
from collections.abc import Mapping

log = logging.getLogger("toddle.onboard")

_REMEMBERED = 100


class SimulatedSpeaker:
    sounding = False

    def __init__(self) -> None:
        self.said: deque[bytes] = deque(maxlen=_REMEMBERED)

    def say(self, pcm: bytes) -> None:
        self.said.append(pcm)

    def hush(self) -> None:
        """Nothing sounds, so there is nothing to cut short."""


class SimulatedBody:
    def __init__(self, actions: Mapping[str, list[str]]) -> None:
        self.actions = actions
        self.doing: dict[str, str] = {}

    def perform(self, effector: str, name: str) -> None:
        self.doing[effector] = name
        log.info("%s: %s", effector, name)

    def stop(self) -> None:
        self.doing.clear()
