"""`toddle record`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bus.address import DEFAULT_ADDRESS, endpoint
from protocols.errors import ToddleError


def record(
    file: Annotated[Path, typer.Argument(metavar="NEW.mcap")],
    hub: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where the hub is.")] = DEFAULT_ADDRESS,
    robot: Annotated[str, typer.Option(metavar="NAME", help="Whom to record.")] = "toddle",
    topics: Annotated[
        list[str] | None,
        typer.Option("--topic", metavar="NAME", help="Only this topic, such as audio. May be repeated."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="Stop after so long.")] = None,
) -> None:
    """Record all that a robot senses and its brain says.

    Runs until Ctrl-C. The file holds every picture and sound, and only its owner can read it.
    """
    from bus import loop
    from protocols.topics import TOPIC_NAMED, check_robot_name
    from toddle.recording.recorder import Recorder

    endpoint(hub)
    check_robot_name(robot)
    if seconds is not None and not 0 < seconds < 1e9:
        raise ToddleError("--seconds must be a finite number above 0")
    for name in topics or ():
        if name not in TOPIC_NAMED:
            raise ToddleError(f"there is no topic {name!r}: choose from {', '.join(TOPIC_NAMED)}")
    if file.exists():
        raise ToddleError(f"{file} exists already: name a new file")
    recorder = Recorder(hub, robot, [TOPIC_NAMED[name].message for name in topics or TOPIC_NAMED])
    typer.echo(f"Waiting for the hub at {hub}.", err=True)
    with suppress(KeyboardInterrupt):
        loop.run(recorder.record(file, seconds, lambda: typer.echo("Recording. Ctrl-C ends it.", err=True)))
    typer.echo(f"Messages: {recorder.written:,} recorded, {recorder.missed:,} missed")
