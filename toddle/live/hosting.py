"""Keeps a brain running for a robot, and reports its lessons."""

import asyncio
from collections.abc import Sequence

import typer

from bus.connection import Connection
from protocols.base import Message
from protocols.codec import Envelope
from protocols.mind import Lesson
from toddle.lesson_log import LessonLog
from toddle.live.child import HUB
from toddle.live.crew import Crew
from toddle.live.runner import roster_of

STARTING = "Starting the workers. The first time, they compile their kernels, which can take a minute."


async def host(crew: Crew, names: Sequence[str], log: LessonLog | None) -> None:
    """Until cancelled, or until one of the processes ends."""

    def report(envelope: Envelope[Message]) -> None:
        assert isinstance(envelope.body, Lesson)
        if log:
            log.write(envelope.body)
        typer.echo(describe(envelope.body))

    workers = [name for name in names if name != HUB]
    with crew:
        await crew.start(names)
        if workers:
            typer.echo(STARTING, err=True)
        if HUB not in names:
            typer.echo(f"They will wait for a hub at {crew.address}.", err=True)
        with Connection(
            crew.address, role="watcher", name="console", robot=crew.robot, hears=[Lesson], on_message=report
        ) as connection:
            await crew.watch_over(connection.joined(roster_of(workers)))
            typer.echo(f"Ready for the robot {crew.robot} at {crew.address}")
            await crew.watch_over(asyncio.Event().wait())


def describe(lesson: Lesson) -> str:
    if not lesson.learned:
        return f"Not learned: {lesson.why}"
    heard, seen = ("unknown" if taken is None else taken for taken in (lesson.heard, lesson.seen))
    learned = f"Learned, but {lesson.why}" if lesson.concept is None else f"Learned concept {lesson.concept}"
    return f"{learned} (before: word {heard}, thing {seen}). Concepts: {lesson.concepts}"
