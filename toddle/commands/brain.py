"""`toddle brain`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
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
        str,
        typer.Option(
            metavar="HOST:PORT",
            help="Where the hub is. 0.0.0.0 opens it to paired computers; port 0 is any free one.",
        ),
    ] = DEFAULT_ADDRESS,
    no_hub: Annotated[
        bool, typer.Option("--no-hub", help="Start no hub, and join the one that is running.")
    ] = False,
    locked: Annotated[
        bool, typer.Option("--locked", help="Demand a key on loopback too, as the hub always does beyond it.")
    ] = False,
    robot: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose brain this is.  [default: toddle]")
    ] = None,
    senses: options.Senses = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    frozen: options.Frozen = False,
    log: options.Log = None,
    heartbeat: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Touch this each second while all are well.")
    ] = None,
) -> None:
    """Run the hub and the workers for a robot.

    Each is a process of its own, and is restarted if it dies. Prints each lesson, and runs until Ctrl-C.
    """
    from brain.workers.registry import WORKER_NAMES
    from bus import loop
    from bus.address import endpoint
    from protocols.topics import DEFAULT_ROBOT, check_robot_name
    from toddle.lesson_log import LessonLog
    from toddle.live.child import HUB, start_logging
    from toddle.live.crew import Crew
    from toddle.live.hosting import host

    known = (HUB, *WORKER_NAMES)
    names = list(dict.fromkeys(workers or (WORKER_NAMES if no_hub else known)))
    if no_hub and HUB in names:
        raise ToddleError("--no-hub and the name hub contradict each other")
    for name in names:
        if name not in known:
            raise ToddleError(f"there is no worker {name!r}: choose from {', '.join(known)}")
    robot = DEFAULT_ROBOT if robot is None else robot
    check_robot_name(robot)
    endpoint(hub)
    if heartbeat:
        _clear(heartbeat)
    lesson_log = LessonLog(log) if log else None
    path = None
    if names != [HUB]:
        path = prepare_brain(brain, names, overrides=overrides, seed=seed, senses=senses, frozen=frozen)
    start_logging("brain")
    crew = Crew(hub, robot, path, learning=not frozen, locked=locked)
    with suppress(KeyboardInterrupt):
        loop.run(host(crew, names, lesson_log, heartbeat))


def prepare_brain(
    brain: Path | None,
    names: Sequence[str],
    *,
    overrides: list[str] | None,
    seed: int | None,
    senses: str | None,
    frozen: bool,
) -> Path:
    """The folder for the named workers, with a brain in it that no one else is teaching."""
    from brain.locks import in_use, is_claimed
    from toddle.birth import open_or_create_brain

    path = options.brain_path(brain)
    if not frozen and any(is_claimed(path / f"{name}.lock") for name in names):
        raise in_use(path)  # Before any setting is changed.
    if open_or_create_brain(path, overrides=overrides, seed=seed, senses=senses).newborn:
        kept = "Of sound and pictures, it keeps only lessons' crops and word clips."
        typer.echo(f"A new brain, in {path}. {kept}", err=True)
    return path


def _clear(heartbeat: Path) -> None:
    """Make it, dated long ago: an earlier run's beat says nothing of this one."""
    try:
        heartbeat.touch()
        os.utime(heartbeat, (0, 0))
    except OSError as error:
        raise ToddleError(f"cannot write {heartbeat}: {error.strerror}") from error
