"""The event loop that every process on the bus runs."""

import asyncio
import signal
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


def run(main: Coroutine[Any, Any, Result]) -> Result:
    """Run `main`, letting it clean up however it ends.

    Ctrl-C and SIGTERM both raise KeyboardInterrupt. An error in a socket's or a timer's callback, which
    asyncio would only log, is raised too: a process that has lost a message to a bug must not carry on.
    """
    failures: list[BaseException] = []
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(main)

        def fail(error: BaseException) -> None:
            if not failures:
                task.cancel()
            failures.append(error)

        def on_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
            fail(context.get("exception") or RuntimeError(context["message"]))

        def on_signal(*_: object) -> None:
            loop.call_soon_threadsafe(fail, KeyboardInterrupt())

        loop.set_exception_handler(on_error)
        previous = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            result = loop.run_until_complete(task)
        except asyncio.CancelledError:
            if not failures:
                raise
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    if failures:
        raise failures[0]
    return result


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.SelectorEventLoop()  # the default there cannot watch a socket
    import uvloop

    return uvloop.new_event_loop()


class Every:
    """Calls a function at intervals until cancelled. A late call does not bring the next one forward."""

    def __init__(self, interval_s: float, call: Callable[[], None]) -> None:
        self._interval_s = interval_s
        self._call = call
        self._schedule()

    def cancel(self) -> None:
        self._timer.cancel()

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._interval_s, self._fire)

    def _fire(self) -> None:
        self._schedule()
        self._call()
