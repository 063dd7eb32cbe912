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
    robots: Annotated[
        list[str] | None,
        typer.Option(
            "--robot",
            metavar="NAME",
            help="Whose brain this is. Repeat it for several robots, each with a folder of that name in "
            "--brain.  [default: toddle]",
        ),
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
    """Run the hub and the workers for one robot or several.

    Each is a process of its own, and is restarted if it dies. Prints each lesson, and runs until Ctrl-C.
    """
    from brain.workers.registry import WORKER_NAMES
    from bus import loop
    from bus.address import endpoint
    from protocols.topics import DEFAULT_ROBOT, check_robot_name
    from toddle.lesson_log import LessonLog
    from toddle.live.child import HUB, start_logging
    from toddle.live.hosting import Pupil, host

    known = (HUB, *WORKER_NAMES)
    names = list(dict.fromkeys(workers or (WORKER_NAMES if no_hub else known)))
    if no_hub and HUB in names:
        raise ToddleError("--no-hub and the name hub contradict each other")
    for name in names:
        if name not in known:
            raise ToddleError(f"there is no worker {name!r}: choose from {', '.join(known)}")
    robots = list(dict.fromkeys(robots or [DEFAULT_ROBOT]))
    for robot in robots:
        check_robot_name(robot)
    several = len(robots) > 1
    if several and names != [HUB]:
        _check_can_hold_brains(brain)
    endpoint(hub)
    if heartbeat:
        _clear(heartbeat)
    pupils = []
    for robot in robots:
        lesson_log = LessonLog(log.with_stem(f"{log.stem}-{robot}") if several else log) if log else None
        path = None
        if names != [HUB]:
            folder = brain / robot if brain and several else brain
            path = prepare_brain(folder, names, overrides=overrides, seed=seed, senses=senses, frozen=frozen)
        pupils.append(Pupil(robot, path, lesson_log))
    start_logging("brain")
    with suppress(KeyboardInterrupt):
        loop.run(host(hub, pupils, names, learning=not frozen, locked=locked, heartbeat=heartbeat))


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

    path = options.brain_path(brain)
    if not frozen and any(is_claimed(path / f"{name}.lock") for name in names):
        raise in_use(path)  # Before any setting is changed.
    options.brain_to_teach(path, overrides=overrides, seed=seed, senses=senses)
    return path


def _check_can_hold_brains(folder: Path | None) -> None:
    from brain.folder import RECORD

    if folder is None:
        raise ToddleError("several robots need --brain DIR, in which each gets a folder of its name")
    if (folder / RECORD).exists():
        raise ToddleError(f"{folder} is one brain: for several robots, name a folder to hold all of theirs")


def _clear(heartbeat: Path) -> None:
    """Make it, dated long ago: an earlier run's beat says nothing of this one."""
    try:
        heartbeat.touch()
        os.utime(heartbeat, (0, 0))
    except OSError as error:
        raise ToddleError(f"cannot write {heartbeat}: {error.strerror}") from error
