"""The robot on the bus."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Self

from bus.connection import Connection
from bus.loop import Every
from onboard.clock import Clock, MonotonicClock
from onboard.config import RobotConfig
from onboard.devices import Body, Sensor, Speaker
from onboard.drivers import open_body, open_sensors, open_speaker
from onboard.robot import Robot
from protocols.base import Message

_STATUS_INTERVAL_S = 0.2
_WATCH_INTERVAL_S = 0.025

log = logging.getLogger("toddle.onboard")


class Daemon:
    """Obeys and reports from the moment that it is made. However it ends, the body is brought to rest.

    `hears` and `on_message` are for a scripted robot, which follows what its brain makes of it.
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
    ) -> None:
        self._clock = clock
        self.connection = Connection(
            config.hub,
            role="robot",
            name="onboard",
            robot=config.name,
            hears=hears,
            on_message=lambda envelope: on_message(envelope.body),
            obey=lambda command: self.robot.obey(command),
        )
        self.robot: Robot = Robot(
            self.connection.boot,
            clock,
            self.connection.publish,
            speaker=speaker,
            body=body,
            echo_s=config.echo_s,
            hold_s=config.hold_s,
        )
        self._members: Counter[str] = Counter()
        self._timers = [Every(_STATUS_INTERVAL_S, self.robot.report), Every(_WATCH_INTERVAL_S, self._watch)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for timer in self._timers:
            timer.cancel()
        try:
            self.robot.rest()
        finally:
            self.connection.close()

    def _watch(self) -> None:
        before, self._members = self._members, Counter(self.connection.members)
        self.robot.watch(abandoned=bool(before - self._members))

    async def sense(self, sensors: Iterable[Sensor]) -> None:
        """Run the sensors until all have ended, or one fails."""
        tasks = [asyncio.create_task(sensor.run(self.robot, self._clock)) for sensor in sensors]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()


async def serve(config: RobotConfig) -> None:
    """Run the robot that `config` describes until cancelled, or until its sensors have all ended."""
    sensors = open_sensors(config)
    with Daemon(config, MonotonicClock(), speaker=open_speaker(config), body=open_body(config)) as daemon:
        log.info("Waiting for the hub at %s", config.hub)
        await daemon.connection.joined()
        log.info("Connected as %s", config.name)
        await (daemon.sense(sensors) if sensors else asyncio.Event().wait())
