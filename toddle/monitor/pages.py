"""Each open page's socket.

A page asks for the next update, and for the next picture, when it has dealt with the last. So it always gets
the newest, and one that is frozen costs nothing.
"""

import asyncio
import struct
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Literal

import msgspec
from aiohttp import WSMsgType, web

from bus.connection import Connection
from protocols.base import Message
from protocols.codec import Envelope
from protocols.errors import ToddleError
from protocols.robot import Frame, Hold, Stop
from toddle.monitor.board import Board
from toddle.monitor.controls import Controls, Order
from toddle.monitor.observer import Observer
from toddle.monitor.settings import SETTINGS
from toddle.monitor.vitals import MONITOR

_HEARTBEAT_S = 20.0


class _Next(msgspec.Struct, frozen=True, tag="next"):
    of: Literal["update", "picture"]


class _Request(msgspec.Struct, frozen=True):
    id: int
    order: msgspec.Raw


_decode_request = msgspec.json.Decoder(_Request).decode
_decode_order = msgspec.json.Decoder(Order | _Next).decode


class Pages:
    """Takes video from the hub only while a page is open."""

    def __init__(self, observer: Observer, controls: Controls) -> None:
        self._observer, self._controls = observer, controls
        self._open: dict[web.WebSocketResponse, web.Request] = {}
        self._video: Connection | None = None
        self._pictures = Board({})

    def __len__(self) -> int:
        return len(self._open)

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if len(self) >= SETTINGS.pages:
            raise web.HTTPServiceUnavailable(text=f"A monitor serves at most {SETTINGS.pages} pages.")
        socket = web.WebSocketResponse(
            heartbeat=_HEARTBEAT_S, compress=False, max_msg_size=SETTINGS.order_bytes
        )
        self._open[socket] = request
        try:
            await socket.prepare(request)
            self._video = self._video or self._open_video()
            await _Page(socket, self._controls).run(self._observer.board, self._pictures)
        finally:
            del self._open[socket]
            if self._video and not self._open:
                self._video.close()
                self._video, self._pictures = None, Board({})
        return socket

    def hang_up(self) -> None:
        for request in self._open.values():
            if request.transport:
                request.transport.abort()

    def _open_video(self) -> Connection:
        def show(envelope: Envelope[Message]) -> None:
            frame = envelope.body
            assert isinstance(frame, Frame)
            self._pictures.show("picture", struct.pack("<d", frame.t_s) + frame.jpeg)

        address, robot, name = self._observer.address, self._observer.robot, f"{MONITOR} camera"
        return Connection(address, role="watcher", name=name, robot=robot, hears=[Frame], on_message=show)


class _Page:
    def __init__(self, socket: web.WebSocketResponse, controls: Controls) -> None:
        self._socket, self._controls = socket, controls
        self._wants = {"update": asyncio.Event(), "picture": asyncio.Event()}
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, updates: Board, pictures: Board) -> None:
        self._start(self._follow("update", updates))
        self._start(self._follow("picture", pictures))
        try:
            async for message in self._socket:
                if message.type is WSMsgType.TEXT:
                    self._take(_decode_request(message.data))
        except msgspec.DecodeError:
            await self._socket.close(message=b"not a request")
        finally:
            self._controls.let_go(self)
            for task in self._tasks:
                task.cancel()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _follow(self, kind: str, board: Board) -> None:
        version = 0
        while not self._socket.closed:
            self._wants[kind].clear()
            version, changes = await board.changes(version)
            await self._send(changes["picture"] if kind == "picture" else changes)
            await self._wants[kind].wait()

    def _take(self, request: _Request) -> None:
        has_room = len(self._tasks) < SETTINGS.orders_per_page
        try:
            match order := _decode_order(request.order):
                case _Next():
                    self._wants[order.of].set()
                case Hold():
                    self._controls.hold(self, order)
                case Stop(on=True):
                    self._controls.stop()
                case _ if has_room:
                    self._start(self._carry_out(request.id, order))
        except (msgspec.ValidationError, ToddleError) as error:
            if has_room:
                self._start(self._reply(request.id, done=False, text=str(error)))

    async def _carry_out(self, request_id: int, order: Order) -> None:
        try:
            await self._reply(request_id, done=True, text=await self._controls.carry_out(order))
        except ToddleError as error:
            await self._reply(request_id, done=False, text=str(error))

    async def _reply(self, request_id: int, *, done: bool, text: str) -> None:
        await self._send({"reply": {"id": request_id, "done": done, "text": text}})

    async def _send(self, content: bytes | dict[str, Any]) -> None:
        with suppress(ConnectionError):
            if isinstance(content, bytes):
                await self._socket.send_bytes(content)
            else:
                await self._socket.send_str(msgspec.json.encode(content).decode())
