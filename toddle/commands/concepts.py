"""`toddle concepts`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocols.errors import ToddleError
from toddle.commands import options

if TYPE_CHECKING:
    from protocols.care import Change
    from toddle import care

concepts = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="List, name, merge and forget concepts; back up and restore. The brain may be running or at rest.",
)

_LONGEST_NAME = 200

Concept = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**63 - 1)]
Hub = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="In place of --brain: the hub of a brain elsewhere.")
]
Robot = Annotated[str, typer.Option(metavar="NAME", help="With --hub: whose brain.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@concepts.command("list")
def list_(
    brain: options.Brain = None,
    hub: Hub = None,
    robot: Robot = "toddle",
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON for each concept.")] = False,
) -> None:
    """Show each concept: its id, how often it was shown, its states in each sense, and its name."""
    import msgspec

    from toddle import care

    cards = care.catalogue(_find(brain, hub, robot)).cards
    if as_json:
        for card in cards:
            typer.echo(json.dumps(msgspec.to_builtins(card)))
        return
    typer.echo("    id   shown   words   views   name" if cards else "No concepts yet.")
    for card in cards:
        words, views = (len(card.links.get(sense, ())) for sense in ("hearing", "sight"))
        typer.echo(f"{card.concept:6}  {card.met:6}  {words:6}  {views:6}   {card.name}".rstrip())


@concepts.command()
def name(
    concept: Concept,
    name: Annotated[str, typer.Argument(metavar="NAME", help="An empty one takes the name away.")],
    brain: options.Brain = None,
    hub: Hub = None,
    robot: Robot = "toddle",
) -> None:
    """Give a concept a name to display. No learner sees it."""
    from protocols.care import Rename

    if len(name) > _LONGEST_NAME or any(c < " " or "\ud800" <= c <= "\udfff" for c in name):
        raise ToddleError(f"a name is one line of text, of up to {_LONGEST_NAME} characters")
    _edit(_find(brain, hub, robot), Rename(concept=concept, name=name), f"Named concept {concept}.")


@concepts.command()
def merge(
    concept: Concept,
    into: Annotated[int, typer.Argument(metavar="INTO", min=0, max=2**63 - 1)],
    brain: options.Brain = None,
    hub: Hub = None,
    robot: Robot = "toddle",
) -> None:
    """Make two concepts one, for good."""
    from protocols.care import Merge

    _edit(_find(brain, hub, robot), Merge(concept=concept, into=into), f"Merged {concept} and {into}.")


@concepts.command()
def forget(concept: Concept, brain: options.Brain = None, hub: Hub = None, robot: Robot = "toddle") -> None:
    """Remove a concept. Its pictures and sound leave the brain's files, but not backups or recordings."""
    from protocols.care import Forget

    _edit(_find(brain, hub, robot), Forget(concept=concept), f"Forgot concept {concept}.")


@concepts.command()
def backup(
    destination: Annotated[Path, typer.Argument(metavar="NEW_DIR")], brain: options.Brain = None
) -> None:
    """Copy the brain as it is now. The copy is a brain too, which any command can open."""
    from brain.backup import back_up

    revision = back_up(options.brain_path(brain), destination)
    typer.echo(f"Backed up revision {revision:,} to {typer.format_filename(destination)}.")


@concepts.command()
def restore(
    backup: Annotated[Path, typer.Argument(metavar="BACKUP_DIR")],
    brain: options.Brain = None,
    yes: Yes = False,
) -> None:
    """Put a backup in the brain's place. A running brain carries on from it."""
    from brain import backup as backups
    from brain.folder import RECORD, BrainFolder

    BrainFolder.open(backup)
    path = options.brain_path(brain)
    if not yes and (path / RECORD).exists():
        typer.confirm(
            "All that the brain has learned since the backup will be lost. Go on?", abort=True, err=True
        )
    typer.echo(f"Restored revision {backups.restore(backup, path):,}.")


def _find(brain: Path | None, hub: str | None, robot: str) -> "care.Brain":
    from toddle.live.whereabouts import Whereabouts, find

    if hub is not None and brain is not None:
        raise ToddleError("give --brain or --hub, not both")
    if hub is not None:
        return Whereabouts(hub, robot)
    path = options.brain_path(brain)
    return find(path) or path


def _edit(brain: "care.Brain", change: "Change", report: str) -> None:
    from toddle import care

    care.edit(brain, change)
    typer.echo(report)
