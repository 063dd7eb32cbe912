"""The swappable front ends to sight's HMM. A brain keeps the one that it was born with."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.folder import BrainFolder
from brain.senses.appearance import describe
from brain.senses.subject import Focus

Eye = Callable[[NDArray[np.uint8], Focus], NDArray[np.float32]]
"""Describes the attended part of a picture. The vector starts with the builtin description, at any scale."""

# An encoder tells kinds apart; colour tells one thing of a kind from another.
_BUILTIN_WEIGHT, _ENCODED_WEIGHT = 0.35, 0.95
FRAMING = (1.1, 0.35)
"""A newborn's. Some backdrop is kept, since an outline can miss part of its thing."""


def eye_of(folder: BrainFolder) -> Eye:
    encoder_path = folder.encoder("sight")
    if encoder_path is None:
        return describe
    from brain.senses.encoders import PictureEncoder

    encoder, (context, backdrop) = PictureEncoder(encoder_path), folder.senses.framing

    def eye(picture: NDArray[np.uint8], focus: Focus) -> NDArray[np.float32]:
        encoded = encoder.describe(_square_around(_faded_around(picture, focus, backdrop), focus, context))
        encoded *= _ENCODED_WEIGHT / (np.linalg.norm(encoded) + 1e-9)
        return np.concatenate((_BUILTIN_WEIGHT * describe(picture, focus), encoded), dtype=np.float32)

    return eye


def _faded_around(picture: NDArray[np.uint8], focus: Focus, backdrop: float) -> NDArray[np.uint8]:
    """The backdrop fades to grey. To an encoder, a new backdrop changes nearly as much as a new thing."""
    outline = cv2.blur(cv2.resize(focus.mask.astype(np.float32), picture.shape[1::-1]), (3, 3))
    kept = np.maximum(outline, np.float32(backdrop))
    return np.asarray(cv2.blendLinear(picture, np.full_like(picture, 128), kept, 1 - kept), np.uint8)


def _square_around(picture: NDArray[np.uint8], focus: Focus, context: float) -> NDArray[np.uint8]:
    """The thing with some of its surroundings, kept within the picture where it can be."""
    size = np.array(picture.shape[1::-1])
    first, last = np.reshape(focus.box, (2, 2)) * size
    side = max(1, int(min(context * (last - first).max(), size.max())))
    half = np.minimum(side, size) / 2
    centre = np.clip((first + last) / 2, half, size - half)
    return np.asarray(cv2.getRectSubPix(picture, (side, side), centre.tolist()), np.uint8)
