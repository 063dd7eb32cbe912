"""A voice's pitch, and what tells it from a bark or a beep."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from brain.senses.levels import HOP
from brain.senses.mfcc import power_spectra
from protocols.base import AUDIO_RATE_HZ

_PITCH_WINDOW = np.hanning(640).astype(np.float32)
_PERIODS = slice(36, 230)  # 440 down to 70 Hz
_LOW_BINS, _SPEECH_BINS = slice(2, 14), slice(3, 120)  # 60 to 420 Hz, and 100 to 3750 Hz
_HIGH_PITCH_HZ = 265.0
_LEAST_LOW_SHARE = 0.05
_LEAST_CHANGE_DB = 2.0


def pitch_hz(samples: NDArray[np.float32]) -> float:
    """The median pitch, in which loud and clearly periodic moments count most."""
    padded = np.pad(samples, len(_PITCH_WINDOW) // 2)
    frames = sliding_window_view(padded, len(_PITCH_WINDOW))[:: 2 * HOP] * _PITCH_WINDOW
    magnitudes = np.abs(np.fft.rfft(frames, 1024))[:, :100]  # Harmonics are clearest under 1.5 kHz.
    magnitudes[:, :4] = 0
    # Magnitudes rather than powers, or one strong formant would pass for the pitch.
    correlations = np.fft.irfft(magnitudes, 1024)
    periods = correlations[:, _PERIODS].argmax(axis=1) + _PERIODS.start
    weights = correlations[:, _PERIODS].max(axis=1) ** 2 / (correlations[:, 0] + 1e-12) + 1e-12
    shares = np.bincount(periods, weights).cumsum()
    return AUDIO_RATE_HZ / float(np.searchsorted(shares, shares[-1] / 2))


def could_be_speech(samples: NDArray[np.float32]) -> bool:
    """A voice swells and fades, and is either low or carries its own fundamental."""
    spectra = power_spectra(samples)
    energies = spectra[:, _SPEECH_BINS].sum(axis=1)
    if np.std(10 * np.log10(energies + 1e-6 * energies.max())) < _LEAST_CHANGE_DB:
        return False
    low_share = spectra[:, _LOW_BINS].sum(axis=1).max() / energies.max()
    return bool(low_share > _LEAST_LOW_SHARE) or pitch_hz(samples) < _HIGH_PITCH_HZ
