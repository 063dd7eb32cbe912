"""The TOML file that describes a robot. The examples in deploy/ explain each key."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from bus.address import DEFAULT_ADDRESS, endpoint
from onboard.bodies.config import BodyConfig
from onboard.section import Section, mistake
from protocols.errors import ToddleError
from protocols.topics import DEFAULT_ROBOT, check_robot_name

Pixels = Annotated[int, Meta(ge=32, le=4096)]


class Device(str):
    """A camera's number, its path, a video file or a URL."""


class CameraConfig(Section, frozen=True, kw_only=True, tag_field="kind"):
    side_by_side: bool = False
    """Each picture holds the left view and then the right."""
    rate_hz: Annotated[float, Meta(ge=1, le=60)] = 10.0
    """Below one frame a second, the brain takes sight for lost."""
    longest_side_px: Annotated[int, Meta(ge=32, le=2048)] = 640
    """Sight needs no more, and a frame this size crosses Wi-Fi in a few milliseconds."""
    jpeg_quality: Annotated[int, Meta(ge=10, le=100)] = 85


class FileCameraConfig(CameraConfig, frozen=True, kw_only=True, tag="file"):
    path: Path
    repeat: bool = False


class LiveCameraConfig(CameraConfig, frozen=True, kw_only=True):
    device: Device = Device("0")
    right: Device | None = None
    width_px: Pixels = 640
    height_px: Pixels = 480
    """Of one view, asked of the device."""

    def __post_init__(self) -> None:
        if self.right and self.side_by_side:
            raise ValueError("a stereo camera has either `right` or `side_by_side`, not both")


class OpenCvCameraConfig(LiveCameraConfig, frozen=True, kw_only=True, tag="opencv"):
    pass


class PiCameraConfig(LiveCameraConfig, frozen=True, kw_only=True, tag="picamera2"):
    pass


class MicrophoneConfig(Section, frozen=True, kw_only=True, tag_field="kind"):
    block_s: Annotated[float, Meta(ge=0.005, le=0.5)] = 0.02
    """Each block adds its length to the robot's reaction time."""


class FileMicrophoneConfig(MicrophoneConfig, frozen=True, kw_only=True, tag="file"):
    path: Path
    repeat: bool = False


class PortAudioMicrophoneConfig(MicrophoneConfig, frozen=True, kw_only=True, tag="portaudio"):
    device: str = ""
    channels: Literal[1, 2] = 1


class FileSpeakerConfig(Section, frozen=True, kw_only=True, tag_field="kind", tag="file"):
    folder: Path


class PortAudioSpeakerConfig(Section, frozen=True, kw_only=True, tag_field="kind", tag="portaudio"):
    device: str = ""
    volume: Annotated[float, Meta(ge=0, le=1)] = 1.0


class RobotConfig(Section, frozen=True, kw_only=True):
    name: str = DEFAULT_ROBOT
    hub: str = DEFAULT_ADDRESS
    echo_s: Annotated[float, Meta(ge=0, le=10)] = 0.3
    """How long the robot's voice outlasts its playback: the sound card's delay and a room's echo."""
    hold_s: Annotated[float, Meta(ge=1, le=3600)] = 30.0
    """A teach or ask key lets go after this long, unless it is pressed anew. Longer than any one lesson."""
    camera: FileCameraConfig | OpenCvCameraConfig | PiCameraConfig | None = None
    microphone: FileMicrophoneConfig | PortAudioMicrophoneConfig | None = None
    speaker: FileSpeakerConfig | PortAudioSpeakerConfig | None = None
    body: BodyConfig | None = None


_THIS_COMPUTER = RobotConfig(
    camera=OpenCvCameraConfig(), microphone=PortAudioMicrophoneConfig(), speaker=PortAudioSpeakerConfig()
)


def choose_config(path: Path | None, *, hub: str | None, name: str | None) -> RobotConfig:
    """The file's robot, or else this computer, with what the command line puts in place of its own."""
    config = load_config(path) if path else _THIS_COMPUTER
    config = msgspec.structs.replace(config, hub=hub or config.hub, name=name or config.name)
    check_robot_name(config.name)
    endpoint(config.hub)
    return config


def load_config(path: Path) -> RobotConfig:
    """Paths in the file are relative to its folder."""

    def locate(kind: type, value: Any) -> object:
        if kind is Device and (str(value).isdecimal() or "://" in str(value)):
            return Device(value)
        return kind(path.absolute().parent / Path(value).expanduser())

    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8")), RobotConfig, dec_hook=locate)
    except OSError as error:
        raise ToddleError(f"{path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise mistake(path, error) from None
