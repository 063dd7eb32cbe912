"""Disparity from a rectified stereo pair: `left[y, x]` is `right[y, x - disparity]`."""

import cv2
import numpy as np
from numpy.typing import NDArray

_ROUGH_WIDTH = 128
_NEAREST = 1 / 8  # Of the width: a hand's length from cameras that stand as far apart as eyes.
_BLOCK = 3


def disparity(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.float32]:
    """In pixels, by semi-global matching. A pixel that only one camera sees lies as far as its background."""
    reach = 16 * max(1, round(_NEAREST * left.shape[1] / 16))
    matcher = cv2.StereoSGBM.create(
        numDisparities=reach,
        blockSize=_BLOCK,
        P1=8 * _BLOCK**2,
        P2=32 * _BLOCK**2,
        disp12MaxDiff=1,
        uniquenessRatio=5,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    # OpenCV leaves out as many columns on the left as it searches.
    padded = (cv2.copyMakeBorder(picture, 0, 0, reach, 0, cv2.BORDER_REPLICATE) for picture in (left, right))
    found = np.asarray(matcher.compute(*padded)[:, reach:] / 16, np.float32)
    from_left, from_right = _carried_along(found), _carried_along(found[:, ::-1])[:, ::-1]
    return np.nan_to_num(np.fmin(from_left, from_right))


def _carried_along(found: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each unmatched pixel takes the last match before it in its row, or NaN."""
    columns = np.maximum.accumulate(np.where(found >= 0, np.arange(found.shape[1]), 0), axis=1)
    carried = np.take_along_axis(found, columns, axis=1)
    return np.where(carried >= 0, carried, np.float32(np.nan))


def rough_disparity(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.float32]:
    """As a share of the width, at a size that is enough for attention."""
    size = _ROUGH_WIDTH, max(8, min(_ROUGH_WIDTH * left.shape[0] // left.shape[1], 2 * _ROUGH_WIDTH))
    small = (
        np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
        for picture in (left, right)
    )
    return disparity(*small) / np.float32(_ROUGH_WIDTH)
