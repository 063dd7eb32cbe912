"""What the tables of a robot's TOML file have in common."""

import msgspec

from protocols.errors import ToddleError


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


def mistake(where: object, error: Exception) -> ToddleError:
    """msgspec's complaint, with its path spelt as in the file."""
    return ToddleError(f"{where}: {str(error).replace('`$.', '`')}")
