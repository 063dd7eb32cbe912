"""`toddle reproduce`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from protocols.errors import ToddleError
from toddle.commands import options
from toddle.reproduce import EXPERIMENTS


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(EXPERIMENTS)}.")],
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", exists=True, help="The experiment's data: a folder, or for letters a text."
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write NAME.png.")
    ] = Path(),
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Repeats, each with the next seed.")
    ] = None,
    seed: options.Seed = None,
) -> None:
    """Rerun one of the papers' experiments: print our figures beside theirs, and draw the plot."""
    if name not in EXPERIMENTS:
        raise ToddleError(f"there is no experiment {name!r}. Choose from: {', '.join(EXPERIMENTS)}")
    from rich.console import Console
    from rich.table import Table

    from toddle.commands.terminal import printable, tell
    from toddle.reproduce.experiment import Options, Report

    tell(f"Running {name}...")
    report: Report = import_module(EXPERIMENTS[name]).run(Options(data, seed or 0, runs))
    console, table = Console(markup=False, emoji=False, highlight=False), Table(*report.columns)
    for row in report.rows:
        table.add_row(*map(printable, row))
    console.out(printable(report.title))
    console.print(table)
    for note in report.notes:
        console.out(printable(note))
    if report.figure:
        path = out / f"{name}.png"
        try:
            out.mkdir(parents=True, exist_ok=True)
            report.figure.savefig(path)
        except OSError as error:
            raise ToddleError(f"cannot write {path}: {error.strerror}") from error
        console.out(printable(f"Plot: {path}"))
