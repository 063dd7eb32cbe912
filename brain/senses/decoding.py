"""Frames become pictures, decoded at no more than the size that sight needs."""

import struct

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.depth import rough_disparity

_ENOUGH_SIDE = 320
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2)  # Baseline, extended and progressive.
_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


def decode(jpeg: bytes, *, still: bool = False, enough_side: int = _ENOUGH_SIDE) -> NDArray[np.uint8] | None:
    """Halved as often as leaves `enough_side` pixels along the longer side. None if it is no picture."""
    side = _longer_side(jpeg)
    reduction = max(factor for factor in _REDUCED if factor == 1 or side >= factor * enough_side)
    # A photograph is seen only once, and is a little sharper if it is halved afterwards.
    afterwards = 2 if still and reduction == 2 else 1
    try:
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), _REDUCED[reduction // afterwards])
    except cv2.error:  # OpenCV raises on some bytes that are no picture, and returns None on others.
        return None
    if picture is None:
        return None
    return within(np.asarray(picture, np.uint8), min(max(picture.shape[:2]) // afterwards, 2 * enough_side))


def _longer_side(jpeg: bytes) -> int:
    """From the frame header, or 0. Pillow takes a fifth as long over this as the decoding itself does."""
    at = 2
    while at + 9 < len(jpeg) and jpeg[at] == 0xFF:
        marker, length, height, width = struct.unpack_from(">xBHxHH", jpeg, at)
        if marker in _FRAME_MARKERS:
            return int(max(height, width))
        at += 2 + length
    return 0


def nearness(left: NDArray[np.uint8], right_jpeg: bytes, size: tuple[int, ...]) -> NDArray[np.float32] | None:
    """The disparity of a stereo pair, at a width and height. None without a right picture."""
    right = decode(right_jpeg, enough_side=_ENOUGH_SIDE // 2) if right_jpeg else None
    if right is None:
        return None
    greys = (np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8) for picture in (left, right))
    return np.asarray(cv2.resize(rough_disparity(*greys), size, interpolation=cv2.INTER_AREA), np.float32)


def within(picture: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    scale = side / max(picture.shape[:2])
    if scale >= 1:
        return picture
    size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
