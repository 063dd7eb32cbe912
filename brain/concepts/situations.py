"""Learning across situations: what is meant is what stays the same when the other sense does.

The name is the stretch of an utterance that recurs with this thing and not with others. The thing is the
one in view that recurs with this word and not with others.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from brain.distances import squared_distances

Vectors = NDArray[np.float32]

_CONTEXT_S = 0.14  # A match must hold for about a syllable.
_NAME_SHARE = 0.4  # Of the strongest contrast: what the rest of the name must reach.
_LEAST_CONTRAST = 0.04
_SHORTEST_NAME_S, _SHORTEST_CARRIER_S = 0.2, 0.22
_SWITCH_LEAD = 0.08


def _unit(rows: Vectors) -> Vectors:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9), np.float32)


def _best_matches(frames: Vectors, others: Sequence[Vectors], reach: int) -> Vectors:
    """For each frame and each other utterance, the best mean cosine along a diagonal through that frame."""
    cosines = np.pad(frames @ np.concatenate(others).T, reach, mode="edge")
    rows, columns = len(frames), cosines.shape[1] - 2 * reach
    along = np.mean([cosines[k : k + rows, k : k + columns] for k in range(2 * reach + 1)], axis=0)
    return np.asarray(np.maximum.reduceat(along, np.cumsum([0, *map(len, others[:-1])]), axis=1))


def name_within(
    frames: Vectors, same_thing: Sequence[Vectors], other_things: Sequence[Vectors], frame_s: float
) -> tuple[float, float] | None:
    """Where the name lies, as fractions of the utterance. None if the name is all of it, or is not clear."""
    centre = np.concatenate((frames, *same_thing, *other_things)).mean(axis=0)
    reach = round(_CONTEXT_S / frame_s / 2)
    same, other = (
        _best_matches(_unit(frames - centre), [_unit(each - centre) for each in group], reach).mean(axis=1)
        for group in (same_thing, other_things)
    )
    contrast = same - other
    if contrast.max() < _LEAST_CONTRAST:
        return None
    # The stretch with the greatest sum.
    sums = np.concatenate(([0.0], np.cumsum(contrast - _NAME_SHARE * contrast.max())))
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    start = int(sums[: end + 1].argmin())
    spare = max(1, round((_SHORTEST_NAME_S / frame_s - (end - start)) / 2))
    start, end = start - spare, end + spare
    start, end = (
        0 if start * frame_s < _SHORTEST_CARRIER_S / 2 else start,
        len(frames) if (len(frames) - end) * frame_s < _SHORTEST_CARRIER_S / 2 else end,
    )
    if (len(frames) - (end - start)) * frame_s < _SHORTEST_CARRIER_S:
        return None
    return start / len(frames), end / len(frames)


def thing_meant(candidates: Vectors, same_word: Sequence[Vectors], other_words: Sequence[Vectors]) -> int:
    """Which of the things in view the word is about. The first, unless another is clearly likelier."""

    def presence(scenes: Sequence[Vectors]) -> Vectors:
        distances = [squared_distances(scene, candidates).min(axis=0) for scene in scenes]
        return np.asarray(np.exp(-2 * np.array(distances)).mean(axis=0) if scenes else 0.0, np.float32)

    contrast = presence(same_word) - presence(other_words)
    contrast[0] += _SWITCH_LEAD
    return int(contrast.argmax())
