"""Chooses the thing to attend to in each frame."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.settings import SightSettings
from brain.senses.subject import colours_of, contrast_with_edges

_WORKING_SIDE = 80
_SQUARE = np.ones((3, 3), np.uint8)
# With more of the frame changed than this, the camera has moved or the light has been switched.
_NEW_VIEW_AREA = 0.6
# Sensor noise and JPEG move no pixel of the working picture this far.
_UNCHANGED = 12

Mask = NDArray[np.uint8]


class Focus(NamedTuple):
    mask: Mask
    """1 on the thing, at the working size."""
    box: tuple[float, float, float, float]
    """Left, top, right and bottom as fractions of the frame."""


def working_picture(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    height, width = picture.shape[:2]
    scale = _WORKING_SIDE / max(height, width)
    size = max(8, round(width * scale)), max(8, round(height * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def looks_the_same(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    return one.shape == other.shape and cv2.norm(one, other, cv2.NORM_INF) < _UNCHANGED


class Attention:
    """What was just brought in is the thing. With no background to go by, the picture's subject is."""

    def __init__(self, settings: SightSettings) -> None:
        self._settings = settings
        self._background = np.empty((0, 0, 3), np.float32)
        self._background_is_bare = False  # Things have come and gone before it, so it is not itself a thing.
        self._previous = self._background
        self._still_since_s = np.empty((0, 0))

    def subject(self, small: NDArray[np.uint8]) -> Focus | None:
        """The subject of a photograph, which also ends the video before it."""
        self._background = np.empty((0, 0, 3), np.float32)
        return self._focus(self._standing_out(colours_of(small)))

    def follow(self, small: NDArray[np.uint8], t_s: float, *, held: bool) -> Focus | None:
        """The thing in the next frame of a video. `held`: the teacher is holding a key."""
        colours = colours_of(small)
        if colours.shape != self._background.shape:
            return self._start_view(colours, t_s)
        changed = self._differs(colours, self._background)
        if changed.mean() > _NEW_VIEW_AREA:
            return self._start_view(colours, t_s)
        self._still_since_s[self._differs(colours, self._previous) > 0] = t_s
        self._previous = colours
        if held:
            self._still_since_s[:] = t_s
        absorbed = (changed > 0) & (self._still_since_s < t_s - self._settings.settle_s)
        standing_out = None
        if changed.any() and not self._background_is_bare:
            # The first frame may have held a thing. Where it has left, the picture is plain again.
            standing_out = self._standing_out(colours)
            absorbed |= (changed > 0) & (standing_out == 0) & (self._standing_out(self._background) > 0)
        changed[absorbed] = 0
        drift = np.where(absorbed, 1.0, np.where(cv2.dilate(changed, _SQUARE) > 0, 0.0, 0.1))
        self._background += drift[..., None].astype(np.float32) * (colours - self._background)
        if self._background_is_bare:
            return self._focus(changed)
        if standing_out is None:
            standing_out = self._standing_out(colours)
        # A thing that turns on the spot changes only in part; a newcomer leaves the first subject alone.
        thing = self._focus(standing_out)
        if thing is None:
            self._background_is_bare = not changed.any()
        elif (newcomer := self._focus(changed)) and not (
            newcomer.mask & cv2.dilate(thing.mask, _SQUARE)
        ).any():
            self._background_is_bare = True
            return newcomer
        return thing or self._focus(changed)

    def _start_view(self, colours: NDArray[np.float32], t_s: float) -> Focus | None:
        self._background, self._previous = colours.copy(), colours
        self._still_since_s = np.full(colours.shape[:2], t_s)
        focus = self._focus(self._standing_out(colours))
        self._background_is_bare = focus is None
        return focus

    def _differs(self, colours: NDArray[np.float32], reference: NDArray[np.float32]) -> Mask:
        difference = colours - reference
        # Exposure and white balance move the whole frame together.
        difference -= np.median(difference[::5, ::5].reshape(-1, 3), axis=0)
        distance = np.einsum("yxc,yxc->yx", difference, difference)
        changed = (distance > self._settings.least_contrast**2).view(np.uint8)
        return np.asarray(cv2.morphologyEx(changed, cv2.MORPH_OPEN, _SQUARE), np.uint8)

    def _standing_out(self, colours: NDArray[np.float32]) -> Mask:
        contrast = contrast_with_edges(colours)
        levels = np.minimum(contrast * 2, 255).astype(np.uint8)
        split, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
        if np.mean(contrast > self._settings.least_contrast) < self._settings.least_area:
            return np.zeros_like(levels)
        return (levels > 0.7 * split).view(np.uint8)

    def _focus(self, mask: Mask) -> Focus | None:
        """The largest and most central part of the mask, with its holes filled."""
        outlines, _ = cv2.findContours(
            cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _SQUARE), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        height, width = mask.shape
        boxes = np.array([cv2.boundingRect(outline) for outline in outlines]).reshape(-1, 4)
        areas = np.array([cv2.contourArea(outline) for outline in outlines])
        if areas.max(initial=0) < self._settings.least_area * mask.size:
            return None
        off_centre = (boxes[:, :2] + boxes[:, 2:] / 2) / (width, height) - 0.5
        best = int(np.argmax(areas * np.exp(-6 * (off_centre**2).sum(axis=1))))
        filled = np.zeros_like(mask)
        cv2.drawContours(filled, outlines, best, 1, cv2.FILLED)
        left, top, box_width, box_height = boxes[best].tolist()
        return Focus(
            filled, (left / width, top / height, (left + box_width) / width, (top + box_height) / height)
        )
