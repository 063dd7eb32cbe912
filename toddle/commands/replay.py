"""`toddle replay`."""

import secrets
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocols.errors import ToddleError
from toddle.commands import options

if TYPE_CHECKING:
    from brain.folder import BrainFolder
    from toddle.lesson_log import LessonLog
    from toddle.recording.tape import Entry, Tape

_STEPS = 100


def replay(
    file: Annotated[Path, typer.Argument(metavar="RECORDING.mcap")],
    brain: options.Brain = None,
    senses: options.Senses = None,
    seed: options.Seed = None,
    overrides: options.Overrides = None,
    frozen: options.Frozen = False,
    log: options.Log = None,
    foxglove: Annotated[
        Path | None,
        typer.Option(metavar="NEW.mcap", help="Teach nothing: write a copy that Foxglove can show."),
    ] = None,
) -> None:
    """Play a recording to a brain, as fast as the CPU goes.

    Creates the brain, or continues it. Nothing is sent on the bus, so no robot moves.
    """
    from toddle.commands.terminal import tell
    from toddle.lesson_log import LessonLog
    from toddle.recording.foxglove import export
    from toddle.recording.tape import Tape

    tape = Tape(file)
    rest = iter(tape)
    if (first := next(rest, None)) is None:
        raise ToddleError(f"{file} holds no message from Toddle's bus. {tape.flaw}".strip())
    entries = _with_progress(tape, chain([first], rest))
    if foxglove:
        export(entries, foxglove)
        typer.echo(f"Wrote {typer.format_filename(foxglove)}.")
    else:
        lesson_log = LessonLog(log) if log else None
        path = options.brain_path(brain)
        folder = options.brain_to_teach(path, overrides=overrides, seed=seed, senses=senses)
        _teach(folder, (e for e in entries if e.envelope.robot == first.envelope.robot), frozen, lesson_log)
    if tape.refused:
        tell(f"Skipped {tape.refused:,} messages that were malformed or of another version.")
    if tape.flaw:
        tell(f"{tape.flaw}.")


def _with_progress(tape: "Tape", entries: Iterable["Entry"]) -> Iterator["Entry"]:
    from toddle.commands.terminal import progress

    with progress("Replaying", _STEPS) as step:
        steps = 0
        for entry in entries:
            yield entry
            while steps < min(_STEPS, _STEPS * tape.position_bytes // max(1, tape.size_bytes)):
                steps += 1
                step()


def _teach(folder: "BrainFolder", entries: Iterable["Entry"], frozen: bool, log: "LessonLog | None") -> None:
    from protocols.mind import Lesson
    from toddle.commands.tally import Tally
    from toddle.inprocess import running
    from toddle.recording.player import Player

    tally = Tally()
    with running(folder, learning=not frozen) as runner:
        player = Player(runner, salt=0 if folder.newborn else secrets.randbits(52))
        for answer in player.play(entry.envelope.body for entry in entries):
            if isinstance(answer, Lesson):
                tally.add(answer)
                if log:
                    log.write(answer)
    typer.echo(f"Replayed {player.played_s:,.1f} s")
    tally.report()
