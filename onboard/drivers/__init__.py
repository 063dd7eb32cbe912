"""Device drivers. Each is imported only when the configuration names it, and its libraries with it."""

from dataclasses import dataclass, field

from onboard.bodies.config import SIMULATED
from onboard.config import (
    FileCameraConfig,
    FileMicrophoneConfig,
    FileSpeakerConfig,
    RobotConfig,
)
from onboard.devices import Body, Sensor, Speaker


@dataclass
class Devices:
    recordings: list[Sensor] = field(default_factory=list)
    """Files, which start once there is a hub to hear them, and may end."""
    live: list[Sensor] = field(default_factory=list)
    """All that keeps real devices going. It starts at once and never ends."""
    speaker: Speaker | None = None
    body: Body | None = None


def open_devices(config: RobotConfig) -> Devices:
    """A mistake in the configuration or the install raises. A missing device is a fault, reported later."""
    devices = Devices()
    for add in (_add_body, _add_camera, _add_microphone, _add_speaker):
        add(config, devices)
    return devices


def _add_camera(config: RobotConfig, devices: Devices) -> None:
    if isinstance(config.camera, FileCameraConfig):
        from onboard.drivers.file_camera import FileCamera

        devices.recordings.append(FileCamera(config.camera))
    elif config.camera:
        from onboard.drivers.camera import Camera

        camera = Camera(config.camera)
        devices.live += [camera, *camera.eyes]


def _add_microphone(config: RobotConfig, devices: Devices) -> None:
    if isinstance(config.microphone, FileMicrophoneConfig):
        from onboard.drivers.file_microphone import FileMicrophone

        devices.recordings.append(FileMicrophone(config.microphone))
    elif config.microphone:
        from onboard.drivers.microphone import Microphone

        devices.live.append(Microphone(config.microphone))


def _add_speaker(config: RobotConfig, devices: Devices) -> None:
    if isinstance(config.speaker, FileSpeakerConfig):
        from onboard.drivers.file_speaker import FileSpeaker

        devices.speaker = FileSpeaker(config.speaker.folder)
    elif config.speaker:
        from onboard.drivers.speaker import PortAudioSpeaker

        devices.speaker = speaker = PortAudioSpeaker(config.speaker)
        devices.live.append(speaker)


def _add_body(config: RobotConfig, devices: Devices) -> None:
    if config.body and config.body.kind == SIMULATED:
        from onboard.drivers.simulated import SimulatedBody

        devices.body = SimulatedBody(config.body.action_names)
    elif config.body:
        from onboard.bodies.serial_body import SerialBody

        devices.body = body = SerialBody(config.body)
        devices.live.append(body)
