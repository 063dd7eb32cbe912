"""The robot on the bus."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Self

from bus.connection import Connection
from bus.loop import Every
from onboard.clock import Clock, MonotonicClock
from onboard.config import RobotConfig
from onboard.devices import Body, Sensor, Speaker
from onboard.drivers import Devices
from onboard.robot import Robot
from onboard.settings import SETTINGS
from onboard.supervision import together
from protocols.base import Message
from protocols.robot import Command, Outcome

log = logging.getLogger("toddle.onboard")


class Daemon:
    """Obeys and reports from the moment that it is made. However it ends, the body is brought to rest.

    `hears`, `on_message` and `silence_s` are for a scripted robot, which follows what its brain makes of it,
    and whose clock stands still while it waits.
    """

    def __init__(
        self,
        config: RobotConfig,
        clock: Clock,
        *,
        speaker: Speaker | None,
        body: Body | None,
        hears: Iterable[type[Message]] = (),
        on_message: Callable[[Message], None] = lambda message: None,
        silence_s: float = SETTINGS.silence_s,
    ) -> None:
        self._clock = clock
        self._silence_s = silence_s
        self.connection = Connection(
            config.hub,
            role="robot",
            name="onboard",
            robot=config.name,
            hears=hears,
            on_message=lambda envelope: on_message(envelope.body),
            obey=self._obey,
        )
        self.robot = Robot(
            self.connection.boot,
            clock,
            self._publish,
            speaker=speaker,
            body=body,
            echo_s=config.echo_s,
            hold_s=config.hold_s,
        )
        self._members: Counter[str] = Counter()
        self._watched_s = time.monotonic()
        self._was_up = False
        self._timers = [Every(SETTINGS.status_s, self.robot.report), Every(SETTINGS.watch_s, self._watch)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for timer in self._timers:
            timer.cancel()
        try:
            self.robot.rest()
        finally:
            self.connection.close()

    def sense(self, sensors: Iterable[Sensor]) -> Awaitable[None]:
        """Run the sensors until all have ended, or one fails."""
        return together(sensor.run(self.robot, self._clock) for sensor in sensors)

    def _publish(self, message: Message) -> bool:
        """False if the link is up, but too slow: this message, or a frame that was waiting, is lost."""
        dropped = self.connection.counts["dropped"]
        self.connection.publish(message)
        return self.connection.counts["dropped"] == dropped or not self.connection.is_up

    def _obey(self, command: Command) -> Outcome:
        self._watch()
        return self.robot.obey(command)

    def _watch(self) -> None:
        now_s, before = time.monotonic(), self._members
        self._members = Counter(self.connection.members)
        self._was_up = self._was_up or self.connection.is_up
        # If this process was itself held up, what it reads next may have waited as long.
        quiet_s, self._watched_s = (
            max(self.connection.quiet_s, now_s - self._watched_s),
            now_s,
        )
        self.robot.watch(
            silent=self._was_up and quiet_s > self._silence_s, deserted=bool(before - self._members)
        )


async def serve(config: RobotConfig, devices: Devices) -> None:
    """Run a robot until cancelled, or until its devices, if they are all files, have ended."""

    async def join() -> None:
        log.info("Waiting for the hub at %s", config.hub)
        await daemon.connection.joined()
        log.info("Connected as %s", config.name)
        await (daemon.sense(devices.recordings) if devices.recordings else asyncio.Event().wait())

    with Daemon(config, MonotonicClock(), speaker=devices.speaker, body=devices.body) as daemon:
        await together([join(), daemon.sense(devices.live)])
