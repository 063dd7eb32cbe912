"""What is plugged into this computer, under the names that a robot's file takes."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from protocols.errors import ToddleError

_CAMERA_NUMBERS = range(4)  # Only Linux can list its cameras without opening them.


def inventory() -> dict[str, list[str]]:
    from onboard.bodies.driver import kinds

    return {"Cameras": _cameras(), **_sound(), "Serial ports": _ports(), "Kinds of body": kinds()}


def _cameras() -> list[str]:
    if sys.platform == "linux":
        return _with_lasting_names(Path("/dev").glob("video*"), Path("/dev/v4l")) + _ribbon_cameras()
    from onboard.config import OpenCvCameraConfig
    from onboard.drivers.video_sources import OpenCvSource, prepare
    from onboard.supervision import Fault

    prepare("0")
    found = []
    for number in map(str, _CAMERA_NUMBERS):
        with suppress(Fault):
            OpenCvSource(OpenCvCameraConfig(), number).close()
            found.append(number)
    return found


def _ribbon_cameras() -> list[str]:
    try:
        from picamera2 import Picamera2
    except ImportError:
        return []
    cameras = enumerate(Picamera2.global_camera_info())
    return [f'{number} with kind = "picamera2" ({camera["Model"]})' for number, camera in cameras]


def _sound() -> dict[str, list[str]]:
    try:
        from onboard.drivers.portaudio import LIBRARY, names
    except ToddleError:
        return {}  # Trying the microphone names the fix.
    with LIBRARY.use() as audio:
        return {
            "Microphones": list(names(audio, "input").values()),
            "Speakers": list(names(audio, "output").values()),
        }


def _ports() -> list[str]:
    from serial.tools.list_ports import comports

    return _with_lasting_names((Path(port.device) for port in comports()), Path("/dev/serial"))


def _with_lasting_names(nodes: Iterable[Path], links: Path) -> list[str]:
    """Each with the names under `links` that survive a reboot."""
    lasting = sorted(links.glob("by-*/*"))
    return [
        " = ".join(map(str, [node, *(link for link in lasting if link.resolve() == node)]))
        for node in sorted(nodes)
    ]
