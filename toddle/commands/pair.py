"""`toddle pair`."""

import socket
import sys
from enum import StrEnum
from typing import Annotated

import typer

from bus.address import DEFAULT_PORT, endpoint
from protocols.errors import ToddleError

pair = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Let a robot, a monitor or a worker on another computer join this computer's hub.",
)

_NEXT_COMMAND = {"robot": "onboard", "brain": "brain --no-hub"}


class Kind(StrEnum):
    robot = "robot"
    watcher = "watcher"
    teacher = "teacher"
    brain = "brain"


@pair.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call this key, such as laptop.")],
    kind: Annotated[
        Kind,
        typer.Option(
            "--as", help="A watcher only sees and hears; a teacher also drives; a brain runs workers."
        ),
    ] = Kind.robot,
    robot: Annotated[str, typer.Option(metavar="NAME", help="The one robot that the key is for.")] = "toddle",
    hub: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where others find the hub.  [default: this computer's name]"),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="First revoke any key of this name.")] = False,
) -> None:
    """On the hub's computer: make a key, and print the string to paste into `toddle pair join`."""
    from bus.keys import Grant, Keyring
    from protocols.topics import check_robot_name

    check_robot_name(robot)
    if not (name.isprintable() and 0 < len(name) <= 64):
        raise ToddleError("a key's name is 1 to 64 printable characters")
    hub = hub or f"{socket.gethostname()}:{DEFAULT_PORT}"
    endpoint(hub)
    keyring = Keyring()
    if replace:
        keyring.revoke(name)
    ticket = keyring.enrol(Grant(name, kind.value, robot), hub)
    typer.echo("On the other computer, run `toddle pair join` and paste this. Keep it secret.", err=True)
    typer.echo(ticket.as_text())
    listen = f"toddle brain --hub 0.0.0.0:{hub.split(':')[-1]}"
    typer.echo(f"The hub must listen to the network. Outside Docker: {listen}", err=True)


@pair.command()
def join(
    text: Annotated[
        str | None,
        typer.Argument(metavar="STRING", help="Leave it out to be asked, which keeps it out of the history."),
    ] = None,
) -> None:
    """On the other computer: store the key. Every command then finds it by itself."""
    from bus.keys import Keyring, Ticket

    if text is None:
        text = typer.prompt("Pairing string", hide_input=True) if sys.stdin.isatty() else sys.stdin.read()
    ticket = Ticket.from_text(text)
    Keyring().keep(ticket)
    grant = ticket.grant
    typer.echo(f"Paired as the {grant.kind} {grant.name}. Next:")
    typer.echo(
        f"  toddle {_NEXT_COMMAND.get(grant.kind, 'monitor')} --hub {ticket.address} --robot {grant.robot}"
    )


@pair.command()
def revoke(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """On the hub's computer: withdraw a key. A running hub cuts its connections within a second."""
    from bus.keys import Keyring

    if not Keyring().revoke(name):
        raise ToddleError(f"no key is called {name!r}: see `toddle pair list`")
    typer.echo(f"Revoked {name}.")


@pair.command("list")
def list_() -> None:
    """Show whom this computer's hub admits, and the hubs to which this computer has keys."""
    from bus.keys import Keyring

    keyring = Keyring()
    typer.echo(f"Keys: {keyring.path}", err=True)
    for grant in sorted(keyring.members().values(), key=lambda grant: grant.name):
        typer.echo(f"admits  {grant.name}: {grant.kind} of {grant.robot}")
    for ticket in keyring.tickets():
        if (grant := ticket.grant).kind != "owner":
            typer.echo(f"joins   {ticket.address} as {grant.name}: {grant.kind} of {grant.robot}")
