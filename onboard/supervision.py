"""Keeps a device going through unplugging, and keeps its blocking calls off the event loop."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from onboard.devices import Intake
from onboard.settings import SETTINGS

Result = TypeVar("Result")


class Fault(Exception):
    """A device is not working. The message names the cause and the fix."""


async def keep_trying(device: str, intake: Intake, attempt: Callable[[], Awaitable[None]]) -> None:
    """Report each `Fault` and try again, until cancelled. An attempt that works clears the fault itself."""
    wait_s = SETTINGS.first_retry_s
    while True:
        began_s = time.monotonic()
        try:
            await attempt()
        except Fault as fault:
            intake.fault(device, str(fault))
        lasted = time.monotonic() - began_s > SETTINGS.last_retry_s
        wait_s = SETTINGS.first_retry_s if lasted else min(2 * wait_s, SETTINGS.last_retry_s)
        await asyncio.sleep(wait_s)


async def together(works: Iterable[Awaitable[object]]) -> None:
    """Until all have ended. If one fails, the others clean up, and its error is raised as it is."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        if tasks:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))[0]:
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def in_thread(call: Callable[[], Result]) -> asyncio.Future[Result]:
    """Like `asyncio.to_thread`, but a call that never returns can be abandoned, and does not delay exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


async def let_go(thread: asyncio.Future[Result]) -> None:
    """Give a thread that has been told to stop a moment to close its device, and then forget it."""
    try:
        await asyncio.wait([thread], timeout=SETTINGS.closing_s)
    finally:
        if not thread.cancel() and not thread.cancelled():
            thread.exception()


def post(loop: asyncio.AbstractEventLoop, call: Callable[..., object], *arguments: object) -> None:
    """From a device's thread, which may outlive the loop."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(call, *arguments)
