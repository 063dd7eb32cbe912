"""Real speech states for the memory's benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from brain.senses.mfcc import CEPSTRA, cepstral_frames
from brain.senses.utterances import find_utterances
from protocols.base import AUDIO_RATE_HZ
from toddle.media.sound import FULL_SCALE, read_sound

WIDTH = 64
_CONTEXT = np.arange(-4, 5, 2)  # five frames, which span 80 ms
_HELD_OUT = 250  # recordings


class States(NamedTuple):
    rows: NDArray[np.float32]
    words: NDArray[np.int64]


def speech_states(data: Path, count: int) -> tuple[States, States]:
    """`count` states to learn, word after word, and shuffled states of other recordings to ask about.

    The recordings hold about 70,000 frames of speech. Beyond those they are heard again, each time at
    another speed (0.85 to 1.15) and with faint noise, so no state repeats.
    """
    random = np.random.default_rng(0)
    clips = list(_clips(data))
    clips = [clips[i] for i in random.permutation(len(clips))]
    asked = _joined([_states(*clip) for clip in clips[:_HELD_OUT]])
    order = random.permutation(len(asked.rows))
    learned = [_states(*clip) for clip in clips[_HELD_OUT:]]
    while sum(len(part.rows) for part in learned) < count:
        for samples, word in clips[_HELD_OUT:]:
            changed = soxr.resample(samples, AUDIO_RATE_HZ * random.uniform(0.85, 1.15), AUDIO_RATE_HZ, "LQ")
            noise = random.standard_normal(len(changed), np.float32) * 0.02 * changed.std()
            learned.append(_states(changed + noise, word))
    rows, words = _joined(learned)
    return States(rows[:count], words[:count]), States(asked.rows[order], asked.words[order])


def _clips(data: Path) -> Iterator[tuple[NDArray[np.float32], int]]:
    folders = sorted(path for kind in ("digits", "commands") for path in (data / kind).iterdir())
    for word, folder in enumerate(folders):
        for path in sorted(folder.glob("*.wav")):
            samples = np.divide(read_sound(path), FULL_SCALE, dtype=np.float32)
            for first, last in find_utterances(samples)[:1]:
                yield samples[first:last], word


def _states(samples: NDArray[np.float32], word: int) -> States:
    frames = cepstral_frames(samples)[:, :CEPSTRA]
    around = np.clip(np.arange(len(frames))[:, None] + _CONTEXT, 0, len(frames) - 1)
    return States(frames[around].reshape(len(frames), -1)[:, :WIDTH], np.full(len(frames), word))


def _joined(parts: list[States]) -> States:
    return States(np.vstack([part.rows for part in parts]), np.concatenate([part.words for part in parts]))
