"""A hub, the simulated room and a monitor, on a loop in the background, for tests that block."""

import asyncio
import time
from contextlib import AsyncExitStack

from brain.folder import BrainFolder
from brain.workers.registry import WORKER_NAMES
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from onboard.config import RobotConfig
from protocols.topics import DEFAULT_ROBOT
from toddle.live.crew import Crew
from toddle.live.runner import roster_of
from toddle.monitor.background import BackgroundLoop
from toddle.monitor.hosting import hosted_monitor
from toddle.monitor.playroom import Playroom


def wait_until(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.01)
    return result


class Stage:
    """With a `folder`, a newborn brain's workers run too, a process each."""

    def __init__(self, folder=None):
        self.loop = BackgroundLoop()
        self.room = Playroom(restless=False)
        self._stack = AsyncExitStack()
        self._folder = folder
        self._hub = self._robot = None
        self.address = ANY_FREE_PORT

    def __enter__(self):
        self.start_hub()
        self.start_robot()
        self.url = self.enter(
            hosted_monitor(self.address, DEFAULT_ROBOT, open_browser=False, props=self.room.props)
        )
        if self._folder:
            self.loop.run(self._start_brain())
        return self

    def __exit__(self, *_):
        self.loop.run(self._stack.aclose())
        self.stop_robot()
        self.stop_hub()
        self.loop.close()

    def enter(self, manager):
        return self.loop.run(self._stack.enter_async_context(manager))

    def start_hub(self):
        self._hub = self.loop.call(lambda: Hub(self.address))
        self.address = self._hub.address

    def stop_hub(self):
        self.loop.call(self._hub.close)

    def start_robot(self):
        config = RobotConfig(hub=self.address)
        self._robot = self.loop.call(lambda: asyncio.create_task(self.room.serve(config)))

    def stop_robot(self):
        self.loop.call(self._robot.cancel)
        self.loop.run(asyncio.wait([self._robot]))

    async def _start_brain(self):
        BrainFolder.open_or_create(self._folder, senses="builtin")
        crew = self._stack.enter_context(Crew(self.address, DEFAULT_ROBOT, self._folder))
        await crew.start(WORKER_NAMES)
        with Connection(self.address, role="watcher", name="stage") as connection:
            await crew.watch_over(connection.joined(roster_of(WORKER_NAMES)))
