"""Options that several commands share. The default of each is None, or False for a flag."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from brain.folder import BrainFolder

Brain = Annotated[
    Path | None,
    typer.Option("--brain", metavar="DIR", help="The brain's folder.  [default: in your data directory]"),
]
Senses = Annotated[
    str | None,
    typer.Option(
        "--senses",
        metavar="NAME",
        help="For a newborn: pretrained or builtin.  [default: pretrained; in the demo, builtin]",
    ),
]
Seed = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Seed for all that is random."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
Frozen = Annotated[bool, typer.Option("--frozen", help="Learn nothing.")]
Log = Annotated[
    Path | None,
    typer.Option(
        "--log",
        metavar="FILE.jsonl",
        dir_okay=False,
        help="Write a row for each lesson, scored before it is learned.",
    ),
]


def brain_path(option: Path | None) -> Path:
    """The folder that --brain names. Without one, the user's default, which is printed on stderr."""
    if option is not None:
        return option
    from platformdirs import user_data_path

    path = user_data_path("toddle", appauthor=False) / "brain"
    typer.echo(f"Brain: {path}", err=True)
    return path


def brain_to_teach(
    path: Path, *, overrides: list[str] | None = None, seed: int | None = None, senses: str | None = None
) -> "BrainFolder":
    """Opens the brain or creates it. Of a newborn, says on stderr what it will keep."""
    from toddle.birth import open_or_create_brain

    folder = open_or_create_brain(path, overrides=overrides, seed=seed, senses=senses)
    if folder.newborn:
        kept = "Of sound and pictures, it keeps only lessons' crops and word clips."
        typer.echo(f"A new brain, in {typer.format_filename(path)}. {kept}", err=True)
    return folder
