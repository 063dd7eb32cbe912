"""What a camera that stands still sees when nothing is shown to it."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel
from brain.senses.settings import SightSettings
from brain.senses.subject import SQUARE, Colours, Focus, Mask, parts_of

# With more of the frame's rim changed than this, the camera has moved or the light has been switched.
_NEW_VIEW_SHARE = 0.45
_DRIFT = 0.1
_STILL_S = 0.3
# The room is known once something has come and all has gone again, and it has stayed so for this long.
_BARE_S = 0.3
_PAUSE_S = 2.0  # Someone who keeps still for less than this has not gone.


class Background:
    def __init__(self, settings: SightSettings) -> None:
        self._settings = settings
        self._colours = self._previous = np.empty((0, 0, 3), np.float32)
        self._still_since_s: NDArray[np.float64] = np.empty((0, 0))
        self._visit: tuple[float, Mask] | None = None
        self.is_known = False
        """Until then, the first frame may itself have held a thing."""

    def compare(
        self, colours: Colours, t_s: float, *, held: bool, is_bare: Callable[[Mask], bool]
    ) -> tuple[list[Focus], Mask]:
        """What differs from the background, and what has moved since the last frame.

        `is_bare` tells a thing that has gone from one that has only swayed back to where it started.
        """
        changed = self._differs(colours, self._colours) if colours.shape == self._colours.shape else None
        if changed is None or changed.ravel()[_rim(*changed.shape)].mean() > _NEW_VIEW_SHARE:
            self._colours, self._previous = colours.copy(), colours
            self._still_since_s = np.full(colours.shape[:2], t_s - _PAUSE_S)
            self._visit, self.is_known = None, False
            return [], np.zeros(colours.shape[:2], np.uint8)
        moving = self._differs(colours, self._previous)
        self._previous = colours
        self._still_since_s[moving.view(np.bool_)] = t_s
        brought_in = []
        for part in parts_of(changed, self._settings.least_area):
            still_s = t_s - cv2.minMaxLoc(self._still_since_s, part.mask)[1]
            settled = still_s > self._settings.settle_s and not held
            if settled or (still_s > _STILL_S and self._was_left(part.mask, colours)):
                cv2.copyTo(colours, cv2.dilate(part.mask, SQUARE), self._colours)
                self.is_known |= settled
            else:
                brought_in.append(part)
                self._visit = t_s, part.mask
        cv2.accumulateWeighted(colours, self._colours, _DRIFT, 1 - cv2.dilate(changed, SQUARE))
        if not self.is_known and self._visit and t_s - self._visit[0] > _BARE_S:
            self.is_known = is_bare(self._visit[1] | (self._still_since_s > t_s - _PAUSE_S))
        return brought_in, moving

    def _was_left(self, part: Mask, colours: Colours) -> bool:
        """Where a thing has been taken away, its outline is in the background, not in the frame."""
        outline = cv2.morphologyEx(part, cv2.MORPH_GRADIENT, SQUARE)
        now, before = (
            sum(cv2.mean(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, SQUARE), outline))
            for picture in (colours, self._colours)
        )
        return now < 0.8 * before

    def _differs(self, colours: Colours, reference: Colours) -> Mask:
        # Exposure and white balance move the whole frame together.
        samples = _rim(*colours.shape[:2])[::4]
        now, before = (picture.reshape(-1, 3).take(samples, axis=0) for picture in (colours, reference))
        gain = _median((now[:, 0] + 1) / (before[:, 0] + 1))
        changed = _further_than(
            self._settings.least_contrast, colours, reference, gain, _median(now - gain * before)
        )
        return np.asarray(cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARE), np.uint8)


def _median(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of so few values, NumPy's own takes five times as long."""
    return np.sort(values, axis=0)[len(values) // 2 :][:1].ravel()


@lru_cache(4)
def _rim(height: int, width: int) -> NDArray[np.intp]:
    """The flat indices of a ring of pixels just inside the frame."""
    indices = np.arange(height * width).reshape(height, width)
    return np.concatenate((indices[2], indices[-3], indices[:, 2], indices[:, -3]))


@kernel(fastmath=True)
def _further_than(
    least: float, colours: Colours, reference: Colours, gain: NDArray[np.float32], offset: NDArray[np.float32]
) -> Mask:
    further = np.empty(colours.shape[:2], np.uint8)
    for y in range(colours.shape[0]):
        for x in range(colours.shape[1]):
            squared = np.float32(0)
            for c in range(3):
                squared += (colours[y, x, c] - gain[0] * reference[y, x, c] - offset[c]) ** 2
            further[y, x] = squared > least * least
    return further
