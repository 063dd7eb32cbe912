"""Loudness, voicing and the noise floor of a stream of sound, every 10 ms."""

import math

import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel
from protocols.base import AUDIO_RATE_HZ

HOP = AUDIO_RATE_HZ // 100
SILENCE_DB = -96.0
"""Below one step of 16-bit sound. Such silence is padding, and says nothing of the room."""
VOICED = 0.6
LEVEL, VOICING, FLOOR = range(3)

_DECIMATION = 4
_PITCH_WINDOW = 112  # 28 ms at 4 kHz
_SHORTEST_PERIOD, _LONGEST_PERIOD = 8, 64  # 500 Hz down to 62 Hz
_HISTORY_HOPS = 300
_STEADY_HOPS = 25
_STEADY_HISS_HOPS = 40  # Outlasts a "sh".
_STEADY_HUM_HOPS = 150  # Outlasts a vowel.
_STEADY_RANGE_DB = 8.0
_BELOW_VOICE_DB = 18.0


def _butterworth(cutoff_hz: float, *, high_pass: bool) -> list[float]:
    """A second-order section as b0, b1, b2, a1, a2. Importing scipy.signal would cost `ask` a second."""
    k = math.tan(math.pi * cutoff_hz / AUDIO_RATE_HZ)
    numerator = [1.0, -2.0, 1.0] if high_pass else [k * k, 2 * k * k, k * k]
    scale = 1 + math.sqrt(2) * k + k * k
    return [value / scale for value in (*numerator, 2 * (k * k - 1), 1 - math.sqrt(2) * k + k * k)]


# The telephone band, so that a recording's sample rate does not matter; then the pitch band.
_SECTIONS = np.array(
    [
        _butterworth(200, high_pass=True),
        _butterworth(3400, high_pass=False),
        _butterworth(1200, high_pass=False),
    ]
)


class LevelMeter:
    """Measures one unbroken stream. Start another after a gap."""

    def __init__(self) -> None:
        self._filters = np.zeros((len(_SECTIONS), 2))
        self._pitch_band = np.zeros(_PITCH_WINDOW + _LONGEST_PERIOD, np.float32)
        self._history = np.full((2, _HISTORY_HOPS), SILENCE_DB)
        self._floor = np.array([SILENCE_DB, 0.0])

    def measure(self, samples: NDArray[np.float32]) -> NDArray[np.float64]:
        """One row per whole hop: LEVEL and FLOOR in dB of full scale, and VOICING from 0 to 1."""
        hops = np.empty((len(samples) // HOP, 3))
        _measure(samples, _SECTIONS, self._filters, self._pitch_band, self._history, self._floor, hops)
        return hops


@kernel
def _periodicity(signal: NDArray[np.float32]) -> float:
    """The highest normalised autocorrelation at a voice's pitch."""
    newest = signal[_LONGEST_PERIOD:]
    energy = np.float32(1e-20)
    for i in range(_PITCH_WINDOW):
        energy += newest[i] * newest[i]
    best = 0.0
    for period in range(_SHORTEST_PERIOD, _LONGEST_PERIOD + 1):
        earlier = signal[_LONGEST_PERIOD - period :]
        product, earlier_energy = np.float32(0), np.float32(1e-20)
        for i in range(_PITCH_WINDOW):
            product += newest[i] * earlier[i]
            earlier_energy += earlier[i] * earlier[i]
        best = max(best, float(product) / math.sqrt(float(energy) * float(earlier_energy)))
    return best


@kernel
def _steady_level(history: NDArray[np.float64], hops: int, most_voiced: int) -> float:
    """The mean level of the last `hops`, if they are steady noise; else SILENCE_DB."""
    lowest, highest, total, voiced = np.inf, -np.inf, 0.0, 0
    for i in range(_HISTORY_HOPS - hops, _HISTORY_HOPS - 1):
        if history[LEVEL, i] <= SILENCE_DB:
            return SILENCE_DB
        level = (history[LEVEL, i] + history[LEVEL, i + 1]) / 2
        lowest, highest = min(lowest, level), max(highest, level)
        total += level
        voiced += history[VOICING, i] > VOICED
    return total / (hops - 1) if highest - lowest < _STEADY_RANGE_DB and voiced <= most_voiced else SILENCE_DB


@kernel
def _track_floor(history: NDArray[np.float64], floor: NDArray[np.float64]) -> None:
    """`floor` is the level of the latest steady noise, and how many hops of sound have followed it."""
    loudest = SILENCE_DB
    for i in range(_HISTORY_HOPS):
        loudest = max(loudest, history[LEVEL, i])
    steady = _steady_level(history, _STEADY_HOPS, _STEADY_HOPS)
    if steady > (floor[0] + _STEADY_RANGE_DB if floor[0] > SILENCE_DB else loudest - _BELOW_VOICE_DB):
        # So loud a stretch may be part of a word. It must last longer to be noise.
        steady = _steady_level(history, _STEADY_HISS_HOPS, _STEADY_HISS_HOPS // 4)
        if steady <= SILENCE_DB:
            steady = _steady_level(history, _STEADY_HUM_HOPS, _STEADY_HUM_HOPS)
    if steady > SILENCE_DB:
        floor[0], floor[1] = steady, 0
    elif history[LEVEL, -1] <= SILENCE_DB:
        floor[1] = 0
    else:
        floor[1] += 1
        if floor[1] >= _HISTORY_HOPS:
            # Noise that never settles: take its quietest quarter of a second.
            floor[0] = np.inf
            for start in range(0, _HISTORY_HOPS, _STEADY_HOPS):
                total = 0.0
                for i in range(start, start + _STEADY_HOPS):
                    total += history[LEVEL, i]
                floor[0] = min(floor[0], total / _STEADY_HOPS)


@kernel
def _measure(
    samples: NDArray[np.float32],
    sections: NDArray[np.float64],
    filters: NDArray[np.float64],
    pitch_band: NDArray[np.float32],
    history: NDArray[np.float64],
    floor: NDArray[np.float64],
    hops: NDArray[np.float64],
) -> None:
    kept = len(pitch_band) - HOP // _DECIMATION
    for hop in range(len(hops)):
        for i in range(kept):
            pitch_band[i] = pitch_band[i + HOP // _DECIMATION]
        energy = 0.0
        for i in range(HOP):
            value = samples[hop * HOP + i] + 1e-15  # The offset keeps the filters clear of slow denormals.
            for s in range(3):
                out = sections[s, 0] * value + filters[s, 0]
                filters[s, 0] = sections[s, 1] * value - sections[s, 3] * out + filters[s, 1]
                filters[s, 1] = sections[s, 2] * value - sections[s, 4] * out
                value = out + 1e-15
                if s == 1:
                    energy += out * out
            pitch_band[kept + i // _DECIMATION] = value
        level = max(SILENCE_DB, 10 * math.log10(energy / HOP + 1e-30))
        for i in range(_HISTORY_HOPS - 1):
            history[LEVEL, i] = history[LEVEL, i + 1]
            history[VOICING, i] = history[VOICING, i + 1]
        hops[hop, LEVEL] = history[LEVEL, -1] = level
        hops[hop, VOICING] = history[VOICING, -1] = _periodicity(pitch_band) if level > SILENCE_DB else 0.0
        _track_floor(history, floor)
        hops[hop, FLOOR] = floor[0]
