"""Chooses the thing to attend to in each frame."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.background import Background
from brain.senses.bystanders import Bystanders, View
from brain.senses.settings import SightSettings
from brain.senses.subject import Focus, Mask, colours_of, contrast_with_edges, parts_of
from brain.senses.tracks import HELD_UP, RIVAL_SHARE, Nearness, Tracks

_WORKING_SIDE, _CLOSER_SIDE = 80, 64
_SMALL, _SURROUNDINGS = 0.4, 1.6
# Sensor noise and JPEG move no pixel of the working picture this far.
_UNCHANGED = 12
# Before a plain backdrop, this share of the picture has less contrast than _PLAIN_CONTRAST.
_PLAIN_SHARE, _PLAIN_CONTRAST = 0.4, 4.0
_CLUTTER_LASTS_S = 2.0
_CLUTTERED_STEP = 20  # In levels, on average, from one sample of a rim to the next.
_CARD_FILL, _CARD_EDGE_PX = 0.95, 2  # Of its box, and of the working picture.


def working_picture(picture: NDArray[np.uint8], side: int = _WORKING_SIDE) -> NDArray[np.uint8]:
    height, width = picture.shape[:2]
    scale = side / max(height, width)
    size = max(8, round(width * scale)), max(8, round(height * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def looks_the_same(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    return one.shape == other.shape and cv2.norm(one, other, cv2.NORM_INF) < _UNCHANGED


class _Scene:
    """A working picture. What stands out from it is worked out only if it is asked for."""

    def __init__(self, small: NDArray[np.uint8], settings: SightSettings) -> None:
        self.colours, self._settings = colours_of(small), settings

    @cached_property
    def _contrast(self) -> NDArray[np.float32]:
        return contrast_with_edges(self.colours)

    @property
    def is_plain(self) -> bool:
        return bool(np.mean(self._contrast < _PLAIN_CONTRAST) > _PLAIN_SHARE)

    @cached_property
    def standing_out(self) -> list[Focus]:
        if np.mean(self._contrast > self._settings.least_contrast) < self._settings.least_area:
            return []
        levels = np.minimum(self._contrast * 2, 255).astype(np.uint8)
        split, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
        return parts_of((levels > 0.7 * split).view(np.uint8), self._settings.least_area)

    def is_bare(self, place: Mask) -> bool:
        """Amid clutter there is no telling."""
        return not (self.is_plain and any(cv2.countNonZero(place & part.mask) for part in self.standing_out))


class Attention:
    """In a photograph, the thing is the subject. In video, it is what was brought in last.

    The thing comes first, and then any but bystanders that could as well be meant. An empty view has none.
    """

    def __init__(self, settings: SightSettings, bystanders: Bystanders | None = None) -> None:
        self._settings, self._bystanders = settings, bystanders or Bystanders()
        self._start_video()
        self.view = View(np.empty((0, 0, 3), np.float32), [], [])
        """The last picture, with all that was found in it."""

    def _start_video(self) -> None:
        self._background, self._tracks = Background(self._settings), Tracks(self._settings)
        self._cluttered_s = -np.inf

    def subject(self, small: NDArray[np.uint8]) -> list[Focus]:
        """The subject of a photograph, which also ends the video before it."""
        self._start_video()
        scene = _Scene(small, self._settings)
        parts = _by_prominence(self._without_bystanders(scene.standing_out, scene))
        # Amid clutter the lesser parts are more clutter.
        return parts if scene.is_plain else parts[:1]

    def follow(
        self, small: NDArray[np.uint8], t_s: float, *, held: bool = False, nearness: Nearness = lambda: None
    ) -> list[Focus]:
        """The thing in the next frame of a video. `held`: the teacher is holding a key."""
        scene = _Scene(small, self._settings)
        if scene.colours.shape != self.view.colours.shape:
            self._start_video()
        parts, moving = self._background.compare(scene.colours, t_s, held=held, is_bare=scene.is_bare)
        if not self._background.is_known and (not parts or t_s - self._cluttered_s > _CLUTTER_LASTS_S):
            if scene.is_plain:
                parts = scene.standing_out
            elif not parts:
                guesses = self._nearest(nearness()) or scene.standing_out
                return _by_prominence(self._without_bystanders(guesses, scene))[:1]
            else:
                self._cluttered_s = t_s
        self._without_bystanders(parts, scene)
        return self._tracks.choose(self.view, moving, t_s, held=held, nearness=nearness)

    def closer_look(self, picture: NDArray[np.uint8], part: Focus) -> tuple[NDArray[np.uint8], Focus]:
        """A small thing is only a few pixels of the working picture, so its outline is drawn again.

        On a picture card, the thing is what the card shows.
        """
        left, top, right, bottom = part.box
        height, width = picture.shape[:2]
        side = max((right - left) * width, (bottom - top) * height)
        if cv2.countNonZero(part.mask) > _CARD_FILL * (right - left) * (bottom - top) * part.mask.size:
            edge = _CARD_EDGE_PX * width / part.mask.shape[1]
            region = picture[
                int(top * height + edge) : int(bottom * height - edge),
                int(left * width + edge) : int(right * width - edge),
            ]
            if min(region.shape[:2]) > _CLOSER_SIDE / 2 and (
                shown := self._subject_of(region, _WORKING_SIDE)
            ):
                return region, shown
        if side > _SMALL * max(height, width):
            return picture, part
        x, y, reach = (left + right) / 2 * width, (top + bottom) / 2 * height, _SURROUNDINGS * side / 2 + 2
        region = picture[max(0, int(y - reach)) : int(y + reach), max(0, int(x - reach)) : int(x + reach)]
        if part.since_s is not None and _is_surely_cluttered(region):
            return picture, part
        closer = self._subject_of(region, _CLOSER_SIDE)
        return (region, closer) if closer else (picture, part)

    def _subject_of(self, region: NDArray[np.uint8], side: int) -> Focus | None:
        scene = _Scene(working_picture(region, side), self._settings)
        return next(iter(_by_prominence(scene.standing_out)), None) if scene.is_plain else None

    def _without_bystanders(self, parts: list[Focus], scene: _Scene) -> list[Focus]:
        self.view = self._bystanders.sort(parts, scene.colours)
        return self.view.things

    def _nearest(self, disparity: NDArray[np.float32] | None) -> list[Focus]:
        """What stands clearly in front of the picture's sides. Taking them row by row discounts the floor."""
        if disparity is None:
            return []
        room = np.quantile(disparity, 0.3, axis=1, keepdims=True)
        return parts_of((disparity > room + HELD_UP).view(np.uint8), self._settings.least_area)


def _is_surely_cluttered(region: NDArray[np.uint8]) -> bool:
    """A glance at the rim, which spares video the search for a subject."""
    sampled = cv2.resize(region, (8, 8))
    rim = np.concatenate((sampled[0], sampled[1:-1, -1], sampled[-1, ::-1], sampled[-2:0:-1, 0]))
    return cv2.norm(rim[1:], rim[:-1], cv2.NORM_L1) > _CLUTTERED_STEP * rim.size


def _by_prominence(parts: list[Focus]) -> list[Focus]:
    parts = sorted(parts, key=lambda part: -part.prominence)
    return [part for part in parts if part.prominence >= RIVAL_SHARE * parts[0].prominence]
