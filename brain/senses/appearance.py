"""Builtin sight: histograms of a thing's colour, gradients, outline and texture."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel
from brain.senses.subject import SQUARE, Focus

_SIDE = 48
_MARGIN = 0.05
_HUES, _LIGHTS = 7, 4
_COLOUR_BINS = _HUES * _HUES * _LIGHTS
_GREY_BINS = slice((_COLOUR_BINS - _LIGHTS) // 2, (_COLOUR_BINS + _LIGHTS) // 2)
_ORIENTATIONS = 8
_ASPECTS = np.linspace(-1.2, 1.2, 5)
# Colour tells one thing from another, shape one kind from another. Together they put unrelated things
# about as far apart as unrelated words.
_COLOUR_WEIGHT, _GRADIENT_WEIGHT, _OUTLINE_WEIGHT, _TEXTURE_WEIGHT, _ASPECT_WEIGHT = 0.9, 1.1, 0.7, 1.0, 0.2


def crop(picture: NDArray[np.uint8], focus: Focus) -> NDArray[np.uint8]:
    """The part of the picture, or of its mask, that holds the thing."""
    left, top, right, bottom = focus.box
    height, width = picture.shape[:2]
    margin_x, margin_y = _MARGIN * (right - left), _MARGIN * (bottom - top)
    y = min(max(0, round((top - margin_y) * height)), height - 1)
    x = min(max(0, round((left - margin_x) * width)), width - 1)
    return picture[
        y : max(y + 1, round((bottom + margin_y) * height)),
        x : max(x + 1, round((right + margin_x) * width)),
    ]


def describe(picture: NDArray[np.uint8], focus: Focus) -> NDArray[np.float32]:
    """A vector that is the same wherever the thing stands, however near, and in a mirror."""
    region = crop(picture, focus)
    whole_mask = cv2.resize(focus.mask * np.uint8(255), picture.shape[1::-1])
    mask = np.asarray(_standard(crop(np.asarray(whole_mask, np.uint8), focus)) / np.float32(255), np.float32)
    inside = np.asarray(cv2.erode(mask, SQUARE) + 0.05 * mask, np.float32)
    pixels = _standard(region)
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    outline = np.asarray(cv2.GaussianBlur(mask, (5, 5), 1), np.float32)
    coarse = np.asarray(cv2.blur(grey, (3, 3)), np.float32)
    aspect = math.log(region.shape[1] / region.shape[0])
    parts = (
        (_COLOUR_WEIGHT, _colours(pixels, inside)),
        (_GRADIENT_WEIGHT, _mirrored(gradients(grey, np.asarray(cv2.dilate(mask, SQUARE), np.float32), 6))),
        (_OUTLINE_WEIGHT, _mirrored(gradients(outline, np.ones_like(outline), 4))),
        (_TEXTURE_WEIGHT, np.concatenate((_texture(grey, inside, 1, 4.0), _texture(coarse, inside, 3, 6.0)))),
        (_ASPECT_WEIGHT, np.exp(-4 * (aspect - _ASPECTS) ** 2)),
    )
    # Square roots make Euclidean distance the Hellinger distance between histograms.
    return np.concatenate(
        [weight * np.sqrt(counts.ravel() / (counts.sum() + 1e-9)) for weight, counts in parts],
        dtype=np.float32,
    )


def is_colourless(descriptions: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Whether each description is of a black-and-white picture."""
    shares = descriptions[..., :_COLOUR_BINS] ** 2
    return np.asarray(shares[..., _GREY_BINS].sum(axis=-1) > 0.999 * shares.sum(axis=-1))


def unit_colours(descriptions: NDArray[np.float32]) -> NDArray[np.float32]:
    colours = descriptions[..., :_COLOUR_BINS]
    return np.asarray(colours / (np.linalg.norm(colours, axis=-1, keepdims=True) + 1e-9), np.float32)


def without_colour(descriptions: NDArray[np.float32]) -> NDArray[np.float32]:
    """Roughly how each would have been described in black and white."""
    shares = descriptions[..., :_COLOUR_BINS].reshape(*descriptions.shape[:-1], -1, _LIGHTS) ** 2
    grey = descriptions.copy()
    grey[..., :_COLOUR_BINS] = 0
    grey[..., _GREY_BINS] = np.sqrt(shares.sum(axis=-2))
    return grey


