"""Device drivers. Each is imported only when the configuration names it, and its libraries with it."""

from onboard.config import RobotConfig
from onboard.devices import Body, Sensor, Speaker


def open_sensors(config: RobotConfig) -> list[Sensor]:
    sensors: list[Sensor] = []
    if config.camera:
        from onboard.drivers.file_camera import FileCamera

        sensors.append(FileCamera(config.camera))
    if config.microphone:
        from onboard.drivers.file_microphone import FileMicrophone

        sensors.append(FileMicrophone(config.microphone))
    return sensors


def open_speaker(config: RobotConfig) -> Speaker | None:
    from onboard.drivers.file_speaker import FileSpeaker

    return FileSpeaker(config.speaker.folder) if config.speaker else None


def open_body(config: RobotConfig) -> Body | None:
    from onboard.drivers.simulated import SimulatedBody

    return SimulatedBody(config.body.actions) if config.body else None
