"""Serves the page, on the running event loop."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import quote, urlsplit

from aiohttp import web

from protocols.errors import ToddleError
from toddle.monitor.access import Access
from toddle.monitor.controls import Controls, Props
from toddle.monitor.observer import Observer
from toddle.monitor.server import make_app

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_SHUTDOWN_S = 0.5


@asynccontextmanager
async def hosted_monitor(
    address: str,
    robot: str,
    *,
    open_browser: bool,
    listen: str = "127.0.0.1:0",
    access: Access | None = None,
    props: Props | None = None,
) -> AsyncIterator[str]:
    """Gives the page's URL, with its token. The hub at `address` need not be there yet."""
    access = access or Access()
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(listen))
        observer = stack.enter_context(Observer(address, robot))
        controls = Controls(address, robot, observer.board, {} if props is None else props)
        stack.push_async_callback(controls.close)
        app = make_app(observer, controls, access)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_S)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener).start()
        host, port = listener.getsockname()[:2]
        host = _LOOPBACK_FOR.get(host, host)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={quote(access.token, safe='')}"
        if open_browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        yield url


def _listen(listen: str) -> socket.socket:
    try:
        parts = urlsplit(f"//{listen}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if host is None or port is None:
        raise ToddleError(f"cannot listen on {listen!r}: write HOST:PORT, as in 127.0.0.1:7472")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ToddleError(f"cannot listen on {listen}: {error.strerror}") from None


def _has_desktop() -> bool:
    """Without one, Python would start a text browser over our own output."""
    return sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
