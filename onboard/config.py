"""The TOML file that describes a robot. deploy/robot.toml explains each key."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from bus.address import DEFAULT_ADDRESS
from protocols.base import Name
from protocols.errors import ToddleError
from protocols.topics import DEFAULT_ROBOT


class _Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class FileCameraConfig(_Section, frozen=True, kw_only=True):
    kind: Literal["file"]
    path: Path
    repeat: bool = False
    rate_hz: Annotated[float, Meta(ge=1, le=60)] = 10.0
    """Below one frame a second, the brain takes sight for lost."""
    longest_side_px: Annotated[int, Meta(ge=32, le=2048)] = 640
    """Sight needs no more, and a frame this size crosses Wi-Fi in a few milliseconds."""
    jpeg_quality: Annotated[int, Meta(ge=10, le=100)] = 85


class FileMicrophoneConfig(_Section, frozen=True, kw_only=True):
    kind: Literal["file"]
    path: Path
    repeat: bool = False
    block_s: Annotated[float, Meta(ge=0.005, le=0.5)] = 0.02
    """Each block adds its length to the robot's reaction time."""


class FileSpeakerConfig(_Section, frozen=True, kw_only=True):
    kind: Literal["file"]
    folder: Path


class SimulatedBodyConfig(_Section, frozen=True, kw_only=True):
    kind: Literal["simulated"]
    actions: dict[Name, list[Name]] = msgspec.field(
        default_factory=lambda: {"body": ["forward", "backward", "left", "right", "stop"]}
    )


class RobotConfig(_Section, frozen=True, kw_only=True):
    name: str = DEFAULT_ROBOT
    hub: str = DEFAULT_ADDRESS
    echo_s: Annotated[float, Meta(ge=0, le=10)] = 0.3
    """How long the robot's voice outlasts its playback: the sound card's delay and a room's echo."""
    hold_s: Annotated[float, Meta(ge=1, le=3600)] = 30.0
    """A teach or ask key lets go after this long, unless it is pressed anew. Longer than any one lesson."""
    camera: FileCameraConfig | None = None
    microphone: FileMicrophoneConfig | None = None
    speaker: FileSpeakerConfig | None = None
    body: SimulatedBodyConfig | None = None


def load_config(path: Path) -> RobotConfig:
    """Paths in the file are relative to its folder."""

    def locate(_: type, value: Any) -> Path:
        return path.parent / Path(value).expanduser()

    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8")), RobotConfig, dec_hook=locate)
    except OSError as error:
        raise ToddleError(f"{path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ToddleError(f"{path}: {str(error).replace('`$.', '`')}") from None
