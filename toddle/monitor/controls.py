"""Carries out what pages ask for."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

import msgspec

from bus.loop import Every
from protocols.care import Change
from protocols.errors import ToddleError
from protocols.robot import Hold, Impose, Signal, Status, Stop
from toddle.monitor import wording
from toddle.monitor.board import Board
from toddle.monitor.remote import Remote
from toddle.monitor.settings import SETTINGS
from toddle.monitor.vitals import MONITOR

Props = Mapping[str, Mapping[str, Callable[[], None]]]
"""Further buttons, by group and label, with which a simulated room lets the page direct its teacher."""

_STOP, _LET_GO = Stop(on=True), Hold(key="")


class UseProp(msgspec.Struct, frozen=True, tag="prop"):
    group: str
    label: str


Order = Signal | Change | UseProp


class Controls:
    """Shows the value "controls": whether this monitor may teach, and whether a stop is still on its way."""

    def __init__(self, address: str, robot: str, board: Board, props: Props) -> None:
        self._board, self._props = board, props
        self._remote = Remote(address, robot, f"{MONITOR} controls")
        self._insisting: dict[type, asyncio.Task[None]] = {}
        self._holder: object = None
        self._lapse: asyncio.TimerHandle | None = None
        self._last_status: Status | None = None
        self._timer = Every(SETTINGS.tick_s, self._tick)

    async def close(self) -> None:
        self._timer.cancel()
        self.let_go(self._holder)
        if tasks := list(self._insisting.values()):
            await asyncio.wait(tasks, timeout=SETTINGS.signal_life_s)
        for task in tasks:
            task.cancel()
        self._remote.connection.close()

    def stop(self) -> None:
        """Sent until the robot has it, however long the hub or the robot is away."""
        self._insist(_STOP)  # Even if refused: a refusal may be out of date, or soon mended.
        self._check_allowed()

    def hold(self, holder: object, hold: Hold) -> None:
        """Press a key, or keep it pressed. The hold lapses unless its holder renews it."""
        if hold == _LET_GO:
            self.let_go(holder)
            return
        self._check_allowed()
        if self._lapse:
            self._lapse.cancel()
        self._lapse = asyncio.get_running_loop().call_later(SETTINGS.hold_life_s, self.let_go, holder)
        status = self._remote.clock.status
        if self._holder is not holder or not status or status.key != hold.key:
            self._holder = holder
            self._insist(hold)

    def let_go(self, holder: object) -> None:
        if self._lapse and holder is self._holder:
            self._lapse.cancel()
            self._holder = self._lapse = None
            self._insist(_LET_GO)

    async def carry_out(self, order: Order) -> str:
        """Any order but a stop or a hold. Gives a remark, if there is one to make."""
        self._check_allowed()
        if isinstance(order, UseProp):
            if not (use := self._props.get(order.group, {}).get(order.label)):
                raise ToddleError("the room has no such button")
            use()
        elif isinstance(order, Change):
            await self._remote.edit(order)
        else:
            self._give_up(type(order))
            outcome = await self._remote.signal(order)
            if isinstance(order, Impose) and outcome in ("unarmed", "unable", "stopped", "blocked"):
                return f"It was told, but did not move: {wording.obstacle(outcome)}."
            if outcome != "done":
                raise ToddleError(wording.obstacle(outcome))
        return ""

    def _check_allowed(self) -> None:
        if refusal := self._remote.connection.refusal:
            raise ToddleError(f"this monitor may only watch: {refusal}")

    def _insist(self, signal: Stop | Hold) -> None:
        async def insist() -> None:
            while True:
                with suppress(ToddleError):
                    if await self._remote.signal(signal) == "done":
                        return
                await asyncio.sleep(SETTINGS.tick_s)

        self._give_up(type(signal))
        self._insisting[type(signal)] = asyncio.create_task(insist())

    def _give_up(self, kind: type) -> None:
        if task := self._insisting.pop(kind, None):
            task.cancel()

    def _tick(self) -> None:
        last, status = self._last_status, self._remote.clock.status
        if last and status and last.stopped and last.boot != status.boot:
            self._insist(_STOP)  # A restart is no release.
        self._last_status = status or last
        controls = {
            "refusal": self._remote.connection.refusal,
            "stopping": Stop in self._insisting and not self._insisting[Stop].done(),
            "props": {group: list(labels) for group, labels in self._props.items()},
        }
        self._board.show("controls", controls)
