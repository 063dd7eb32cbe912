"""Makes frames of pictures, as good and as frequent as the link can carry."""

import cv2
from cv2.typing import MatLike

from onboard.config import CameraConfig
from onboard.settings import SETTINGS


class JpegMaker:
    """When the link drops frames, quality gives way first, and then the rate."""

    def __init__(self, config: CameraConfig) -> None:
        self._config = config
        self._share = 1.0

    @property
    def quality(self) -> int:
        best = self._config.jpeg_quality
        worst = min(best, SETTINGS.min_jpeg_quality)
        return round(worst + (best - worst) * max(0.0, 2 * self._share - 1))

    @property
    def rate_hz(self) -> float:
        return self._config.rate_hz * min(1.0, 2 * self._share)

    def adapt(self, *, kept_up: bool) -> None:
        if kept_up:
            self._share = min(1.0, self._share + SETTINGS.video_recovery_per_s / self.rate_hz)
        else:
            least = min(1.0, SETTINGS.min_rate_hz / self._config.rate_hz) / 2
            self._share = max(least, self._share * SETTINGS.video_backoff)

    def make(self, left: MatLike, right: MatLike | None = None) -> tuple[bytes, bytes]:
        """The left picture, and the right at the same size if there is one."""
        if self._config.side_by_side:
            half = left.shape[1] // 2
            left, right = left[:, :half], left[:, half : 2 * half]
        height, width = left.shape[:2]
        scale = min(1.0, self._config.longest_side_px / max(height, width))
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        return self._encode(left, size), b"" if right is None else self._encode(right, size)

    def _encode(self, pixels: MatLike, size: tuple[int, int]) -> bytes:
        if pixels.shape[1::-1] != size:
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1].tobytes()
