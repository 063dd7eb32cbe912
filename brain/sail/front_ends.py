"""Sensor-specific preprocessing (the attention modules of Fig. 1). Nothing here knows any task.

Each front end is scaled so that two unrelated things lie about 1 apart.
"""

import zlib
from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from brain.senses.ears import ENCODED_STEPS
from brain.senses.levels import HOP
from brain.senses.mfcc import FRAME_SIZE, mel_filters, power_spectra
from brain.senses.voice import pitch_hz
from protocols.mind import Utterance

Features = NDArray[np.float32]

_STEPS, _CEPSTRA, _BANDS = 8, 13, 40
CEPSTRAL_SIZE = _STEPS * _CEPSTRA
"""Of a word as builtin senses hear it."""
_LOWEST_HZ, _HIGHEST_HZ = 90.0, 3700.0
_RANGE_DB = 55.0
_SPEECH_BINS = slice(6, 110)  # 190 to 3400 Hz
_MEAN_REMOVED = 0.2  # The mean spectrum is partly the microphone, but it is all there is to a vowel.
_PACE = 0.3  # Time runs with this power of the energy, so that a word's quiet edges hardly shift the rest.
# From men to children, formants rise roughly as the cube root of the pitch.
_REFERENCE_PITCH_HZ, _PITCH_TO_TRACT = 160.0, 0.31
_PRE_EMPHASIS = np.abs(1 - 0.97 * np.exp(-1j * np.linspace(0, np.pi, 257))) ** 2
_ORDERS = np.arange(_CEPSTRA)
_COSINES = np.cos(np.pi * (np.arange(_BANDS)[:, None] + 0.5) * _ORDERS / _BANDS) * np.where(
    _ORDERS, _ORDERS**0.25, 0.3
)
_CEPSTRAL_WEIGHT, _ENCODED_WEIGHT = 0.45, 0.7

_SCENE_SIDE, _SCENE_CELLS, _SCENE_SCALE = 48, 4, 4.0
_CODE_SIZE = 16


@cache
def _filters(warp: float) -> NDArray[np.float32]:
    filters = mel_filters(_BANDS, _LOWEST_HZ * warp, _HIGHEST_HZ * warp)
    return np.asarray(filters / filters.sum(axis=0) * _PRE_EMPHASIS[:, None], np.float32)


def hear(pcm: bytes) -> Features:
    """An utterance as cepstra at eight moments, as if one middling voice had said it."""
    samples = np.frombuffer(pcm, "<i2").astype(np.float32)
    spectra = power_spectra(np.pad(samples, HOP))
    bands = spectra @ _filters(round((pitch_hz(samples) / _REFERENCE_PITCH_HZ) ** _PITCH_TO_TRACT, 2))
    cepstra = np.log(bands / (bands.max() + 1e-12) + 10 ** (-_RANGE_DB / 10)) @ _COSINES
    pace = (spectra[:, _SPEECH_BINS].sum(axis=1) + 1e-6) ** _PACE
    place = (np.cumsum(pace) - pace / 2) / pace.sum() * _STEPS - 0.5
    weights = np.maximum(1e-6, 1 - np.abs(place - np.arange(_STEPS)[:, None])) * pace
    steps = weights @ cepstra / weights.sum(axis=1, keepdims=True)
    steps -= np.where(_ORDERS, _MEAN_REMOVED, 1) * steps.mean(axis=0)
    return np.asarray(steps / (np.linalg.norm(steps) + 1e-6), np.float32)


def listen(utterance: Utterance) -> Features:
    """With pretrained senses, the encoder's part of the summary counts for more than the cepstra."""
    cepstra = hear(utterance.pcm)
    encoded = ENCODED_STEPS * (utterance.frames.columns - FRAME_SIZE)
    if encoded <= 0:
        return cepstra
    summary = utterance.summary.array[0, -encoded:]
    rows = np.pad(summary, (0, -encoded % _STEPS)).reshape(_STEPS, -1) / (np.linalg.norm(summary) + 1e-9)
    return np.hstack((_CEPSTRAL_WEIGHT * cepstra, _ENCODED_WEIGHT * rows), dtype=np.float32)


def glance(jpeg: bytes) -> Features | None:
    """The whole view as a grid of edge directions, or None if the picture is damaged."""
    import cv2  # A brain that only listens does not wait for OpenCV.

    from brain.senses.appearance import gradients

    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) if jpeg else None
    if picture is None:
        return None
    grey = cv2.resize(picture, (_SCENE_SIDE, _SCENE_SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    edges = gradients(grey, np.ones_like(grey), _SCENE_CELLS)
    # Half of a mirror image: a face may turn either way, yet a wall on the left is not one on the right.
    edges = edges + 0.5 * edges[:, ::-1, -np.arange(edges.shape[2])]
    return np.asarray(_SCENE_SCALE * np.sqrt(edges / (edges.sum() + 1e-6)), np.float32)


def prepare() -> None:
    """Load and run what `hear` and `glance` need, so that the first command does not wait for it."""
    import cv2

    hear(bytes(2 * HOP))
    glance(cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes())


def feel(values: Mapping[str, float]) -> Features:
    """Any number of named touch sensors. A press of 1 outweighs any word; large readings are compressed."""
    return blend({name: 2 * float(np.arcsinh(value)) for name, value in values.items()})


def blend(amounts: Mapping[str, float] | Mapping[int, float]) -> Features:
    """Names or ids as one short vector: each has its own direction, nearly at right angles to the others."""
    total = np.zeros(_CODE_SIZE, np.float32)
    for name, amount in amounts.items():
        total += np.float32(amount) * _direction(str(name))
    return total


@lru_cache(1024)
def _direction(name: str) -> Features:
    # RandomState's stream is frozen, so a saved brain keeps its meaning under any NumPy.
    direction = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(_CODE_SIZE)
    return np.asarray(direction / np.linalg.norm(direction), np.float32)
