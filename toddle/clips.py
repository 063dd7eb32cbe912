"""Cuts a recording into one clip for each thing said."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.senses.utterances import find_utterances
from protocols.base import AUDIO_RATE_HZ
from toddle.media.sound import FULL_SCALE

_MARGIN = AUDIO_RATE_HZ // 2  # Hearing finds the utterance again, and needs the room's noise to do so.
_COMMAND_GAP = AUDIO_RATE_HZ  # Words that are closer than this make one command.


class Clip(NamedTuple):
    """Sample numbers in the recording."""

    start: int
    speech_start: int
    speech_end: int
    end: int


def find_clips(sound: NDArray[np.int16], *, whole_commands: bool) -> list[Clip]:
    spans: list[tuple[int, int]] = []
    for first, last in find_utterances(sound, full_scale=FULL_SCALE):
        if whole_commands and spans and first - spans[-1][1] < _COMMAND_GAP:
            first = spans.pop()[0]
        spans.append((first, last))
    cuts = [0, *((before[1] + after[0]) // 2 for before, after in pairwise(spans)), len(sound)]
    return [
        Clip(max(start, first - _MARGIN), first, last, min(end, last + _MARGIN))
        for (first, last), (start, end) in zip(spans, pairwise(cuts), strict=False)
    ]