def with_colour_of(description: NDArray[np.float32], known: NDArray[np.float32]) -> NDArray[np.float32]:
    """A black-and-white description, given the colours of the known view that it is otherwise most like."""
    likest = known[((without_colour(known) - description) ** 2).sum(axis=1).argmin()]
    return np.concatenate((likest[:_COLOUR_BINS], description[_COLOUR_BINS:]))


def _standard(region: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(region, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _mirrored(histogram: NDArray[np.float32]) -> NDArray[np.float32]:
    reflection = histogram[:, ::-1, -np.arange(_ORIENTATIONS)]
    return (histogram + reflection)[:, : len(histogram) // 2]


@kernel(fastmath=True)
def gradients(grey: NDArray[np.float32], weights: NDArray[np.float32], cells: int) -> NDArray[np.float32]:
    """Edge strength by row of cells, column of cells and orientation, each shared between two bins."""
    height, width = grey.shape
    padded = np.zeros((cells + 2, cells + 2, _ORIENTATIONS), np.float32)
    for y in range(1, height - 1):
        row = (y + 0.5) * cells / height + 0.5
        for x in range(1, width - 1):
            falling, rising = grey[y + 1, x + 1] - grey[y - 1, x - 1], grey[y - 1, x + 1] - grey[y + 1, x - 1]
            dx = falling + rising + 2 * (grey[y, x + 1] - grey[y, x - 1])
            dy = falling - rising + 2 * (grey[y + 1, x] - grey[y - 1, x])
            if weights[y, x] <= 0 or dx * dx + dy * dy < 1e-6:
                continue
            magnitude = math.sqrt(math.sqrt(dx * dx + dy * dy))
            strength = weights[y, x] * magnitude * math.sqrt(magnitude)
            column = (x + 0.5) * cells / width + 0.5
            angle = (math.atan2(dy, dx) / math.pi + 1) * _ORIENTATIONS
            for i in range(int(row), int(row) + 2):
                for j in range(int(column), int(column) + 2):
                    share = strength * (1 - abs(row - i)) * (1 - abs(column - j))
                    for k in range(int(angle), int(angle) + 2):
                        padded[i, j, k % _ORIENTATIONS] += share * max(0.0, 1 - abs(angle - k))
    return padded[1:-1, 1:-1]


@kernel(fastmath=True)
def _colours(pixels: NDArray[np.uint8], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """Weight by two chromaticities, which shading leaves alone, and by lightness."""
    histogram = np.zeros((_HUES, _HUES, _LIGHTS), np.float32)
    for y in range(_SIDE):
        for x in range(_SIDE):
            if weights[y, x] <= 0:
                continue
            blue, green, red = float(pixels[y, x, 0]), float(pixels[y, x, 1]), float(pixels[y, x, 2])
            total = blue + green + red
            # The 60 keeps the noise of dark pixels from passing for colour.
            redness, yellowness = (red - green) / (total + 60), 0.6 * (red + green - 2 * blue) / (total + 60)
            # Most things are nearly grey, so the bins are finest there.
            u = min(max(0.5 + 0.6 * redness / (abs(redness) + 0.14), 0.0), 0.999) * (_HUES - 1)
            v = min(max(0.5 + 0.6 * yellowness / (abs(yellowness) + 0.14), 0.0), 0.999) * (_HUES - 1)
            light = total / 766 * (_LIGHTS - 1)
            for i in range(int(u), int(u) + 2):
                for j in range(int(v), int(v) + 2):
                    share = weights[y, x] * (1 - abs(u - i)) * (1 - abs(v - j))
                    for k in range(int(light), int(light) + 2):
                        histogram[i, j, k] += share * max(0.0, 1 - abs(light - k))
    return histogram


@kernel(fastmath=True)
def _texture(
    grey: NDArray[np.float32], weights: NDArray[np.float32], reach: int, step: float
) -> NDArray[np.float32]:
    """Weight by how many of a pixel's eight neighbours are lighter, and how many darker, by `step`."""
    histogram = np.zeros(45, np.float32)
    for y in range(reach, _SIDE - reach):
        for x in range(reach, _SIDE - reach):
            lighter = darker = 0
            for i in range(-1, 2):
                for j in range(-1, 2):
                    difference = grey[y + i * reach, x + j * reach] - grey[y, x]
                    lighter += difference > step
                    darker += difference < -step
            differing = lighter + darker
            histogram[differing * (differing + 1) // 2 + lighter] += weights[y, x]
    return histogram
