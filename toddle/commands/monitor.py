"""`toddle monitor`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bus.address import DEFAULT_ADDRESS
from protocols.errors import ToddleError

_TOKEN_VARIABLE = "TODDLE_MONITOR_TOKEN"


def monitor(
    text: Annotated[
        bool, typer.Option("--text", help="Show the essentials here instead. JSON lines when piped.")
    ] = False,
    hub: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where the hub is.")] = DEFAULT_ADDRESS,
    robot: Annotated[
        str | None, typer.Option(metavar="NAME", help="The robot to watch.  [default: toddle]")
    ] = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve the page. Port 0 is any free one.")
    ] = "127.0.0.1:0",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name by which the page is reached. May be repeated."),
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help=f"Holds the page's token.  [default: ${_TOKEN_VARIABLE}, or random]"
        ),
    ] = None,
) -> None:
    """Watch a running robot and teach it, from a web page.

    It attaches at any time, waits for a hub that is not there yet, and runs until Ctrl-C.
    """
    import asyncio

    from bus import loop
    from protocols.topics import DEFAULT_ROBOT

    name = DEFAULT_ROBOT if robot is None else robot

    async def serve() -> None:
        from toddle.monitor.access import Access
        from toddle.monitor.hosting import hosted_monitor

        token = _given_token(token_file)
        access = Access(token, [listen.rpartition(":")[0], *(allow_host or ())])
        browse = sys.stdout.isatty()
        async with hosted_monitor(hub, name, open_browser=browse, listen=listen, access=access) as url:
            # A token that outlives this run stays out of the logs.
            typer.echo(f"Monitor: {url.partition('=')[0]}=YOUR_TOKEN" if token else f"Monitor: {url}")
            if not listen.startswith(("127.", "localhost:", "[::1]:")):
                typer.echo("The page is plain HTTP: keep it to a network that you trust.", err=True)
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        if text:
            from toddle.monitor.text import follow

            loop.run(follow(hub, name))
        else:
            loop.run(serve())


def _given_token(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get(_TOKEN_VARIABLE) or None
    try:
        return file.read_text("utf-8", errors="replace").strip()
    except OSError as error:
        raise ToddleError(f"{file}: {error.strerror}") from None
