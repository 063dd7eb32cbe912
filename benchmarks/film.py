"""Composite video of real photographs, as a camera that stands still would see them brought in."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from toddle.script import FRAME_RATE_HZ

Picture = NDArray[np.uint8]
Prop = tuple[Picture, NDArray[np.float32]]
"""A picture, and how much each of its pixels covers what is behind."""
WIDTH, HEIGHT = 320, 240


def plain_wall() -> Picture:
    shading = np.linspace(0.92, 1.04, WIDTH)[None, :, None] * np.ones((HEIGHT, 1, 1))
    return (shading * (150, 95, 80)).astype(np.uint8)


def room(photograph: Path, size: tuple[int, int] = (WIDTH, HEIGHT)) -> Picture:
    return cv2.resize(cv2.imread(str(photograph)), size, interpolation=cv2.INTER_AREA)


@cache
def toy(path: Path, side: int = 170) -> Prop:
    """A toy and its cover, keyed out of its blue backdrop."""
    picture = cv2.resize(cv2.imread(str(path)), (side, side), interpolation=cv2.INTER_AREA)
    blue, green, red = picture.astype(np.float32).transpose(2, 0, 1)
    return picture, np.clip(1 - ((blue - np.maximum(red, green)) / (blue + 20) - 0.14) / 0.08, 0, 1)


@cache
def card(path: Path, height: int) -> Prop:
    """A whole photograph, backdrop and all."""
    picture = cv2.imread(str(path))
    picture = cv2.resize(picture, None, None, *[height / len(picture)] * 2, cv2.INTER_AREA)
    return picture, np.ones(picture.shape[:2], np.float32)


@cache
def face(path: Path, height: int = 112) -> Prop:
    """A grey portrait, tinted and cut to an oval."""
    picture = (card(path, height)[0] * np.array([0.7, 0.85, 1.1])).clip(0, 255).astype(np.uint8)
    height, width = picture.shape[:2]
    oval = cv2.ellipse(
        np.zeros((height, width), np.float32), ((width / 2, height / 2), (width, height), 0), 1, -1
    )
    return picture, oval


@cache
def _grain(shape: tuple[int, ...]) -> NDArray[np.int8]:
    return np.random.default_rng(0).normal(0, 2, (7, *shape)).round().astype(np.int8)


def shoot(backdrop: Picture, props: Sequence[tuple[Prop, int, int]], rng: np.random.Generator) -> Picture:
    """Each prop is placed by its left and top, and may lie partly outside the frame."""
    scene = backdrop.copy()
    for (picture, cover), left, top in props:
        region = scene[
            max(0, top) : max(0, top + cover.shape[0]), max(0, left) : max(0, left + cover.shape[1])
        ]
        if region.size:
            shown = np.s_[max(0, -top) :, max(0, -left) :]
            picture, cover = (each[shown][: region.shape[0], : region.shape[1]] for each in (picture, cover))
            region[:] = cv2.blendLinear(picture, region, cover, 1 - cover)
    return cv2.add(scene, rng.choice(_grain(scene.shape)), dtype=cv2.CV_8U)


def jpeg(picture: Picture) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def write_video(path: Path, frames: list[Picture]) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FRAME_RATE_HZ, (WIDTH, HEIGHT))
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path
