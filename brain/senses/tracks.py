"""Follows the parts of a video from frame to frame, to tell a newcomer from what stays."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from brain.senses.bystanders import View
from brain.senses.palettes import Palette, likeness, palette_of
from brain.senses.settings import SightSettings
from brain.senses.subject import Colours, Focus, Mask

_LOST_S, _BACKGROUND_LOST_S = 1.5, 10.0
_MOST_TRACKS = 16
_SAME_COLOURS, _SAME_BYSTANDER, _SAME_PLACE = 0.6, 0.87, 0.25
_TERRITORY_FADE = 0.97
_LATER_S = 0.7  # Things that come closer together than this came together.
_OLDER_WEIGHT = 0.05
_NEWCOMERS_OUTSTAYED = 2
RIVAL_SHARE = 0.15
"""A part whose claim is less than this beside the strongest is not what the teacher means."""
_HELD_RIVAL_SHARE = 0.03  # Until the teacher is known for a bystander, the thing is often the far smaller.
_SLIVER = 0.15  # A newcomer that is smaller than this beside what was there is a shadow or a fragment.
HELD_UP = 0.02
"""What is held up to the cameras has this much more disparity, as a share of the width, than the room."""
_MEASURE_NEW_S, _MEASURE_AGAIN_S = 1.0, 4.0
_USUAL_RATE, _MOSTLY = 0.2, 0.3

Nearness = Callable[[], NDArray[np.float32] | None]
"""Works out each pixel's disparity as a share of the picture's width, or None without a second camera."""


@dataclass(eq=False)
class _Track:
    palette: Palette
    territory: NDArray[np.float32]
    born_s: float
    seen_s: float
    active_s: float
    disparity: float | None = None
    usual: float = 0.0
    """The share of recent frames in which it was taken for a bystander."""
    outstayed: set[float] = field(default_factory=set)
    """When each newcomer was born that held the attention while this stayed in view."""

    @property
    def is_background(self) -> bool:
        return len(self.outstayed) >= _NEWCOMERS_OUTSTAYED


_Claim = tuple[float, _Track, Focus]


class Tracks:
    """What has stayed in view while two other things came, such as the teacher's face, is background."""

    def __init__(self, settings: SightSettings) -> None:
        self._settings = settings
        self._tracks: list[_Track] = []
        self._measured_s = -np.inf

    def choose(self, view: View, moving: Mask, t_s: float, *, held: bool, nearness: Nearness) -> list[Focus]:
        """The part with the strongest claim to attention, and then its rivals."""
        self._tracks = [
            track
            for track in self._tracks[-_MOST_TRACKS:]
            if t_s - track.seen_s < (_BACKGROUND_LOST_S if track.outstayed else _LOST_S)
        ]
        # A bystander who turns away for a moment is no newcomer, nor is a thing in its old place usual.
        for part in view.bystanders:
            track = self._follow(part, view.colours, t_s, usual=True)
            track.usual += (1 - track.usual) * (_USUAL_RATE if track.born_s < t_s else 1)
        if view.bystanders:
            self._tracks = [track for track in self._tracks if track.seen_s == t_s or track.usual <= _MOSTLY]
        candidates = []
        for part in view.things:
            track, motion = self._follow(part, view.colours, t_s), cv2.mean(moving, part.mask)[0]
            if motion:
                track.active_s = t_s
            settled = t_s - track.active_s > self._settings.settle_s and not held
            track.usual *= 1 - _USUAL_RATE
            if not (track.is_background or settled or track.usual > _MOSTLY):
                candidates.append((part.prominence * (1 + motion), track, part))
        if not candidates:
            return []
        if len(candidates) > 1:
            candidates = self._favouring_the_near(candidates, t_s, nearness)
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
        least = (_HELD_RIVAL_SHARE if held else RIVAL_SHARE) * strongest
        return [
            part._replace(since_s=track.born_s)
            for claim, track, part in claims
            if claim >= (least if track.born_s >= latest_s - _LATER_S else RIVAL_SHARE * strongest)
        ]

    def _favouring_the_near(self, claims: list[_Claim], t_s: float, nearness: Nearness) -> list[_Claim]:
        """Depth costs more than all the rest of a look, so each track keeps its last measure for a while."""
        wait_s = (
            _MEASURE_NEW_S if any(track.disparity is None for _, track, _ in claims) else _MEASURE_AGAIN_S
        )
        if t_s - self._measured_s >= wait_s and (disparity := nearness()) is not None:
            self._measured_s = t_s
            for _, track, part in claims:
                track.disparity = cv2.mean(disparity, part.mask)[0]
        # What has come since may be as near as any.
        nearest = max(track.disparity or 0.0 for _, track, _ in claims)
        return [
            (weight * (HELD_UP + (nearest if track.disparity is None else track.disparity)) ** 3, track, part)
            for weight, track, part in claims
        ]

    def _follow(self, part: Focus, colours: Colours, t_s: float, *, usual: bool = False) -> _Track:
        """The oldest track that this part continues, or else a new one."""
        palette = palette_of(colours, part.mask)
        for track in self._tracks:
            same_place = cv2.mean(track.territory, part.mask)[0] > _SAME_PLACE
            least = _SAME_BYSTANDER if track.usual > _MOSTLY and not usual else _SAME_COLOURS
            if same_place and likeness(track.palette, palette) > least:
                track.palette += 0.1 * (palette - track.palette)
                track.territory = np.maximum(_TERRITORY_FADE * track.territory, part.mask)
                track.seen_s = t_s
                return track
        self._tracks.append(_Track(palette, part.mask.astype(np.float32), t_s, t_s, t_s))
        return self._tracks[-1]
