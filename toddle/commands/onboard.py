"""`toddle onboard`."""

import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bus.address import DEFAULT_ADDRESS
from protocols.errors import ToddleError

if TYPE_CHECKING:
    from onboard.config import RobotConfig

RobotFile = Annotated[
    Path | None,
    typer.Argument(
        metavar="ROBOT.toml", help="The robot's devices: see deploy/.  [default: this computer's]"
    ),
]
Hub = Annotated[
    str | None,
    typer.Option(
        "--hub", metavar="HOST:PORT", help=f"In place of the file's hub.  [default: {DEFAULT_ADDRESS}]"
    ),
]
RobotName = Annotated[
    str | None, typer.Option("--robot", metavar="NAME", help="In place of the file's name.")
]


def onboard(
    config: RobotFile = None,
    hub: Hub = None,
    robot: RobotName = None,
    lessons: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Play this folder of scenes through the senses, and exit."),
    ] = None,
    speed: Annotated[
        float,
        typer.Option(metavar="X", help="Play lessons at up to X times real time; inf is as fast as can be."),
    ] = 1.0,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seed for the order of the lessons.")] = 0,
) -> None:
    """Run the robot's daemon.

    It sends what the robot senses to the hub, and obeys the brain and the teacher.
    """
    from onboard.config import choose_config

    if math.isnan(speed) or speed <= 0:
        raise ToddleError("--speed must be above 0")
    settings = choose_config(config, hub=hub, name=robot)
    if lessons:
        _play(settings, lessons, speed, seed)
    else:
        _serve(settings)


def _serve(config: "RobotConfig") -> None:
    import logging

    from bus import loop
    from onboard.daemon import serve
    from onboard.drivers import open_devices

    logging.basicConfig(format="%(message)s", level=logging.INFO)
    with suppress(KeyboardInterrupt):
        loop.run(serve(config, open_devices(config)))


def _play(config: "RobotConfig", folder: Path, speed: float, seed: int) -> None:
    from bus import loop

    try:
        from toddle.commands.terminal import read_folder
        from toddle.live.streaming import stream
    except ModuleNotFoundError as error:
        raise ToddleError(f"--lessons needs a full install of Toddle: {error.name} is missing") from None
    with read_folder(folder) as material:
        if not material.utterances:
            raise ToddleError(f"{folder}: nothing is said in any scene, so there is nothing to teach")
        loop.run(stream(config, material.showings(seed), len(material), speed))
