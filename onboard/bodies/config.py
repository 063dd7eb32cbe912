"""The `[body]` table. deploy/arduino.toml explains each key."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from onboard.section import Section
from protocols.base import Name

SIMULATED = "simulated"

Degrees = Annotated[float, Meta(ge=-360, le=360)]


class Joint(Section, frozen=True, kw_only=True):
    """Angles are from the middle: a pan to the robot's left and a tilt up are positive."""

    min_deg: Degrees = -60.0
    max_deg: Degrees = 60.0
    max_speed_deg_s: Annotated[float, Meta(gt=0, le=1000)] = 90.0

    def __post_init__(self) -> None:
        if self.min_deg >= self.max_deg:
            raise ValueError("`min_deg` must be below `max_deg`")


class Motion(Section, frozen=True, kw_only=True):
    """What one action does. One that does nothing stops the body."""

    wheels_m_s: tuple[float, float] | None = None
    """Left and right."""
    duration_s: Annotated[float, Meta(gt=0, le=30)] = 1.0
    """For which the wheels turn. No single order may send the robot far."""
    to_deg: dict[Name, Degrees] = {}
    by_deg: dict[Name, Degrees] = {}


class BodyConfig(Section, frozen=True, kw_only=True):
    kind: Name
    port: str = ""
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] | None = None
    max_speed_m_s: Annotated[float, Meta(gt=0, le=2)] = 0.25
    """Slow enough to catch, and to cover only a hand's width in the half second that stopping may take."""
    options: dict[str, Any] = {}
    """The driver's own."""
    joints: dict[Name, Joint] = {}
    actions: dict[Name, dict[Name, Motion] | list[Name]] = msgspec.field(
        default_factory=lambda: {"body": ["forward", "backward", "left", "right", "stop"]}
    )
    """By effector. A simulated body needs only the names."""

    def __post_init__(self) -> None:
        if self.kind == SIMULATED:
            return
        if not self.port:
            raise ValueError("`port` is missing: `toddle doctor` lists the serial ports")
        for effector, motions in self.actions.items():
            if isinstance(motions, list):
                raise ValueError(f"`actions.{effector}` must be a table that gives each action a motion")
            for name, motion in motions.items():
                self._check(f"`actions.{effector}.{name}`", motion)

    @property
    def action_names(self) -> dict[str, list[str]]:
        return {effector: list(motions) for effector, motions in self.actions.items()}

    @property
    def motions(self) -> dict[tuple[str, str], Motion]:
        """By effector and name."""
        tables = {effector: table for effector, table in self.actions.items() if isinstance(table, dict)}
        return {(effector, name): table[name] for effector, table in tables.items() for name in table}

    def _check(self, action: str, motion: Motion) -> None:
        if not all(abs(speed) <= self.max_speed_m_s for speed in motion.wheels_m_s or ()):
            raise ValueError(f"{action} is faster than `max_speed_m_s`, which is {self.max_speed_m_s}")
        for joint in (*motion.to_deg, *motion.by_deg):
            if joint not in self.joints:
                raise ValueError(f"{action} moves `{joint}`, which is not among `joints`")
