"""Finds utterances in a stream of sound."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.senses.levels import FLOOR, HOP, LEVEL, SILENCE_DB, VOICED, VOICING, LevelMeter
from brain.senses.settings import HearingSettings
from protocols.base import AUDIO_RATE_HZ

PHRASE_S = 0.75
"""An utterance that is shorter than this is taken for one word."""

_HOPS_PER_S = AUDIO_RATE_HZ // HOP
_CLEARLY_VOICED = 0.68
_NUCLEUS_DB = 15.0
_VOICED_VOWEL_HOPS = 4
_SHORTEST_VOWEL_HOPS = 6
_CREAKY_VOWEL_HOPS = 7
_CREAKY_CLEARANCE_DB = 9.0
_FAINT_DB, _FAINT_VOWEL_HOPS = 4.0, 12  # A machine's hum swells this much, but not for so long.
_FADED_DB, _FADED_HOPS = 12.0, 5
_HIDDEN_HOPS = 10
_ALL_HIDDEN_DB, _NONE_HIDDEN_DB = 15.0, 25.0  # From the peak down to what can be told from the noise.
_RECORDING_BLOCK = 10 * AUDIO_RATE_HZ  # Bounds the memory that a long recording takes.
_DEFAULTS = HearingSettings()


class Clip(NamedTuple):
    start: int
    """Samples from the start of the stream."""
    samples: NDArray[np.float32]
    voiced_s: float
    drowned: float
    """From 0, well clear of the noise, to 1, with its weak sounds lost in it."""
    with_edges: NDArray[np.float32]
    """The samples, and in noise some more on either side, where weak consonants lie hidden."""

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.samples)


class UtteranceDetector:
    """Follows one unbroken stream, in blocks of any size.

    A sound opens when it rises above the noise floor, and closes after a pause. Its edges are only drawn
    then, when its peak and the noise around it are known, so a clip that was trimmed tight loses nothing.
    """

    def __init__(self, settings: HearingSettings = _DEFAULTS) -> None:
        self._settings = settings
        self._pause_hops = round(settings.pause_s * _HOPS_PER_S)
        self._longest_hops = round(settings.longest_s * _HOPS_PER_S)
        self._meter = LevelMeter()
        self._samples = np.empty(0, np.float32)  # From the open sound's start, or else the next hop's.
        self._offset = 0
        self._before = np.empty(0, np.float32)
        self._open: list[list[float]] = []
        self._peak_db = SILENCE_DB
        self._quiet_hops = 0
        self._voice_db, self._voice_end = SILENCE_DB, 0
        self._foreseen: tuple[int, int, float] | None = None
        self.level_db = SILENCE_DB
        """The loudest moment of the last block."""

    @property
    def sounding(self) -> bool:
        return bool(self._open)

    @property
    def pausing(self) -> bool:
        """The open sound has fallen quiet, and may be about to close."""
        return self._quiet_hops > 0

    @property
    def leisure_s(self) -> float:
        """How much more sound it takes, at the least, for a pause to give `foresee` or `feed` any news."""
        unmeasured = len(self._samples) - len(self._open) * HOP
        return (((self._pause_hops + 1) // 2 - self._quiet_hops) * HOP - unmeasured) / AUDIO_RATE_HZ

    @property
    def samples_fed(self) -> int:
        return self._offset + len(self._samples)

    def feed(self, samples: NDArray[np.float32]) -> list[Clip]:
        """The utterances that have ended by the end of these samples."""
        self._samples = np.concatenate((self._samples, samples), dtype=np.float32)
        clips = []
        hops = self._meter.measure(self._samples[len(self._open) * HOP :]).tolist()
        if hops:
            self.level_db = max(hops)[LEVEL]
        for hop in hops:
            audible = hop[LEVEL] > hop[FLOOR] + self._settings.above_floor_db
            if not (audible or self._open):
                self._discard(1)
                continue
            self._open.append(hop)
            self._peak_db = max(self._peak_db, hop[LEVEL])
            audible &= hop[LEVEL] > self._peak_db - self._settings.below_peak_db
            self._quiet_hops = 0 if audible else self._quiet_hops + 1
            if self._quiet_hops >= self._pause_hops or len(self._open) >= self._longest_hops:
                clips += self.finish()
        return clips

    def foresee(self) -> list[Clip]:
        """Halfway through a pause, the utterances that its end would give. Again only if they may differ."""
        if 2 * self._quiet_hops < self._pause_hops:
            return []
        before = self._foreseen
        self._foreseen = self._offset, len(self._open) - self._quiet_hops, self._open[-1][FLOOR]
        return [] if self._foreseen == before else self._clips()

    def finish(self) -> list[Clip]:
        """Close the open sound now, and return the utterances in it."""
        if not self._open:
            return []
        if clips := self._clips():
            self._voice_db, self._voice_end = self._peak_db, clips[-1].span[1]
        self._discard(len(self._open))
        self._open, self._peak_db, self._quiet_hops = [], SILENCE_DB, 0
        return clips

    def _clips(self) -> list[Clip]:
        hops, stream = np.array(self._open), np.concatenate((self._before, self._samples))
        clear_db = self._peak_db - _floor_db(hops) - self._settings.above_floor_db
        drowned = float(np.interp(clear_db, (_ALL_HIDDEN_DB, _NONE_HIDDEN_DB), (1, 0)))
        # No more than half a pause, so that what is foreseen is what comes.
        edge = HOP * round(drowned * min(_HIDDEN_HOPS, self._pause_hops // 2))
        return [
            Clip(
                self._offset + first * HOP,
                self._samples[first * HOP : last * HOP],
                np.count_nonzero(hops[first:last, VOICING] > _CLEARLY_VOICED) / _HOPS_PER_S,
                drowned,
                stream[
                    max(0, len(self._before) + first * HOP - edge) : len(self._before) + last * HOP + edge
                ],
            )
            for first, last in self._spoken_spans(hops)
        ]

    def _discard(self, hops: int) -> None:
        self._before = np.concatenate((self._before, self._samples[: hops * HOP]))[-_HIDDEN_HOPS * HOP :]
        self._samples = self._samples[hops * HOP :]
        self._offset += hops * HOP

    def _spoken_spans(self, hops: NDArray[np.float64]) -> list[tuple[int, int]]:
        settings = self._settings
        threshold_db = max(_floor_db(hops) + settings.above_floor_db, self._peak_db - settings.below_peak_db)
        audible = np.flatnonzero(hops[:, LEVEL] > threshold_db)
        masked_db = self._peak_db - settings.masked_db
        if self._offset < self._voice_end + settings.masking_s * AUDIO_RATE_HZ:
            masked_db = max(masked_db, self._voice_db - settings.masked_db)
        return [
            (int(run[0]), int(run[-1]) + 1)
            for run in np.split(audible, np.flatnonzero(np.diff(audible) > self._pause_hops) + 1)
            if len(run) and hops[run, LEVEL].max() > masked_db and _has_vowel(hops[run], threshold_db)
        ]


def _floor_db(hops: NDArray[np.float64]) -> float:
    """The room's noise does not fade away. What seemed to be the floor and then did was a long "sh"."""
    fading = (hops[:, LEVEL] > SILENCE_DB) & (hops[:, LEVEL] < hops[:, FLOOR] - _FADED_DB)
    return float(hops[0, FLOOR] if np.count_nonzero(fading) >= _FADED_HOPS else hops[:, FLOOR].max())


