"""A camera that shows a picture or plays a video."""

import asyncio
from collections.abc import Iterator
from itertools import count, repeat

import cv2
import numpy as np

from onboard.clock import Clock
from onboard.config import FileCameraConfig
from onboard.devices import Intake
from protocols.errors import ToddleError


class FileCamera:
    """A picture stays in view for good. A video ends, unless it is to repeat."""

    def __init__(self, config: FileCameraConfig) -> None:
        self._config = config
        if not config.path.is_file():
            raise ToddleError(f"{config.path}: there is no such file for the camera")
        self._still = cv2.haveImageReader(str(config.path))
        self._jpegs = self._picture() if self._still else self._video()

    async def run(self, intake: Intake, clock: Clock) -> None:
        start_s = clock.now_s()
        for index in count():
            jpeg = await asyncio.to_thread(next, self._jpegs, b"")
            if not jpeg:
                return
            t_s = start_s + index / self._config.rate_hz
            await clock.reach(t_s)
            intake.see(t_s, jpeg, still=self._still)

    def _picture(self) -> Iterator[bytes]:
        pixels = cv2.imdecode(np.fromfile(self._config.path, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise ToddleError(f"{self._config.path}: the picture is damaged")
        return repeat(self._compress(pixels))

    def _video(self) -> Iterator[bytes]:
        video = cv2.VideoCapture(str(self._config.path))
        if not video.grab() or not video.get(cv2.CAP_PROP_FPS) > 0:
            raise ToddleError(f"{self._config.path}: not a picture or a video that OpenCV can read")
        return self._sample(video)

    def _sample(self, video: cv2.VideoCapture) -> Iterator[bytes]:
        """The frame that is showing at each tick of the camera's own rate."""
        frames_per_tick = video.get(cv2.CAP_PROP_FPS) / self._config.rate_hz
        showing = 0
        for tick in count():
            while showing < round(tick * frames_per_tick):
                showing += 1
                if not video.grab() and not (
                    self._config.repeat and video.open(str(self._config.path)) and video.grab()
                ):
                    return
            yield self._compress(video.retrieve()[1])

    def _compress(self, pixels: cv2.typing.MatLike) -> bytes:
        height, width = pixels.shape[:2]
        scale = self._config.longest_side_px / max(height, width)
        if scale < 1:
            size = (max(1, round(width * scale)), max(1, round(height * scale)))
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self._config.jpeg_quality])[
            1
        ].tobytes()
