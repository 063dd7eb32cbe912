"""The associator's tunable numbers."""

from typing import Annotated

import msgspec
from msgspec import Meta

from protocols.base import Name

Window = Annotated[float, Meta(ge=0, le=60)]
Weight = Annotated[float, Meta(ge=0, le=100)]


class SailSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    reward_mode: bool = False
    """Try untaught actions. Off, the robot only ever does what it was taught."""
    actions: tuple[Name, ...] = ()
    """What the body may try in reward mode, beside the actions that a teacher has imposed."""
