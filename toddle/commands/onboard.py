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


def onboard(
    config: Annotated[
        Path | None,
        typer.Argument(metavar="ROBOT.toml", help="The robot's devices: see deploy/robot.toml."),
    ] = None,
    hub: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help=f"In place of the file's hub.  [default: {DEFAULT_ADDRESS}]"),
    ] = None,
    robot: Annotated[str | None, typer.Option(metavar="NAME", help="In place of the file's name.")] = None,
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
    from msgspec.structs import replace

    from bus.address import endpoint
    from onboard.config import RobotConfig, load_config
    from protocols.topics import check_robot_name

    if config is None and lessons is None:
        raise ToddleError(
            "there are no drivers for this computer's own camera and microphone yet. Name a file that "
            "describes file devices (see deploy/robot.toml), or play a folder with --lessons DIR"
        )
    if math.isnan(speed) or speed <= 0:
        raise ToddleError("--speed must be above 0")
    settings = load_config(config) if config else RobotConfig()
    settings = replace(settings, hub=hub or settings.hub, name=robot or settings.name)
    check_robot_name(settings.name)
    endpoint(settings.hub)
    if lessons:
        _play(settings, lessons, speed, seed)
    else:
        _serve(settings)


def _serve(config: "RobotConfig") -> None:
    import logging

    from bus import loop
    from onboard.daemon import serve

    logging.basicConfig(format="%(message)s", level=logging.INFO)
    with suppress(KeyboardInterrupt):
        loop.run(serve(config))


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
