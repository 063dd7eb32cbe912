"""Where a voice comes from, by how much sooner it reaches one microphone than the other."""

from collections import deque
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from brain.senses.settings import HearingSettings
from protocols.base import AUDIO_RATE_HZ

_SOUND_M_PER_S = 343.0
_WINDOW = np.hanning(256).astype(np.float32)
_HOP = 64
_BINS = slice(5, 100)  # 300 Hz to 6 kHz
_ANGLES_DEG = np.arange(-90.0, 91.0)
_ECHO_FRAMES = 4


class Locator:
    """Keeps the recent past of one unbroken stream, so that an utterance can be placed once it has ended."""

    def __init__(self, settings: HearingSettings) -> None:
        self._settings = settings
        self._blocks: deque[NDArray[np.int16]] = deque()
        self._start = self._end = 0
        self._kept = (settings.longest_s + 1) * AUDIO_RATE_HZ

    def feed(self, samples: NDArray[np.int16]) -> None:
        """A block, with a column for each channel."""
        self._end += len(samples)
        if samples.shape[1] != 2:
            self._blocks.clear()
            self._start = self._end
            return
        self._blocks.append(samples)
        while self._end - self._start - len(self._blocks[0]) > self._kept + len(samples):
            self._start += len(self._blocks.popleft())

    def direction_deg(self, start: int, end: int) -> float | None:
        """Of a range of the stream's samples. None if it was not heard in stereo."""
        if start < self._start or end - start < 2 * len(_WINDOW):
            return None
        recent, first = [], self._end
        for block in reversed(self._blocks):
            if first <= start:
                break
            recent.append(block)
            first -= len(block)
        return direction_deg(np.concatenate(recent[::-1])[start - first : end - first], self._settings)


def direction_deg(stereo: NDArray[np.int16] | NDArray[np.float32], settings: HearingSettings) -> float | None:
    """From -90 to 90, positive towards channel 0. Two microphones cannot tell front from back.

    Cross-correlation with the phase transform, trusting onsets most: they arrive before their echoes.
    """
    channels = stereo.T.astype(np.float32, order="C")
    if np.array_equal(*channels) or not channels.any(axis=1).all():
        return None  # One microphone, however it is wired.
    frames = np.ascontiguousarray(sliding_window_view(channels, len(_WINDOW), axis=1)[:, ::_HOP])
    left, right = (frames @ _transform()).view(np.complex64)
    cross = left * right.conj()
    power = np.abs(cross) + 1e-12
    before = np.concatenate((np.zeros_like(power[:_ECHO_FRAMES]), power))[: len(power)]
    weights = np.maximum(0, 1 - before / power) ** 2 * np.sqrt(np.sqrt(power / power.max()))
    phases = (cross * (weights / power)).sum(axis=0)
    steering = _steering(settings.microphones_apart_m, settings.head_between)
    return float(_ANGLES_DEG[(steering @ phases).real.argmax()])


@cache
def _transform() -> NDArray[np.float32]:
    """The window and the DFT of the bins that count, as one real matrix: quicker than FFTs this short."""
    return np.ascontiguousarray(np.fft.rfft(np.diag(_WINDOW))[:, _BINS], np.complex64).view(np.float32)


@cache
def _steering(apart_m: float, head_between: bool) -> NDArray[np.complex128]:
    angles = np.radians(_ANGLES_DEG)
    # Round a sphere, by Woodworth's formula.
    extra_m = apart_m * ((angles + np.sin(angles)) / 2 if head_between else np.sin(angles))
    frequencies_hz = np.fft.rfftfreq(len(_WINDOW), 1 / AUDIO_RATE_HZ)[_BINS]
    return np.exp(-2j * np.pi * np.outer(extra_m / _SOUND_M_PER_S, frequencies_hz))
