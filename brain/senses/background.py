"""What a camera that stands still sees when nothing is shown to it."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.settings import SightSettings
from brain.senses.subject import SQUARE, Mask, parts_of

Colours = NDArray[np.float32]
Picture = TypeVar("Picture", Mask, Colours)

# With more of the frame's rim changed than this, the camera has moved or the light has been switched.
_NEW_VIEW_SHARE = 0.45
_DRIFT = 0.1
_STILL_S = 0.3
# The room is known once something has come and all has gone again, and it has stayed so for this long.
_BARE_S = 0.3


class Background:
    def __init__(self, settings: SightSettings) -> None:
        self._settings = settings
        self._colours = self._previous = np.empty((0, 0, 3), np.float32)
        self._still_since_s: NDArray[np.float64] = np.empty((0, 0))
        self._visited_s: float | None = None
        self.is_known = False
        """Until then, the first frame may itself have held a thing."""

    def compare(self, colours: Colours, t_s: float, *, held: bool) -> tuple[Mask, Mask]:
        """What differs from the background, and what has moved since the last frame."""
        changed = self._differs(colours, self._colours) if colours.shape == self._colours.shape else None
        if changed is None or _rim(changed).mean() > _NEW_VIEW_SHARE:
            self._colours, self._previous = colours.copy(), colours
            self._still_since_s = np.full(colours.shape[:2], t_s)
            self._visited_s, self.is_known = None, False
            return np.zeros(colours.shape[:2], np.uint8), np.zeros(colours.shape[:2], np.uint8)
        moving = self._differs(colours, self._previous)
        self._previous = colours
        self._still_since_s[moving > 0] = t_s
        absorbed = np.zeros(changed.shape, np.bool_)
        parts = parts_of(changed, self._settings.least_area)
        for part in parts:
            still_s = t_s - self._still_since_s[part.mask > 0].max()
            settled = still_s > self._settings.settle_s and not held
            if settled or (still_s > _STILL_S and self._was_left(part.mask, colours)):
                absorbed |= cv2.dilate(part.mask, SQUARE) > 0
            else:
                self._visited_s = t_s
        changed[absorbed] = 0
        drift = np.where(absorbed, 1.0, np.where(cv2.dilate(changed, SQUARE) > 0, 0.0, _DRIFT))
        self._colours += drift[..., None].astype(np.float32) * (colours - self._colours)
        self.is_known |= self._visited_s is not None and t_s - self._visited_s > _BARE_S
        return changed, moving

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
        gain = np.median((_rim(colours)[::4, 0] + 1) / (_rim(reference)[::4, 0] + 1))
        difference = colours - np.float32(gain) * reference
        difference -= np.median(_rim(difference)[::4], axis=0)
        distance = np.einsum("yxc,yxc->yx", difference, difference)
        changed = (distance > self._settings.least_contrast**2).view(np.uint8)
        return np.asarray(cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARE), np.uint8)


def _rim(picture: Picture) -> Picture:
    return np.asarray(np.concatenate((picture[2], picture[-3], picture[:, 2], picture[:, -3])), picture.dtype)
