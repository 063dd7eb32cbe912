"""A robot and its monitor page, in the process that hosts their brain."""

from contextlib import AsyncExitStack

import msgspec
import typer

from onboard.config import RobotConfig
from onboard.daemon import serve
from onboard.drivers import Devices

_HOW = "Hold a thing up and say its name, five times or more. Ctrl-C stops, and keeps what it has learned."


async def embody(config: RobotConfig, devices: Devices, address: str, *, page: bool, browser: bool) -> None:
    """Until cancelled, or until the devices, if they are all files, have ended."""
    async with AsyncExitStack() as stack:
        if page:
            from toddle.monitor.hosting import hosted_monitor

            url = await stack.enter_async_context(hosted_monitor(address, config.name, open_browser=browser))
            typer.echo(f"Monitor: {url}")
        typer.echo(_HOW)
        await serve(msgspec.structs.replace(config, hub=address), devices)
