"""Keeps a brain running for a robot, and reports its lessons."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import typer

from bus.connection import VIDEO_SUFFIX, Connection
from bus.hub import HUB
from protocols.base import Message
from protocols.codec import Envelope
from protocols.health import Health
from protocols.mind import Lesson
from toddle.lesson_log import LessonLog
from toddle.live.crew import Crew
from toddle.live.runner import roster_of

STARTING = "Starting the workers. The first time, they compile their kernels, which can take a minute."

_CONSOLE = "console"
_LOOK_S = 0.25

_log = logging.getLogger("toddle.host")


async def host(
    crew: Crew,
    names: Sequence[str],
    log: LessonLog | None,
    heartbeat: Path | None = None,
    beside: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """Until cancelled, or until one of the processes gives up.

    `heartbeat` is touched each time that all of them have reported their health.
    `beside` is started once they are ready, and all ends when it does.
    """
    unheard = set(names)

    def note(envelope: Envelope[Message]) -> None:
        if isinstance(lesson := envelope.body, Lesson):
            if log:
                log.write(lesson)
            typer.echo(describe(lesson))
        elif heartbeat and isinstance(envelope.body, Health):
            unheard.discard(envelope.body.name)
            if not unheard:
                unheard.update(names)
                heartbeat.touch()

    workers = [name for name in names if name != HUB]
    hears: list[type[Message]] = [Health] if heartbeat else []
    if log or "concepts" in names:
        hears.append(Lesson)
    with crew:
        await crew.start(names)
        if workers:
            typer.echo(STARTING, err=True)
        if HUB not in names:
            typer.echo(f"They will wait for a hub at {crew.address}.", err=True)
        with Connection(
            crew.address, role="watcher", name=_CONSOLE, robot=crew.robot, hears=hears, on_message=note
        ) as connection:
            await crew.watch_over(connection.joined(roster_of(workers)))
            typer.echo(f"Ready for the robot {crew.robot} at {crew.address}")
            narrate = _log_company if HUB in names else _log_link
            await crew.watch_over(beside() if beside else narrate(connection))


async def _log_company(connection: Connection) -> None:
    """Say who joins and leaves."""

    def company() -> set[str]:
        return {name for name in connection.members if name != _CONSOLE and not name.endswith(VIDEO_SUFFIX)}

    present = company()
    while True:
        await asyncio.sleep(_LOOK_S)
        if connection.is_up:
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
