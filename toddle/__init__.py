"""Toddle's public names. Each loads on first use, so the command and the robot start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brain.hmm.cascade import Cascade
    from brain.hmm.categorical import CategoricalHMM
    from brain.hmm.gaussian import GaussianHMM
    from brain.sail.memory import AssociativeMemory
    from onboard.bodies.driver import BodyDriver, Reading
    from toddle import messages
    from toddle.client import Client

__all__ = [
    "AssociativeMemory",
    "BodyDriver",
    "Cascade",
    "CategoricalHMM",
    "Client",
    "GaussianHMM",
    "Reading",
    "messages",
]

_HOMES = {
    "AssociativeMemory": "brain.sail.memory",
    "BodyDriver": "onboard.bodies.driver",
    "Cascade": "brain.hmm.cascade",
    "CategoricalHMM": "brain.hmm.categorical",
    "Client": "toddle.client",
    "GaussianHMM": "brain.hmm.gaussian",
    "Reading": "onboard.bodies.driver",
}


def __getattr__(name: str) -> Any:
    if name == "messages":
        return import_module("toddle.messages")
    if name not in _HOMES:
        raise AttributeError(f"module 'toddle' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
