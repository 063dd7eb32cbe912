"""How much of a picture a part covers in each colour: enough to know it again wherever it has moved."""

import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel
from brain.senses.subject import Colours, Mask

Palette = NDArray[np.float32]

_LIGHTS, _HUES = 6, 14
_WHITE, _LEAST_HUE, _MOST_HUE = 77.0, 68.0, 198.0  # Weighted CIELAB, as far as things reach.


@kernel(fastmath=True)
def palette_of(colours: Colours, mask: Mask) -> Palette:
    """Each pixel is shared among the eight nearest bins, so that a change of light moves it gradually."""
    palette = np.zeros(_LIGHTS * _HUES * _HUES, np.float32)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                light = colours[y, x, 0] / _WHITE * (_LIGHTS - 1)
                a = min(max((colours[y, x, 1] - _LEAST_HUE) / (_MOST_HUE - _LEAST_HUE), 0.0), 0.999) * (
                    _HUES - 1
                )
                b = min(max((colours[y, x, 2] - _LEAST_HUE) / (_MOST_HUE - _LEAST_HUE), 0.0), 0.999) * (
                    _HUES - 1
                )
                for i in range(int(light), int(light) + 2):
                    for j in range(int(a), int(a) + 2):
                        share = (1 - abs(light - i)) * (1 - abs(a - j)) / mask.size
                        for k in range(int(b), int(b) + 2):
                            palette[(i * _HUES + j) * _HUES + k] += share * (1 - abs(b - k))
    return palette


def likeness(palettes: Palette, other: Palette) -> NDArray[np.float32]:
    """Bhattacharyya's coefficient of each with `other`: 1 for the same colours at any size, 0 for none."""
    return np.asarray(
        np.sqrt(palettes) @ np.sqrt(other) / np.sqrt(palettes.sum(axis=-1) * other.sum() + 1e-12)
    )
