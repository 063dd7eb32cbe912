"""`toddle demo`."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from toddle.commands import options


def demo(
    stay: Annotated[
        bool, typer.Option("--stay", help="Then keep the room open, to teach the robot from the page.")
    ] = False,
    brain: Annotated[
        Path | None,
        typer.Option("--brain", metavar="DIR", help="Keep the brain here.  [default: a temporary folder]"),
    ] = None,
    senses: options.Senses = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    frozen: options.Frozen = False,
    log: options.Log = None,
) -> None:
    """Watch a simulated robot learn the names of toys.

    The bus and the brain are the real ones. Its senses are builtin unless you say otherwise, so it needs no
    device and no download.
    """
    from bus import loop
    from toddle.birth import open_or_create_brain
    from toddle.lesson_log import LessonLog
    from toddle.live.conductor import conduct

    lesson_log = LessonLog(log) if log else None
    with ExitStack() as stack:
        path = brain or Path(stack.enter_context(TemporaryDirectory(prefix="toddle-demo-"))) / "brain"
        open_or_create_brain(
            path, overrides=overrides or (), seed=seed, senses=senses, usual_senses="builtin"
        )
        loop.run(conduct(path, seed or 0, learning=not frozen, log=lesson_log, stay=stay))
