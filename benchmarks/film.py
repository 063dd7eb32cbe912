"""Composite video of real photographs, as a camera that stands still would see them brought in."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from toddle.script import FRAME_RATE_HZ

Picture = NDArray[np.uint8]
WIDTH, HEIGHT = 320, 240
_GRAIN = np.random.default_rng(0).normal(0, 2, (7, HEIGHT, WIDTH, 3)).astype(np.float32)


def plain_wall() -> Picture:
    shading = np.linspace(0.92, 1.04, WIDTH)[None, :, None] * np.ones((HEIGHT, 1, 1))
    return (shading * (150, 95, 80)).astype(np.uint8)


def room(photograph: Path) -> Picture:
    return cv2.resize(cv2.imread(str(photograph)), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


@cache
def toy(path: Path, side: int = 170) -> tuple[Picture, NDArray[np.float32]]:
    """A toy and its cover, keyed out of its blue backdrop."""
    picture = cv2.resize(cv2.imread(str(path)), (side, side), interpolation=cv2.INTER_AREA)
    blue, green, red = picture.astype(np.float32).transpose(2, 0, 1)
    return picture, np.clip(1 - ((blue - np.maximum(red, green)) / (blue + 20) - 0.14) / 0.08, 0, 1)


@cache
def face(path: Path) -> tuple[Picture, NDArray[np.float32]]:
    """A grey portrait, tinted and cut to an oval."""
    picture = (cv2.imread(str(path)) * np.array([0.7, 0.85, 1.1])).clip(0, 255).astype(np.uint8)
    height, width = picture.shape[:2]
    oval = cv2.ellipse(
        np.zeros((height, width), np.float32), ((width / 2, height / 2), (width, height), 0), 1, -1
    )
    return picture, oval


def shoot(
    backdrop: Picture,
    props: Sequence[tuple[tuple[Picture, NDArray[np.float32]], int, int]],
    rng: np.random.Generator,
) -> Picture:
    """Each prop is placed by its left and top."""
    scene = backdrop.astype(np.float32)
    for (picture, cover), left, top in props:
        region = scene[top : top + len(picture), left : left + picture.shape[1]]
        region += cover[..., None] * (picture - region)
    return (scene + _GRAIN[rng.integers(len(_GRAIN))]).clip(0, 255).astype(np.uint8)


def jpeg(picture: Picture) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def write_video(path: Path, frames: list[Picture]) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FRAME_RATE_HZ, (WIDTH, HEIGHT))
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path
