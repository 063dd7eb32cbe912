"""A camera that shows a picture or plays a video."""

import asyncio
from collections.abc import Iterator
from itertools import count, repeat

import cv2
import numpy as np

from onboard.clock import Clock
from onboard.config import FileCameraConfig
from onboard.devices import Intake
from onboard.drivers.jpeg import JpegMaker
from protocols.errors import ToddleError


class FileCamera:
    """A picture stays in view for good. A video ends, unless it is to repeat."""

    def __init__(self, config: FileCameraConfig) -> None:
        self._config = config
        self._maker = JpegMaker(config)
        if not config.path.is_file():
            raise ToddleError(f"{config.path}: there is no such file for the camera")
        self._still = cv2.haveImageReader(str(config.path))
        self._jpegs = self._picture() if self._still else self._video()

    async def run(self, intake: Intake, clock: Clock) -> None:
        start_s = clock.now_s()
        for index in count():
            left, right = await asyncio.to_thread(next, self._jpegs, (b"", b""))
            if not left:
                return
            t_s = start_s + index / self._config.rate_hz
            await clock.reach(t_s)
            intake.see(t_s, left, right_jpeg=right, still=self._still)

    def _picture(self) -> Iterator[tuple[bytes, bytes]]:
        pixels = cv2.imdecode(np.fromfile(self._config.path, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise ToddleError(f"{self._config.path}: the picture is damaged")
        return repeat(self._maker.make(pixels))

    def _video(self) -> Iterator[tuple[bytes, bytes]]:
        video = cv2.VideoCapture(str(self._config.path))
        if not video.grab() or not video.get(cv2.CAP_PROP_FPS) > 0:
            raise ToddleError(f"{self._config.path}: not a picture or a video that OpenCV can read")
        return self._sample(video)

    def _sample(self, video: cv2.VideoCapture) -> Iterator[tuple[bytes, bytes]]:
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
            yield self._maker.make(video.retrieve()[1])
