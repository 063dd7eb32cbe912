"""Chooses the thing to attend to in each frame."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.background import Background
from brain.senses.settings import SightSettings
from brain.senses.subject import Focus, Mask, colours_of, contrast_with_edges, parts_of
from brain.senses.tracks import RIVAL_SHARE, Tracks

_WORKING_SIDE, _CLOSER_SIDE = 80, 64
_SMALL, _SURROUNDINGS = 0.4, 1.6
# Sensor noise and JPEG move no pixel of the working picture this far.
_UNCHANGED = 12
# Before a plain backdrop, this share of the picture has less contrast than _PLAIN_CONTRAST.
_PLAIN_SHARE, _PLAIN_CONTRAST = 0.4, 4.0
# What is held up to the cameras has this much more disparity, as a share of the width, than the room.
_HELD_UP = 0.02

Nearness = Callable[[], NDArray[np.float32] | None]
"""Works out each pixel's disparity as a share of the picture's width, or None without a second camera."""


def working_picture(picture: NDArray[np.uint8], side: int = _WORKING_SIDE) -> NDArray[np.uint8]:
    height, width = picture.shape[:2]
    scale = side / max(height, width)
    size = max(8, round(width * scale)), max(8, round(height * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def looks_the_same(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    return one.shape == other.shape and cv2.norm(one, other, cv2.NORM_INF) < _UNCHANGED


class Attention:
    """In a photograph, the thing is the subject. In video, it is what was brought in last.

    Both methods return the thing first, and then any that could as well be meant. An empty view has none.
    """

    def __init__(self, settings: SightSettings) -> None:
        self._settings = settings
        self._background, self._tracks = Background(settings), Tracks(settings)

    def subject(self, small: NDArray[np.uint8]) -> list[Focus]:
        """The subject of a photograph, which also ends the video before it."""
        self._background, self._tracks = Background(self._settings), Tracks(self._settings)
        contrast = contrast_with_edges(colours_of(small))
        parts = _by_prominence(self._standing_out(contrast))
        # Amid clutter the lesser parts are more clutter.
        return parts if _is_plain(contrast) else parts[:1]

    def follow(
        self, small: NDArray[np.uint8], t_s: float, *, held: bool = False, nearness: Nearness = lambda: None
    ) -> list[Focus]:
        """The thing in the next frame of a video. `held`: the teacher is holding a key."""
        colours = colours_of(small)
        brought_in, moving = self._background.compare(colours, t_s, held=held)
        contrast = contrast_with_edges(colours)
        if _is_plain(contrast) and not self._background.is_known:
            parts = self._standing_out(contrast)
        else:
            parts = parts_of(brought_in, self._settings.least_area)
        if not parts and not self._background.is_known:
            return (self._nearest(nearness(), contrast) or _by_prominence(self._standing_out(contrast)))[:1]
        weights = [part.prominence * (1 + cv2.mean(moving, part.mask)[0]) for part in parts]
        if len(parts) > 1 and (disparity := nearness()) is not None:
            disparity = _resized_like(disparity, moving)
            weights = [
                w * (_HELD_UP + cv2.mean(disparity, p.mask)[0]) ** 3
                for w, p in zip(weights, parts, strict=True)
            ]
        return self._tracks.choose(parts, weights, colours, moving, t_s, held=held)

    def closer_look(self, picture: NDArray[np.uint8], part: Focus) -> tuple[NDArray[np.uint8], Focus]:
        """A small thing is only a few pixels of the working picture, so its outline is drawn again."""
        left, top, right, bottom = part.box
        height, width = picture.shape[:2]
        side = max((right - left) * width, (bottom - top) * height)
        if side > _SMALL * max(height, width):
            return picture, part
        x, y, reach = (left + right) / 2 * width, (top + bottom) / 2 * height, _SURROUNDINGS * side / 2 + 2
        region = picture[max(0, int(y - reach)) : int(y + reach), max(0, int(x - reach)) : int(x + reach)]
        contrast = contrast_with_edges(colours_of(working_picture(region, _CLOSER_SIDE)))
        parts = _by_prominence(self._standing_out(contrast)) if _is_plain(contrast) else []
        return (region, parts[0]) if parts else (picture, part)

    def _nearest(self, disparity: NDArray[np.float32] | None, like: NDArray[np.float32]) -> list[Focus]:
        """What stands clearly in front of the picture's sides. Taking them row by row discounts the floor."""
        if disparity is None:
            return []
        disparity = _resized_like(disparity, like)
        room = np.quantile(disparity, 0.3, axis=1, keepdims=True)
        return _by_prominence(
            parts_of((disparity > room + _HELD_UP).view(np.uint8), self._settings.least_area)
        )

    def _standing_out(self, contrast: NDArray[np.float32]) -> list[Focus]:
        if np.mean(contrast > self._settings.least_contrast) < self._settings.least_area:
            return []
        levels = np.minimum(contrast * 2, 255).astype(np.uint8)
        split, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
        return parts_of((levels > 0.7 * split).view(np.uint8), self._settings.least_area)


def _is_plain(contrast: NDArray[np.float32]) -> bool:
    return bool(np.mean(contrast < _PLAIN_CONTRAST) > _PLAIN_SHARE)


def _by_prominence(parts: list[Focus]) -> list[Focus]:
    parts = sorted(parts, key=lambda part: -part.prominence)
    return [part for part in parts if part.prominence >= RIVAL_SHARE * parts[0].prominence]


def _resized_like(disparity: NDArray[np.float32], like: Mask | NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(disparity, like.shape[::-1], interpolation=cv2.INTER_AREA), np.float32)
