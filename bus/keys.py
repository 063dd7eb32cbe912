"""The keys on this computer: its hub's own, those that its hub admits, and its tickets to any hub."""

import base64
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Self, TypeVar, get_args

import msgspec
import zmq
from zmq.utils import z85

from bus.sockets import log
from protocols.control import Hello
from protocols.errors import ToddleError
from protocols.topics import Role

Kind = Literal["robot", "watcher", "teacher", "brain", "owner"]
Record = TypeVar("Record")

_ROLES: dict[Kind, tuple[Role, ...]] = {
    "robot": ("robot",),
    "watcher": ("watcher",),
    "teacher": ("teacher", "watcher"),
    "brain": ("worker", "associator", "watcher"),
    "owner": get_args(Role),
}
_TICKET_PREFIX = "toddle1."


class Grant(msgspec.Struct, frozen=True):
    """What the holder of a key may be."""

    name: str
    kind: Kind
    robot: str | None
    """None: any."""

    def objection(self, hello: Hello) -> str:
        """Why the holder may not be what the hello claims; empty if it may."""
        if hello.role not in _ROLES[self.kind]:
            return f"{self.name} is paired as a {self.kind}, and may not join as a {hello.role}"
        if self.robot not in (None, hello.robot):
            return f"{self.name} is paired for the robot {self.robot}, not for {hello.robot}"
        return ""


_OWNER = Grant("the hub's own computer", "owner", None)


class Ticket(msgspec.Struct, frozen=True):
    """All that a client needs to join one hub. Keys are in Z85, as ZeroMQ takes them."""

    address: str
    """Only a hint: a hub is known by its key, wherever it has moved."""
    hub_key: str
    secret: str
    grant: Grant

    def __post_init__(self) -> None:
        for key in (self.hub_key, self.secret):
            _check_key(key)

    def __repr__(self) -> str:
        return f"<ticket of {self.grant.name}>"

    def as_text(self) -> str:
        packed = msgspec.msgpack.encode(self)
        checked = zlib.crc32(packed).to_bytes(4) + packed
        return _TICKET_PREFIX + base64.urlsafe_b64encode(checked).decode().rstrip("=")

    @classmethod
    def from_text(cls, text: str) -> Self:
        with suppress(ValueError, msgspec.DecodeError):
            checked = base64.urlsafe_b64decode("".join(text.split()).removeprefix(_TICKET_PREFIX) + "==")
            if zlib.crc32(checked[4:]).to_bytes(4) == checked[:4]:
                return msgspec.msgpack.decode(checked[4:], type=cls)
        raise ToddleError("that is not a whole pairing string: paste all that `toddle pair add` printed")


class HubSecrets(msgspec.Struct, frozen=True):
    hub: str
    owner: str
    """With which the programs on the hub's own computer join it."""

    def __post_init__(self) -> None:
        for key in (self.hub, self.owner):
            _check_key(key)

    def __repr__(self) -> str:
        return "<hub secrets>"


class Keyring:
    """The folder that TODDLE_KEYS names, or one in the user's configuration. Only its owner can read it."""

    def __init__(self) -> None:
        if named := os.environ.get("TODDLE_KEYS"):
            self.path = Path(named)
        else:
            from platformdirs import user_config_path

            self.path = user_config_path("toddle", appauthor=False) / "keys"
        self._members = self.path / "hub" / "members"
        self._tickets = self.path / "tickets"
        self._grants: dict[Path, Grant | None] = {}

    def hub_secrets(self) -> HubSecrets:
        """Made on first use."""
        path = self.path / "hub" / "secrets.json"
        with self._naming_the_folder():
            if not path.exists():
                with suppress(FileExistsError):  # Of two that race, both go on with the winner's.
                    self._write(path, HubSecrets(_new_secret(), _new_secret()), replace=False)
        if secrets := _read(path, HubSecrets):
            return secrets
        raise ToddleError(f"cannot read the hub's keys in {path}. Delete the file to pair everything afresh")

    def admit_owner(self, address: str) -> dict[str, Grant]:
        """Leave the ticket with which this user's programs join this user's hub. Returns its admission."""
        secrets = self.hub_secrets()
        self.keep(Ticket(address, public_key(secrets.hub), secrets.owner, _OWNER))
        return {public_key(secrets.owner): _OWNER}

    def members(self) -> dict[str, Grant]:
        """By public key. Only files that are new since the last call are read, so a hub can call it often."""
        self._grants = {
            path: self._grants[path] if path in self._grants else _read(path, Grant)
            for path in self._members.glob("[0-9a-f]" * 64 + ".json")
        }
        return {z85.encode(bytes.fromhex(p.stem)).decode(): g for p, g in self._grants.items() if g}

    def enrol(self, grant: Grant, address: str) -> Ticket:
        """The hub's side keeps only the public half of the new key."""
        if any(member.name == grant.name for member in self.members().values()):
            raise ToddleError(f"{grant.name} is paired already: revoke it first, or choose another name")
        ticket = Ticket(address, public_key(self.hub_secrets().hub), _new_secret(), grant)
        with self._naming_the_folder():
            self._write(self._member_path(public_key(ticket.secret)), grant)
        return ticket

    def revoke(self, name: str) -> bool:
        """False if no one has that name."""
        keys = [key for key, grant in self.members().items() if grant.name == name]
        with self._naming_the_folder():
            for key in keys:
                self._member_path(key).unlink(missing_ok=True)
        return bool(keys)

    def keep(self, ticket: Ticket) -> None:
        """It takes the place of an earlier ticket with the same hub and name."""
        stem = f"{z85.decode(ticket.hub_key).hex()[:16]}-{zlib.crc32(ticket.grant.name.encode()):08x}"
        with self._naming_the_folder():
            self._write(self._tickets / f"{stem}.json", ticket)

    def tickets(self) -> list[Ticket]:
        return [ticket for path in sorted(self._tickets.glob("*.json")) if (ticket := _read(path, Ticket))]

    def tickets_for(self, address: str, hello: Hello) -> list[Ticket]:
        """Those worth trying, the likeliest first. Trying is safe: a hub proves its key before we show ours.

        A ticket that does not allow the hello is left out if another to its hub does.
        """
        tickets = sorted(self.tickets(), key=lambda ticket: ticket.address != address)
        open_hubs = {ticket.hub_key for ticket in tickets if not ticket.grant.objection(hello)}
        return [t for t in tickets if t.hub_key not in open_hubs or not t.grant.objection(hello)]

    def _member_path(self, key: str) -> Path:
        return self._members / f"{z85.decode(key).hex()}.json"

    @contextmanager
    def _naming_the_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ToddleError(f"cannot keep keys in {self.path}: {error.strerror}") from error

    def _write(self, path: Path, record: object, *, replace: bool = True) -> None:
        for folder in reversed([folder for folder in path.parents if folder.is_relative_to(self.path)]):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")  # Readable by its owner only.
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(msgspec.json.encode(record) + b"\n")
                file.flush()
                os.fsync(descriptor)
            (os.replace if replace else os.link)(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)


def public_key(secret: str) -> str:
    return zmq.curve_public(secret.encode()).decode()


def _new_secret() -> str:
    return zmq.curve_keypair()[1].decode()


def _check_key(key: str) -> None:
    if len(key) != 40 or not set(key.encode()) <= set(z85.Z85CHARS):
        raise ValueError("a key is 40 characters of Z85")


def _read(path: Path, type_: type[Record]) -> Record | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=type_)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        log.warning("cannot read the key in %s: %s", path, error)
        return None
