"""Finds the subject of a picture: what stands out from its edges."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel

# Shadows and uneven light change lightness far more than hue.
_LIGHTNESS_WEIGHT = np.float32(0.3)
_EDGE_PATCH = 4
_MOST_PARTS = 6
SQUARE = np.ones((3, 3), np.uint8)

Mask = NDArray[np.uint8]
Colours = NDArray[np.float32]


class Focus(NamedTuple):
    """One connected part of a picture."""

    mask: Mask
    """1 on the thing, at the working size."""
    box: tuple[float, float, float, float]
    """Left, top, right and bottom as fractions of the frame."""
    since_s: float | None = None
    """When it came into view, if it has been followed since."""

    @property
    def prominence(self) -> float:
        """Its area, discounted away from the middle of the frame."""
        left, top, right, bottom = self.box
        off_centre = ((left + right - 1) / 2) ** 2 + ((top + bottom - 1) / 2) ** 2
        return cv2.countNonZero(self.mask) * math.exp(-6 * off_centre)


def parts_of(mask: Mask, least_area: float) -> list[Focus]:
    """The largest connected parts of a mask, with their holes filled."""
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, SQUARE)
    outlines = sorted(
        cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea
    )
    height, width = mask.shape
    parts = []
    for outline in outlines[-_MOST_PARTS:]:
        if cv2.contourArea(outline) >= least_area * mask.size:
            filled = np.zeros_like(mask)
            cv2.drawContours(filled, [outline], 0, 1, cv2.FILLED)
            x, y, across, down = cv2.boundingRect(outline)
            parts.append(Focus(filled, (x / width, y / height, (x + across) / width, (y + down) / height)))
    return parts


def colours_of(picture: NDArray[np.uint8]) -> Colours:
    """Weighted CIELAB of a BGR picture, in which distance is how different two pixels look."""
    colours = cv2.cvtColor(picture, cv2.COLOR_BGR2Lab).astype(np.float32)
    colours[..., 0] *= _LIGHTNESS_WEIGHT
    return colours


def contrast_with_edges(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each pixel, how unlike the picture's edges it is, and how cut off from them."""
    smooth = np.asarray(cv2.blur(colours, (2, 2)), np.float32)
    height, width = colours.shape[:2]
    patches = cv2.resize(
        colours, (max(2, width // _EDGE_PATCH), max(2, height // _EDGE_PATCH)), interpolation=cv2.INTER_AREA
    )
    palette = np.concatenate((patches[0], patches[:, 0], patches[:, -1], patches[-1]), dtype=np.float32)
    strangeness = _distance_to_palette(colours, np.ascontiguousarray(palette.T))
    return np.asarray(np.sqrt(strangeness * _barrier(smooth)), np.float32)


@kernel(fastmath=True)
def _distance_to_palette(colours: NDArray[np.float32], palette: NDArray[np.float32]) -> NDArray[np.float32]:
    """A soft minimum over the palette (3 by n), so that a thing which touches one edge still stands out."""
    height, width = colours.shape[:2]
    distances = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            light, a, b = colours[y, x, 0], colours[y, x, 1], colours[y, x, 2]
            nearness = np.float32(0)
            for k in range(palette.shape[1]):
                squared = (light - palette[0, k]) ** 2 + (a - palette[1, k]) ** 2 + (b - palette[2, k]) ** 2
                nearness += np.float32(1) / (squared + np.float32(9)) ** 2
            distances[y, x] = np.sqrt(np.sqrt(np.float32(palette.shape[1]) / nearness)) - np.float32(2.99)
    return distances


@kernel(fastmath=True)
def _barrier(colours: NDArray[np.float32]) -> NDArray[np.float32]:
    """Minimum barrier distance (Zhang et al. 2015): the least range of colour on any path to an edge."""
    height, width = colours.shape[:2]
    high, low = colours.copy(), colours.copy()
    barrier = np.zeros((height, width), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            barrier[y, x] = 1e9
    for sweep in range(3):
        step = 1 if sweep % 2 == 0 else -1
        for row in range(1, height - 1):
            y = row if step == 1 else height - 1 - row
            for column in range(1, width - 1):
                x = column if step == 1 else width - 1 - column
                for side in range(2):
                    from_y, from_x = y - step * side, x - step * (1 - side)
                    span = np.float32(0)
                    for c in range(3):
                        value = colours[y, x, c]
                        span += max(high[from_y, from_x, c], value) - min(low[from_y, from_x, c], value)
                    if span < barrier[y, x]:
                        barrier[y, x] = span
                        for c in range(3):
                            high[y, x, c] = max(high[from_y, from_x, c], colours[y, x, c])
                            low[y, x, c] = min(low[from_y, from_x, c], colours[y, x, c])
    return barrier
