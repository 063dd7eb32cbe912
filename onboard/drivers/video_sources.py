"""Where live pictures come from. Every call may block."""

import os
import re
import sys
import time
from pathlib import Path
from typing import Protocol

import cv2
from cv2.typing import MatLike

from onboard.config import LiveCameraConfig, PiCameraConfig
from onboard.settings import SETTINGS
from onboard.supervision import Fault

_NO_CAMERA = {
    "darwin": "Allow your terminal in System Settings > Privacy & Security > Camera",
    "win32": "Close other programs that use it, and allow desktop apps in Settings > Privacy > Camera",
}.get(sys.platform, "Plug it in, and close other programs that use it; `toddle doctor` lists the cameras")
NO_FRAMES = 'it gives no pictures. A Raspberry Pi ribbon camera needs kind = "picamera2"'


class Source(Protocol):
    granted: str
    """The format and rate that the device agreed to."""
    is_sensor: bool
    """Its pictures always differ, if only by noise, so one that repeats is stale."""

    def grab(self) -> None:
        """Wait for the next frame, at little cost."""

    def retrieve(self) -> MatLike | None:
        """The frame last grabbed, as BGR. None if it is damaged."""

    def close(self) -> None: ...


def open_source(config: LiveCameraConfig, device: str) -> Source:
    return (PiSource if isinstance(config, PiCameraConfig) else OpenCvSource)(config, device)


def without_password(device: str) -> str:
    return re.sub(r"//.*@|\?.*", lambda secret: "//" if secret[0].startswith("//") else "", device)


def prepare(device: str) -> None:
    """On the main thread, the only one on which macOS asks the user for leave to use a camera."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # A fault is reported once, not at each retry.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # OpenCV moved the function after 4.11.
    if sys.platform == "darwin" and device.isdecimal():
        cv2.VideoCapture(int(device)).release()


class OpenCvSource:
    """A camera by number or path, a stream by URL, or a video file, which plays in real time and repeats."""

    def __init__(self, config: LiveCameraConfig, device: str) -> None:
        self._device = device
        is_url = "://" in device
        self._is_file = not is_url and not device.isdecimal() and os.path.isfile(device)  # noqa: PTH113
        self.is_sensor = not (is_url or self._is_file)
        self._capture = capture = cv2.VideoCapture()
        if not self.is_sensor:
            if not self._open_recording():
                raise Fault("nothing answers with video there" if is_url else "OpenCV cannot read this file")
        else:
            self._open_camera()
            # Uncompressed, two cameras on one USB bus get half their rate, or nothing.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width_px * (1 + config.side_by_side))
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height_px)
            capture.set(cv2.CAP_PROP_FPS, config.rate_hz)
        code = (int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
        self.granted = code if code.isprintable() else "video"
        self._frame_s = 1 / max(1.0, capture.get(cv2.CAP_PROP_FPS))
        self._due_s = time.monotonic()
        self._worked = False

    def grab(self) -> None:
        if self._is_file:
            time.sleep(max(0.0, self._due_s - time.monotonic()))
            self._due_s = max(self._due_s + self._frame_s, time.monotonic())
        if not (self._capture.grab() or (self._is_file and self._open_recording() and self._capture.grab())):
            raise Fault("its pictures have stopped" if self._worked or not self.is_sensor else NO_FRAMES)
        self._worked = True

    def retrieve(self) -> MatLike | None:
        whole, pixels = self._capture.retrieve()
        return pixels if whole else None

    def close(self) -> None:
        self._capture.release()

    def _open_recording(self) -> bool:
        options = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: round(1000 * SETTINGS.opening_s),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: round(1000 * SETTINGS.stall_s),
            cv2.CAP_PROP_N_THREADS: 1,  # Each further thread holds a frame back.
        }
        return self._capture.open(self._device, cv2.CAP_FFMPEG, [n for pair in options.items() for n in pair])

    def _open_camera(self) -> None:
        if self._device.isdecimal():
            opened, node = self._capture.open(int(self._device)), Path(f"/dev/video{self._device}")
        else:
            node = Path(self._device).resolve()  # anew each time: a by-id name follows the camera's number
            opened = self._capture.open(str(node), cv2.CAP_V4L2)
        if not opened and node.exists() and not os.access(node, os.R_OK | os.W_OK):
            raise Fault("permission denied. Run `sudo usermod -aG video $USER`, and log in again")
        if not opened:
            raise Fault(f"it cannot be opened. {_NO_CAMERA}")


class PiSource:
    """A Raspberry Pi ribbon camera."""

    is_sensor = True
    granted = "RGB888"

    def __init__(self, config: LiveCameraConfig, device: str) -> None:
        try:
            from picamera2 import Picamera2
        except ImportError as error:
            raise Fault(
                f"{error}. Run `sudo apt install python3-picamera2`, and use an environment that was made "
                "with --system-site-packages"
            ) from None
        try:
            self._camera = camera = Picamera2(int(device))
        except (RuntimeError, IndexError, ValueError):
            raise Fault("it cannot be opened. Check the ribbon with `rpicam-hello --list-cameras`") from None
        # libcamera's RGB888 lies in memory as blue, green, red, which is OpenCV's order.
        main = {"size": (config.width_px * (1 + config.side_by_side), config.height_px), "format": "RGB888"}
        try:
            camera.configure(camera.create_video_configuration(main, controls={"FrameRate": config.rate_hz}))
            camera.start()
        except RuntimeError as error:
            camera.close()
            raise Fault(str(error)) from None
        self._pixels: MatLike | None = None

    def grab(self) -> None:
        self._pixels = self._camera.capture_array("main")

    def retrieve(self) -> MatLike | None:
        return self._pixels

    def close(self) -> None:
        self._camera.close()
