"""`toddle teach`."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocols.errors import ToddleError
from toddle.commands import options

if TYPE_CHECKING:
    from toddle.scenes import Scene
    from toddle.script import Showing

_INTERRUPTED = 130


def teach(
    lessons: Annotated[Path, typer.Argument(metavar="LESSONS", help="A folder of scenes.")],
    brain: options.Brain = None,
    senses: options.Senses = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    frozen: options.Frozen = False,
    log: options.Log = None,
) -> None:
    """Teach from pictures, recordings and videos.

    Creates the brain, or continues it. Ctrl-C keeps what has been learned.
    """
    started_s = time.perf_counter()
    from toddle import teaching
    from toddle.commands.tally import Tally
    from toddle.commands.terminal import progress, read_folder, tell
    from toddle.inprocess import running
    from toddle.lesson_log import LessonLog

    tally = Tally()
    with read_folder(lessons) as material:
        if not material.utterances:
            raise ToddleError(f"{lessons}: nothing is said in any scene, so there is nothing to teach")
        folder = options.brain_to_teach(
            options.brain_path(brain), overrides=overrides, seed=seed, senses=senses
        )
        lesson_log = LessonLog(log) if log else None
        with (
            progress("Teaching", len(material)) as step,
            _deferred_interrupt() as interrupted,
            running(folder, learning=not frozen) as runner,
        ):

            def showings() -> Iterator[tuple["Scene", "Showing"]]:
                for shown in material.interleaved(folder.seed if seed is None else seed):
                    if interrupted():
                        return
                    yield shown
                    step()

            for scene, lesson in teaching.teach(runner, showings()):
                tally.add(lesson, scene)
                if lesson_log:
                    lesson_log.write(lesson, scene.name)
    tally.report()
    played_s, spent_s = runner.played_s, time.perf_counter() - started_s
    typer.echo(
        f"Speed: {played_s:,.1f} s of teaching in {spent_s:,.1f} s, {played_s / spent_s:.1f}x real time"
    )
    if interrupted():
        tell("Interrupted. What was learned is kept.")
        raise typer.Exit(_INTERRUPTED)


@contextmanager
def _deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """The first Ctrl-C lets the showing finish, so that no worker stops half way. A second stops now."""
    presses = []

    def note(number: int, _: object) -> None:
        presses.append(number)
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield lambda: bool(presses)
    finally:
        signal.signal(signal.SIGINT, previous)
