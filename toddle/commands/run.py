"""`toddle run`."""

from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from bus.address import DEFAULT_ADDRESS
from toddle.commands import options
from toddle.commands.brain import prepare_brain
from toddle.commands.onboard import RobotFile, RobotName


def run(
    config: RobotFile = None,
    brain: options.Brain = None,
    hub: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the hub listens. Port 0 is any free one.")
    ] = DEFAULT_ADDRESS,
    robot: RobotName = None,
    page: Annotated[bool, typer.Option(help="Serve the monitor page.")] = True,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    senses: options.Senses = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    frozen: options.Frozen = False,
    log: options.Log = None,
) -> None:
    """Make this computer a robot, with its webcam, microphone and speaker.

    Starts the hub, the workers, the daemon and the monitor page, and runs until Ctrl-C.
    """
    from brain.workers.registry import WORKER_NAMES
    from bus import loop
    from onboard.config import choose_config
    from onboard.drivers import open_devices
    from toddle.lesson_log import LessonLog
    from toddle.live.child import HUB, start_logging
    from toddle.live.hosting import Pupil, host
    from toddle.live.laptop import embody

    settings = choose_config(config, hub=hub, name=robot)
    devices = open_devices(settings)
    lesson_log = LessonLog(log) if log else None
    names = (HUB, *WORKER_NAMES)
    path = prepare_brain(brain, names, overrides=overrides, seed=seed, senses=senses, frozen=frozen)
    start_logging("toddle")
    pupil, body = (
        Pupil(settings.name, path, lesson_log),
        partial(embody, settings, devices, page=page, browser=browser),
    )
    with suppress(KeyboardInterrupt):
        loop.run(host(hub, [pupil], names, learning=not frozen, beside=body))
