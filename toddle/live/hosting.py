"""Keeps a brain running for each robot, and reports their lessons."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from itertools import product
from pathlib import Path
from typing import NamedTuple

import typer

from bus.connection import VIDEO_SUFFIX, Connection
from bus.hub import HUB
from bus.loop import Every
from protocols.base import Message
from protocols.codec import Envelope
from protocols.health import Health
from protocols.mind import Lesson
from toddle.lesson_log import LessonLog
from toddle.live.crew import Crew
from toddle.live.runner import roster_of

STARTING = (
    "Starting the workers. The first time, they compile their kernels, which takes about half a minute."
)

_CONSOLE = "console"
_LOOK_S = 0.25
_TELL_S = 5.0

_log = logging.getLogger("toddle.host")


class Pupil(NamedTuple):
    robot: str
    folder: Path | None
    """Of its brain. A hub alone needs none."""
    log: LessonLog | None


async def host(
    address: str,
    pupils: Sequence[Pupil],
    names: Sequence[str],
    *,
    learning: bool,
    locked: bool = False,
    heartbeat: Path | None = None,
    beside: Callable[[str], Awaitable[None]] | None = None,
) -> None:
    """Run the named workers for each robot, and one hub if it is named, until cancelled or one gives up.

    `heartbeat` is touched each time that all of them have reported their health.
    `beside` is started with the hub's address once they are ready, and all ends when it does.
    """
    everyone = set(product((pupil.robot for pupil in pupils), names))
    unheard = set(everyone)

    def note(pupil: Pupil, envelope: Envelope[Message]) -> None:
        if isinstance(lesson := envelope.body, Lesson):
            if pupil.log:
                pupil.log.write(lesson)
            typer.echo(prefix(pupil) + describe(lesson))
        elif heartbeat and isinstance(envelope.body, Health):
            unheard.discard((pupil.robot, envelope.body.name))
            if not unheard:
                unheard.update(everyone)
                heartbeat.touch()

    def prefix(pupil: Pupil) -> str:
        return f"{pupil.robot}: " if len(pupils) > 1 else ""

    def watched(work: Awaitable[None]) -> Awaitable[None]:
        return reduce(lambda inner, crew: crew.watch_over(inner), crews, work)

    workers = [name for name in names if name != HUB]
    crews: list[Crew] = []
    consoles: dict[str, Connection] = {}
    with ExitStack() as stack:
        for pupil in pupils:  # One by one, so that only the first compiles.
            first = not crews
            crew = stack.enter_context(
                Crew(address, pupil.robot, pupil.folder, learning=learning, locked=locked)
            )
            crews.append(crew)
            await crew.start(names if first else workers)
            address = crew.address
            if first and workers:
                typer.echo(STARTING, err=True)
            if first and HUB not in names:
                typer.echo(f"They will wait for a hub at {address}.", err=True)
            hears: list[type[Message]] = [Health] if heartbeat else []
            if pupil.log or "concepts" in names:
                hears.append(Lesson)
            consoles[prefix(pupil)] = console = Connection(
                address,
                role="watcher",
                name=_CONSOLE,
                robot=pupil.robot,
                hears=hears,
                on_message=partial(note, pupil),
            )
            await watched(until_ready(stack.enter_context(console), workers))
            typer.echo(f"Ready for the robot {pupil.robot} at {address}")
        if beside:
            await watched(beside(address))
        else:
            await watched(_log_company(consoles) if HUB in names else _log_link(console))


async def until_ready(connection: Connection, workers: Sequence[str]) -> None:
    """Wait for these workers to join, and say who is taking long."""

    def tell() -> None:
        if connection.is_up and (absent := [name for name in workers if name not in connection.members]):
            typer.echo(f"Still getting ready: {', '.join(absent)}", err=True)

    telling = Every(_TELL_S, tell)
    try:
        await connection.joined(roster_of(workers))
    finally:
        telling.cancel()


async def _log_company(consoles: Mapping[str, Connection]) -> None:
    """Say who joins and leaves. Each console is filed under what its lines start with."""

    def company() -> set[str]:
        members = (
            prefix + name for prefix, each in consoles.items() for name in each.members if name != _CONSOLE
        )
        return {name for name in members if not name.endswith(VIDEO_SUFFIX)}

    present = company()
    while True:
        await asyncio.sleep(_LOOK_S)
        if all(console.is_up for console in consoles.values()):
            before, present = present, company()
            for name in sorted(before ^ present):
                _log.info("%s has %s", ascii(name)[1:-1], "joined" if name in present else "left")


async def _log_link(connection: Connection) -> None:
    was_up = True
    while True:
        await asyncio.sleep(_LOOK_S)
        if connection.is_up != was_up:
            was_up = not was_up
            _log.info("the hub is back" if was_up else "the hub has gone: waiting for it")


def describe(lesson: Lesson) -> str:
    if not lesson.learned:
        return f"Not learned: {lesson.why}"
    heard, seen = ("unknown" if taken is None else taken for taken in (lesson.heard, lesson.seen))
    learned = f"Learned, but {lesson.why}" if lesson.concept is None else f"Learned concept {lesson.concept}"
    return f"{learned} (before: word {heard}, thing {seen}). Concepts: {lesson.concepts}"
