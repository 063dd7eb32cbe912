"""Builtin hearing: cepstral frames of an utterance, and a fixed-length summary of them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from brain.senses.levels import HOP
from protocols.base import AUDIO_RATE_HZ

CEPSTRA = 13
FRAME_SIZE = 3 * CEPSTRA
"""Cepstra, their slopes and their curvatures."""

VARIANCES_WITHIN_SOUND = np.concatenate(
    [
        [loudness, *np.linspace(low, high, CEPSTRA - 1)]
        for loudness, low, high in ((9, 3, 9), (7, 2, 7), (3, 1, 4))
    ],
    dtype=np.float32,
)
"""Roughly how much each feature varies when one speech sound is repeated: what a newborn assumes."""

_WINDOW = np.hamming(400).astype(np.float32)
_FFT_SIZE = 512
_BANDS = 24
# The telephone band, so that a word is the same at any sample rate.
_LOWEST_HZ, _HIGHEST_HZ = 100.0, 3800.0
# Whatever lies this far under the loudest frame reads the same, be it room noise or digital silence.
_RANGE_DB = 38.0
# The mean spectrum is half microphone and half vowel.
_MEAN_REMOVED = 0.5
_SLOPE_WEIGHT, _CURVATURE_WEIGHT = 3.0, 5.0
_SUMMARY_STEPS = 9
TYPICAL_LOUDNESS = -4.0


def power_spectra(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """One row every 10 ms, of 257 bins up to 8 kHz."""
    padded = np.pad(samples, (0, max(0, len(_WINDOW) - len(samples))))
    spectra = np.fft.rfft(sliding_window_view(padded, len(_WINDOW))[::HOP] * _WINDOW, _FFT_SIZE)
    return np.asarray(spectra.real**2 + spectra.imag**2, np.float32)


def mel_filters(bands: int, lowest_hz: float, highest_hz: float) -> NDArray[np.float32]:
    """Triangular filters, evenly spaced in mels: bins by bands."""
    mels = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / AUDIO_RATE_HZ) / 700)[:, None]
    edges, width = np.linspace(np.log1p(lowest_hz / 700), np.log1p(highest_hz / 700), bands + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - np.abs(mels - edges[1:-1]) / width), np.float32)


def _tilted_filters() -> NDArray[np.float32]:
    """The filter bank with a mild pre-emphasis folded in."""
    angles = 2 * np.pi * np.fft.rfftfreq(_FFT_SIZE)
    tilt = np.abs(1 - 0.7 * np.exp(-1j * angles)) ** 2
    return np.asarray(mel_filters(_BANDS, _LOWEST_HZ, _HIGHEST_HZ) * tilt[:, None], np.float32)


def _cosines() -> NDArray[np.float32]:
    """The DCT, weighted so that every coefficient varies about as much within a sound."""
    orders = np.arange(CEPSTRA)
    weights = np.sqrt(2 / _BANDS) * np.where(orders == 0, 0.7, orders**0.65)
    return np.asarray(
        np.cos(np.pi * (np.arange(_BANDS)[:, None] + 0.5) * orders / _BANDS) * weights, np.float32
    )


_FILTERS = _tilted_filters()
_COSINES = _cosines()


def _slope(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    padded = frames[np.clip(np.arange(-2, len(frames) + 2), 0, len(frames) - 1)]
    return np.asarray((2 * (padded[4:] - padded[:-4]) + padded[3:-1] - padded[1:-3]) / 10, np.float32)


def cepstral_frames(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """One row of FRAME_SIZE every 10 ms. Loudness is relative to the utterance's own peak."""
    bands = power_spectra(samples) @ _FILTERS
    bands /= bands.mean(axis=1).max() + 1e-30
    cepstra = np.log(bands + np.float32(10 ** (-_RANGE_DB / 10))) @ _COSINES
    weights = bands.mean(axis=1) ** 0.25 + 1e-9
    cepstra[:, 1:] -= _MEAN_REMOVED * (weights @ cepstra[:, 1:]) / weights.sum()
    cepstra[:, 0] -= cepstra[:, 0].max()
    slopes = _slope(cepstra)
    return np.hstack((cepstra, _SLOPE_WEIGHT * slopes, _CURVATURE_WEIGHT * _slope(slopes)), dtype=np.float32)


def spectra_of(frames: NDArray[np.float32]) -> NDArray[np.float64]:
    """The smooth power spectra that cepstral frames stand for: `cepstral_frames` undone, up to the gain."""
    cepstra = frames[:, :CEPSTRA].astype(np.float64)
    weights = np.exp(0.25 * cepstra[:, 0] / _COSINES[:, 0].sum())
    cepstra[:, 1:] += _MEAN_REMOVED / (1 - _MEAN_REMOVED) * (weights @ cepstra[:, 1:]) / weights.sum()
    densities = np.exp(cepstra @ np.linalg.pinv(_COSINES)) / _FILTERS.sum(axis=0)
    return np.asarray(densities @ mel_filters(_BANDS, _LOWEST_HZ, _HIGHEST_HZ).T)


def clutter_cost(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """In nats, for taking each frame for a stray noise beside the word. Only quiet frames pass for that."""
    return np.asarray(8 + 2 * np.maximum(0, frames[:, 0] + 20), np.float32)


def step_weights(
    frames: NDArray[np.float32], steps: int, durations: NDArray[np.float32] | None = None
) -> NDArray[np.float32]:
    """Steps by frames. Time runs slower where the word is loud, so its quiet edges hardly shift the rest."""
    lasting = np.float32(1) if durations is None else durations
    pace = np.exp(0.1 * frames[:, 0]) * lasting
    position = (np.cumsum(pace) - pace / 2) / pace.sum() * steps - 0.5
    weights = (np.exp(-2 * (position - np.arange(steps)[:, None]) ** 2) + 1e-12) * lasting
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def summarise(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """A unit vector."""
    steps = step_weights(frames, _SUMMARY_STEPS) @ frames[:, : 2 * CEPSTRA]
    steps[:, 0] -= TYPICAL_LOUDNESS
    steps /= np.sqrt(np.linalg.norm(steps, axis=1, keepdims=True)) + 1e-9
    return np.asarray(steps.ravel() / (np.linalg.norm(steps) + 1e-9), np.float32)
