"""The interface that a body implements, and the entry points by which bodies are found."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, ClassVar

import msgspec
from serial import Serial

from onboard.bodies.config import SIMULATED, BodyConfig
from onboard.section import Section, mistake
from protocols.errors import ToddleError

GROUP = "toddle.bodies"


@dataclass(frozen=True)
class Reading:
    touch: Mapping[str, float] = field(default_factory=dict)
    """From 0 to 1. Names that start with "bump", "cliff" or "drop" also stop the wheels."""
    joints_deg: Mapping[str, float] = field(default_factory=dict)
    wheels_m_s: tuple[float, float] | None = None


class BodyDriver(ABC):
    """One firmware's protocol, and nothing else: limits, timing, stopping and reopening are done for it.

    Calls may block until the port times out. They raise ValueError for an answer that is missing or garbled.
    """

    baud: ClassVar[int]
    Options: ClassVar[type[Any]] = Section
    """The dataclass or msgspec struct that `[body.options]` is checked against."""
    boot_s: ClassVar[float] = 0.5
    """How long to leave the firmware alone if it does not answer at first."""

    def __init__(self, port: Serial, options: Any) -> None:
        """The port is not open yet."""
        self.port = port
        self.options = options

    @property
    def joints(self) -> Collection[str]:
        return ()

    @property
    def has_wheels(self) -> bool:
        return True

    @abstractmethod
    def start(self) -> None:
        """Stop the wheels, first of all, and make the firmware ready. Called after each opening."""

    @abstractmethod
    def drive(self, left_m_s: float, right_m_s: float) -> None:
        """Repeated many times a second while the wheels turn, which feeds a firmware's watchdog."""

    @abstractmethod
    def sense(self) -> Reading: ...

    def aim(self, joints_deg: Mapping[str, float]) -> None:
        """Move these joints to these angles, each of which is a small step from the last."""
        raise NotImplementedError

    def finish(self) -> None:  # noqa: B027 - most firmware needs nothing
        """Called last, with the wheels already stopped."""


def kinds() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def make_driver(config: BodyConfig) -> BodyDriver:
    """Checks the configuration against the driver. The port is left closed."""
    try:
        driver_type: type[BodyDriver] = entry_points(group=GROUP)[config.kind].load()
    except KeyError:
        choices = ", ".join([*kinds(), SIMULATED])
        raise ToddleError(f"there is no body of kind {config.kind!r}: choose from {choices}") from None
    try:
        options = msgspec.convert(config.options, driver_type.Options)
    except msgspec.ValidationError as error:
        raise mistake("`body.options`", error) from None
    port = Serial(baudrate=config.baud or driver_type.baud, exclusive=True)
    port.port = config.port
    driver = driver_type(port, options)
    for joint in config.joints:
        if joint not in driver.joints:
            has = ", ".join(driver.joints) or "none"
            raise ToddleError(f"`body.joints`: this body has no joint `{joint}`. Its joints: {has}")
    if not driver.has_wheels and any(motion.wheels_m_s for motion in config.motions.values()):
        raise ToddleError("`body.actions` turns wheels, but `body.options` gives this body none")
    return driver