def _has_vowel(hops: NDArray[np.float64], threshold_db: float) -> bool:
    """A vowel is loud for a while, and is either voiced or, if creaky, stands well clear of the noise."""
    peak_db = hops[:, LEVEL].max()
    nucleus = hops[hops[:, LEVEL] > peak_db - _NUCLEUS_DB]
    if np.count_nonzero(nucleus[:, VOICING] > VOICED) >= _VOICED_VOWEL_HOPS:
        return len(nucleus) >= (
            _SHORTEST_VOWEL_HOPS if peak_db > threshold_db + _FAINT_DB else _FAINT_VOWEL_HOPS
        )
    quietest_db = max(threshold_db, hops[:, LEVEL].min())
    return len(nucleus) >= _CREAKY_VOWEL_HOPS and bool(peak_db - quietest_db > _CREAKY_CLEARANCE_DB)


def find_utterances(
    samples: NDArray[np.float32 | np.int16], settings: HearingSettings = _DEFAULTS, full_scale: float = 1.0
) -> list[tuple[int, int]]:
    """The sample ranges of the utterances in a whole mono recording at 16 kHz."""
    detector, spans = UtteranceDetector(settings), []
    for start in range(0, len(samples), _RECORDING_BLOCK):
        block = np.divide(samples[start : start + _RECORDING_BLOCK], full_scale, dtype=np.float32)
        spans += [clip.span for clip in detector.feed(block)]
    return spans + [clip.span for clip in detector.finish()]


def loud_pcm(samples: NDArray[np.floating]) -> bytes:
    """As int16, at the one level at which the robot keeps and says words."""
    return bytes((samples * (0.7 * 32767 / np.abs(samples).max())).astype("<i2").tobytes())
