"""Makes sound from cepstral frames: a buzz or a hiss, shaped by each frame's spectrum."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from brain.senses.levels import HOP
from brain.senses.mfcc import spectra_of
from brain.senses.utterances import loud_pcm
from protocols.base import AUDIO_RATE_HZ

_WINDOW = np.hanning(512)
_FIRST_PITCH_HZ, _LAST_PITCH_HZ = (
    135.0,
    100.0,
)  # Cepstra keep no pitch. A falling one sounds like a statement.
_LOW_BINS = 32  # Up to 1 kHz, where a vowel has much of its power and a hiss has little.


def synthesise(frames: NDArray[np.float32]) -> bytes:
    """Mono int16 at 16 kHz, from a frame every 10 ms."""
    spectra = spectra_of(frames)
    length = (len(frames) - 1) * HOP + len(_WINDOW)
    cycles = np.cumsum(np.linspace(_FIRST_PITCH_HZ, _LAST_PITCH_HZ, length)) / AUDIO_RATE_HZ
    pulses = np.diff(np.floor(cycles), prepend=0)
    buzz, hiss = (
        np.fft.rfft(sliding_window_view(source / source.std(), len(_WINDOW))[::HOP] * _WINDOW)
        for source in (pulses, np.random.default_rng(0).standard_normal(length))
    )
    voicing = np.clip(3 * spectra[:, :_LOW_BINS].sum(axis=1) / spectra.sum(axis=1) - 0.3, 0, 1)[:, None]
    pieces = (
        np.fft.irfft(np.sqrt(spectra) * (np.sqrt(voicing) * buzz + np.sqrt(1 - voicing) * hiss)) * _WINDOW
    )
    sound = np.zeros(length)
    for index, piece in enumerate(pieces):
        sound[index * HOP : index * HOP + len(piece)] += piece
    return loud_pcm(sound)
