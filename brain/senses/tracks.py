"""Follows the parts of a video from frame to frame, to tell a newcomer from what stays."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.settings import SightSettings
from brain.senses.subject import Focus, Mask

_LOST_S, _BACKGROUND_LOST_S = 1.2, 10.0
_MOST_TRACKS = 16
_SAME_COLOURS, _SAME_PLACE = 0.6, 0.25
_TERRITORY_FADE = 0.97
_COLOUR_RANGES = [0.0, 77.0, 68.0, 188.0, 68.0, 188.0]  # Weighted CIELAB, as far as things reach.
_COLOUR_BINS = [3, 8, 8]
_LATER_S = 0.7  # Things that come closer together than this came together.
_OLDER_WEIGHT = 0.05
_NEWCOMERS_OUTSTAYED = 2
RIVAL_SHARE = 0.15
"""A part whose claim is less than this beside the strongest is not what the teacher means."""
_SLIVER = 0.15  # A newcomer that is smaller than this beside what was there is a shadow or a fragment.


@dataclass(eq=False)
class _Track:
    palette: NDArray[np.float32]
    territory: NDArray[np.float32]
    born_s: float
    seen_s: float
    active_s: float
    outstayed: set[float] = field(default_factory=set)
    """When each newcomer was born that held the attention while this stayed in view."""

    @property
    def is_background(self) -> bool:
        return len(self.outstayed) >= _NEWCOMERS_OUTSTAYED


class Tracks:
    """What has stayed in view while two other things came, such as the teacher's face, is background."""

    def __init__(self, settings: SightSettings) -> None:
        self._settings = settings
        self._tracks: list[_Track] = []

    def choose(
        self,
        parts: list[Focus],
        weights: list[float],
        colours: NDArray[np.float32],
        moving: Mask,
        t_s: float,
        *,
        held: bool,
    ) -> list[Focus]:
        """The part with the strongest claim to attention, and then its rivals."""
        self._tracks = [
            track
            for track in self._tracks[-_MOST_TRACKS:]
            if t_s - track.seen_s < (_BACKGROUND_LOST_S if track.outstayed else _LOST_S)
            and track.territory.shape == moving.shape
        ]
        candidates = []
        for part, weight in zip(parts, weights, strict=True):
            track = self._follow(part, colours, t_s)
            if cv2.countNonZero(moving & part.mask):
                track.active_s = t_s
            settled = t_s - track.active_s > self._settings.settle_s and not held
            if not (track.is_background or settled):
                candidates.append((weight, track, part))
        if not candidates:
            return []
        heaviest = max(weight for weight, _, _ in candidates)
        latest_s = max(track.born_s for weight, track, _ in candidates if weight >= _SLIVER * heaviest)
        claims = [
            (weight * (_OLDER_WEIGHT if track.born_s < latest_s - _LATER_S else 1), track, part)
            for weight, track, part in candidates
        ]
        claims.sort(key=lambda each: -each[0])
        strongest, chosen, _ = claims[0]
        if t_s - chosen.born_s > _LATER_S:
            for track in self._tracks:
                if (
                    track.seen_s == t_s
                    and track.born_s < chosen.born_s - _LATER_S
                    and not track.is_background
                ):
                    track.outstayed.add(chosen.born_s)
        return [
            part._replace(since_s=track.born_s)
            for claim, track, part in claims
            if claim >= RIVAL_SHARE * strongest
        ]

    def _follow(self, part: Focus, colours: NDArray[np.float32], t_s: float) -> _Track:
        """The oldest track that this part continues, or else a new one."""
        counts = cv2.calcHist([colours], [0, 1, 2], part.mask, _COLOUR_BINS, _COLOUR_RANGES).ravel()
        palette = np.asarray(counts / max(1.0, counts.sum()), np.float32)
        for track in self._tracks:
            same_place = cv2.mean(track.territory, part.mask)[0] > _SAME_PLACE
            if same_place and np.sqrt(track.palette * palette).sum() > _SAME_COLOURS:
                track.palette += 0.1 * (palette - track.palette)
                track.territory = np.maximum(_TERRITORY_FADE * track.territory, part.mask)
                track.seen_s = t_s
                return track
        self._tracks.append(_Track(palette, part.mask.astype(np.float32), t_s, t_s, t_s))
        return self._tracks[-1]
