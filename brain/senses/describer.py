"""Describes the things that attention finds, but not again while one is only being moved about."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.appearance import crop
from brain.senses.attention import Attention
from brain.senses.decoding import within
from brain.senses.eyes import Eye
from brain.senses.palettes import Palette, likeness, palette_of
from brain.senses.subject import Focus
from protocols.mind import Matrix, Rival
from protocols.robot import Frame

_CROP_SIDE = 128
_SAME_PLACE = 0.25  # Of the frame.
_SAME_COLOURS, _SAME_SIZE = 0.97, 0.15
_ROUGHLY_SAME_COLOURS = 0.85
# A thing can turn and keep its colours and size. A lesson or a question needs its new side sooner.
_FRESH_S, _FRESH_UNDER_KEY_S = 0.9, 0.3


@dataclass(eq=False)
class Description:
    thing: Rival
    part: Focus
    palette: Palette
    t_s: float
    is_known: bool | None = None
    """Whoever works it out may keep it here."""

    def still_fits(self, part: Focus, palette: Palette, *, roughly: bool) -> bool:
        (left, top, right, bottom), was = part.box, self.part.box
        if max(abs(left - was[0]), abs(top - was[1])) > _SAME_PLACE:
            return False
        growth = (right - left) / (was[2] - was[0]), (bottom - top) / (was[3] - was[1])
        if not roughly and max(abs(each - 1) for each in growth) > _SAME_SIZE:
            return False
        return bool(likeness(self.palette, palette) > (_ROUGHLY_SAME_COLOURS if roughly else _SAME_COLOURS))


class Describer:
    def __init__(self, eye: Eye, attention: Attention) -> None:
        self._eye, self._attention = eye, attention
        self._recent: list[Description] = []

    def describe(
        self, frame: Frame, picture: NDArray[np.uint8], part: Focus, *, roughly: bool = False
    ) -> Description:
        """A part of the picture that attention saw last. `roughly`: any recent view of the thing will do."""
        fresh_s = _FRESH_UNDER_KEY_S if frame.key and not roughly else _FRESH_S
        self._recent = [each for each in self._recent if 0 <= frame.t_s - each.t_s < _FRESH_S]
        palette = palette_of(self._attention.view.colours, part.mask)
        for earlier in reversed(self._recent):
            fresh = earlier.part is part or (not frame.still and 0 < frame.t_s - earlier.t_s < fresh_s)
            if fresh and earlier.still_fits(part, palette, roughly=roughly):
                return earlier
        summary = Matrix.of(self._eye(*self._attention.closer_look(picture, part)))
        thumbnail = within(crop(picture, part), _CROP_SIDE)
        jpeg = cv2.imencode(".jpg", thumbnail, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        self._recent.append(Description(Rival(summary, jpeg), part, palette, frame.t_s))
        return self._recent[-1]
