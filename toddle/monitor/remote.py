"""A teacher's line to the robot and its brain, shared by the page and `toddle.Client`."""

import asyncio
import secrets
import time
from collections.abc import Callable

from bus.connection import Connection
from protocols.base import Message
from protocols.care import Change, Edit, Edited
from protocols.codec import Envelope
from protocols.errors import ToddleError
from protocols.robot import Arm, Hold, Instruction, Outcome, Signal, Status, Stop
from toddle.monitor.settings import SETTINGS

_NEVER_S = 1e12
_NEVER_TOO_LATE = (Stop(on=True), Arm(on=False), Hold(key=""))


class RobotClock:
    """The robot's last status, and so its time."""

    def __init__(self) -> None:
        self._status: Status | None = None
        self._heard_s = 0.0

    def note(self, status: Status) -> None:
        self._status, self._heard_s = status, time.monotonic()

    @property
    def status(self) -> Status | None:
        """None while the robot is gone."""
        return self._status if time.monotonic() - self._heard_s < SETTINGS.gone_s else None

    def stamp(self) -> tuple[int, float]:
        """The robot's boot id and its time now."""
        if not (status := self.status):
            raise ToddleError("the robot is not connected")
        return status.boot, status.t_s + time.monotonic() - self._heard_s


async def pester(send: Callable[[], object], answer: asyncio.Future[object]) -> bool:
    """Send again and again until there is an answer. False if none came in time."""
    deadline_s = time.monotonic() + SETTINGS.answer_wait_s
    while not answer.done() and time.monotonic() < deadline_s:
        send()
        await asyncio.wait([answer], timeout=SETTINGS.resend_s)
    return answer.done()


class Remote:
    def __init__(self, address: str, robot: str, name: str) -> None:
        self.clock = RobotClock()
        self._edits: dict[int, asyncio.Future[object]] = {}
        self.connection = Connection(
            address, role="teacher", name=name, robot=robot, hears=[Status, Edited], on_message=self._note
        )

    async def signal(self, signal: Signal) -> Outcome | None:
        """The robot's answer, or None if none came. A stop is sent even to a robot never heard from."""
        boot, now_s = (0, 0.0) if signal == Stop(on=True) and not self.clock.status else self.clock.stamp()
        expires_s = _NEVER_S if signal in _NEVER_TOO_LATE else now_s + SETTINGS.signal_life_s
        instruction = Instruction(boot=boot, t_s=now_s, signal=signal, expires_s=expires_s)
        return await self.connection.command(instruction)

    async def edit(self, change: Change) -> None:
        """Returns once every worker has committed the change."""
        edit = Edit(id=secrets.randbits(52), change=change)
        answer = self._edits[edit.id] = asyncio.get_running_loop().create_future()
        try:
            # An edit sent while the link is down would wait for it, and take effect long after it had failed.
            if not await pester(lambda: self.connection.is_up and self.connection.publish(edit), answer):
                raise ToddleError("the brain has not answered")
        finally:
            del self._edits[edit.id]
        edited = answer.result()
        if isinstance(edited, Edited) and not edited.done:
            raise ToddleError(edited.why)

    def _note(self, envelope: Envelope[Message]) -> None:
        match message := envelope.body:
            case Status():
                self.clock.note(message)
            case Edited() if (answer := self._edits.get(message.id)) and not answer.done():
                answer.set_result(message)
