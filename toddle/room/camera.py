"""Photographs a toy before a plain backdrop."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from toddle.room.toys import TOYS

WIDTH_PX, HEIGHT_PX = 320, 240

_MODEL_PX = 256
_PX_PER_UNIT = 1.2
_BACKDROP = np.array([0.74, 0.72, 0.68], np.float32)
_SENSOR_NOISE = 2.5 / 255


@dataclass(frozen=True)
class Pose:
    tilt_deg: float
    """In the plane of the picture."""
    turn_deg: float
    """About the upright axis."""
    size: float
    """As a share of the picture's height."""
    centre: tuple[float, float]
    """As shares of the picture's width and height."""


def photograph(toy: str, pose: Pose, rng: np.random.Generator) -> bytes:
    """A JPEG. The light and the sensor's noise are drawn from `rng`."""
    turn = cv2.getRotationMatrix2D((0, 0), pose.tilt_deg, 1)[:, :2]
    linear = turn * [np.cos(np.radians(pose.turn_deg)), 1] * pose.size * HEIGHT_PX / _MODEL_PX
    shift = np.multiply(pose.centre, (WIDTH_PX, HEIGHT_PX)) - linear.sum(axis=1) * _MODEL_PX / 2
    placement = np.column_stack((linear, shift))
    lamp = np.array([rng.uniform(-0.7, 0.7), rng.uniform(-0.8, -0.2), 0.9])
    lamp /= np.linalg.norm(lamp)

    lit = _lit(toy, np.array([*turn.T @ lamp[:2], lamp[2]], np.float32))
    placed = cv2.warpAffine(lit, placement, (WIDTH_PX, HEIGHT_PX))
    cover = placed[..., 3]
    shadow = np.roll(cv2.blur(cover, (15, 15)), (int(-10 * lamp[1]), int(-10 * lamp[0])), axis=(0, 1))
    falloff = 1 + 0.06 * lamp[0] * np.linspace(-1, 1, WIDTH_PX)
    backdrop = ((1 - cover) * (1 - 0.12 * shadow) * falloff).astype(np.float32)
    scene = placed[..., :3] + backdrop[..., None] * _BACKDROP
    scene *= (rng.uniform(0.8, 1.1) * rng.uniform(0.96, 1.04, 3)).astype(np.float32)
    scene += _SENSOR_NOISE * rng.standard_normal(scene.shape, np.float32)
    pixels = (255 * scene[..., ::-1]).clip(0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _lit(toy: str, lamp: NDArray[np.float32]) -> NDArray[np.float32]:
    """RGBA under Blinn-Phong shading, with the colour already multiplied by the cover."""
    colour, normals, cover = _model(toy)
    halfway = lamp + np.array([0, 0, 1], np.float32)
    matt = 0.45 + 0.62 * (normals @ lamp).clip(0)
    gloss = 0.3 * (normals @ (halfway / np.linalg.norm(halfway))).clip(0.5) ** 50
    return np.dstack(((colour * matt[..., None] + gloss[..., None]) * cover[..., None], cover))


@cache
def _model(toy: str) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """The colour, surface normal and cover of each pixel. Each part is inflated like a cushion."""
    colour = np.zeros((_MODEL_PX, _MODEL_PX, 3), np.float32)
    normals = np.zeros_like(colour)
    cover = np.zeros(colour.shape[:2], np.float32)
    for part in TOYS[toy]():
        mask = np.zeros(cover.shape, np.uint8)
        outline = np.rint(16 * (part.outline * _PX_PER_UNIT + _MODEL_PX / 2)).astype(np.int32)
        cv2.fillPoly(mask, [outline], 255, cv2.LINE_AA, shift=4)
        opacity = mask.astype(np.float32)[..., None] / 255
        colour += opacity * (np.array(part.colour, np.float32) / 255 - colour)
        if not part.painted:
            normals += opacity * (_inflated(mask) - normals)
            cover = np.maximum(cover, opacity[..., 0])
    return colour, normals, cover


def _inflated(mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    inset = np.asarray(cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)
    radius = float(inset.max())
    height = cv2.GaussianBlur(np.sqrt(inset * (2 * radius - inset)), (0, 0), 1 + radius / 10)
    down, across = np.gradient(height)
    normals = np.dstack((-across, -down, np.ones_like(across)))
    return np.asarray(normals / np.linalg.norm(normals, axis=2, keepdims=True), np.float32)
