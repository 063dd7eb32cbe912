"""Tells a person's voice from a bark or a beep."""

import numpy as np
from numpy.typing import NDArray

from brain.sail.front_ends import pitch_hz
from brain.senses.mfcc import power_spectra

_LOW_BINS, _SPEECH_BINS = slice(2, 14), slice(3, 120)  # 60 to 420 Hz, and 100 to 3750 Hz
_HIGH_PITCH_HZ = 265.0
_LEAST_LOW_SHARE = 0.05
_LEAST_CHANGE_DB = 3.0


def could_be_speech(samples: NDArray[np.float32]) -> bool:
    """A voice swells and fades, and is either low or carries its own fundamental."""
    spectra = power_spectra(samples)
    energies = spectra[:, _SPEECH_BINS].sum(axis=1)
    if np.std(10 * np.log10(energies + 1e-6 * energies.max())) < _LEAST_CHANGE_DB:
        return False
    low_share = spectra[:, _LOW_BINS].sum(axis=1).max() / energies.max()
    return bool(low_share > _LEAST_LOW_SHARE) or pitch_hz(samples) < _HIGH_PITCH_HZ
