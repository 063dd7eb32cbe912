"""`toddle brain`."""

from contextlib import suppress
from typing import Annotated

import typer

from bus.address import DEFAULT_ADDRESS
from protocols.errors import ToddleError
from toddle.commands import options


def brain(
    workers: Annotated[
        list[str] | None,
        typer.Argument(metavar="WORKER", help="Run only these: hub, or a worker such as hearing."),
    ] = None,
    brain: options.Brain = None,
    hub: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where the hub listens. Port 0 is any free one.")
    ] = DEFAULT_ADDRESS,
    robot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose brain this is.  [default: toddle]")
    ] = None,
    senses: options.Senses = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    frozen: options.Frozen = False,
    log: options.Log = None,
) -> None:
    """Run the hub and the workers for a robot.

    Each is a process of its own. Prints each lesson, and runs until Ctrl-C.
    """
    from brain.folder import BrainFolder
    from brain.workers.registry import WORKER_NAMES
    from bus import loop
    from bus.address import endpoint
    from protocols.topics import DEFAULT_ROBOT, check_robot_name
    from toddle.lesson_log import LessonLog
    from toddle.live.child import HUB
    from toddle.live.crew import Crew
    from toddle.live.hosting import host

    known = (HUB, *WORKER_NAMES)
    names = list(dict.fromkeys(workers or known))
    for name in names:
        if name not in known:
            raise ToddleError(f"there is no worker {name!r}: choose from {', '.join(known)}")
    robot = DEFAULT_ROBOT if robot is None else robot
    check_robot_name(robot)
    endpoint(hub)
    lesson_log = LessonLog(log) if log else None
    path = None
    if names != [HUB]:
        path = options.brain_path(brain)
        folder = BrainFolder.open_or_create(path, overrides=overrides or (), seed=seed, senses=senses)
        if folder.newborn:
            kept = "Of sound and pictures, it keeps only lessons' crops and word clips."
            typer.echo(f"A new brain, in {path}. {kept}", err=True)
    with suppress(KeyboardInterrupt):
        loop.run(host(Crew(hub, robot, path, learning=not frozen), names, lesson_log))
