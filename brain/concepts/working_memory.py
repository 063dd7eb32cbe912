"""Working memory binds each utterance to what was in view, on capture time alone."""

from collections import deque

import numpy as np
from msgspec.structs import replace

from brain.concepts.episode import Showing
from brain.concepts.settings import ConceptSettings
from protocols.base import Sense
from protocols.mind import Listening, Percept, Sighting, Utterance
from protocols.robot import Cue, Impose

# No showing reaches further than this from its utterance, and none waits longer for a sense.
_REACH_S = 10.0
_SIGHTINGS = 1000
_FURTHER_SENSES = 32
_BEFORE_S, _AFTER_S = 0.25, 0.05
_SLOW_CAMERA_S = 1.0
_COMMAND_S = 0.3
# In squared distance: a thing that is being turned moves less from frame to frame; a new thing, more.
_SAME_THING = 0.3
_MOST_PHOTOGRAPHS, _MOST_VIDEO_VIEWS = 16, 6


def _distance(one: Sighting, other: Sighting) -> float:
    if one.summary is None or other.summary is None:
        return np.inf
    difference = one.summary.array[0] - other.summary.array[0]
    return float(difference @ difference)


class WorkingMemory:
    """Holds one boot's percepts. An episode closes once both senses' marks have passed it."""

    def __init__(self, settings: ConceptSettings) -> None:
        self._settings = settings
        self._sightings: deque[Sighting] = deque(maxlen=_SIGHTINGS)
        self._waiting: deque[Utterance] = deque()
        self._spoken_s: deque[float] = deque(maxlen=100)
        self._complete_s: dict[Sense, float] = {"hearing": 0.0, "sight": 0.0}
        self._now_s = 0.0
        self._sensed: dict[str, deque[Percept]] = {}
        self._imposed_s: deque[float] = deque(maxlen=100)

    def holds(self, utterance: Utterance) -> bool:
        return any(waiting.t_s == utterance.t_s for waiting in self._waiting)

    def add(self, percept: Utterance | Sighting | Listening | Percept | Cue) -> None:
        self._now_s = max(self._now_s, percept.t_s)
        if isinstance(percept, Cue):
            if isinstance(percept.signal, Impose):
                self._imposed_s.append(percept.t_s)
        elif isinstance(percept, Percept):
            known = percept.sense in self._sensed or len(self._sensed) < _FURTHER_SENSES
            if known and percept.sense not in self._complete_s:
                self._sensed.setdefault(percept.sense, deque(maxlen=_SIGHTINGS)).append(percept)
        elif isinstance(percept, Sighting):
            self._sightings.append(percept)
            self._complete_s["sight"] = percept.t_s
        elif isinstance(percept, Utterance):
            self._waiting.append(percept)
            self._spoken_s.append((percept.t_s + percept.end_s) / 2)
        elif percept.quiet_since_s < percept.t_s:
            self._complete_s["hearing"] = percept.t_s
        else:
            self._complete_s["hearing"] = min(self._complete_s["hearing"], percept.t_s)

    def lose(self, sense: Sense) -> None:
        """Stop waiting for a sense until it is heard from again."""
        self._complete_s[sense] = np.inf

    def closed(self) -> list[Showing]:
        showings = []
        while self._waiting and (showing := self._bind(self._waiting[0])):
            self._waiting.popleft()
            showings.append(showing)
        return showings

    def _bind(self, utterance: Utterance) -> Showing | None:
        patient = self._now_s < utterance.end_s + _REACH_S
        if patient and self._complete_s["sight"] < utterance.end_s + _AFTER_S:
            return None
        seen = [sighting for sighting in self._sightings if sighting.t_s > utterance.t_s - _REACH_S]
        during = self._during(utterance, seen)
        if not during:
            sensed = self._states_during(utterance)
            if sensed and patient and self._complete_s["hearing"] < utterance.end_s + _COMMAND_S:
                return None
            # Touch that goes with a command is its context, not a thing that the word names.
            commanded = any(utterance.t_s <= t_s <= utterance.end_s + _COMMAND_S for t_s in self._imposed_s)
            return Showing(utterance, [], {} if commanded else sensed)
        hold = during
        if utterance.key == "teach":
            first, last = during[0], during[-1]
            while first > 0 and seen[first - 1].key == "teach":
                first -= 1
            while last + 1 < len(seen) and seen[last + 1].key == "teach":
                last += 1
            released = last + 1 < len(seen)
            release_s = seen[last + released].t_s
            # With one word in a hold, all that the hold showed is that thing. With more, each has its moment.
            if sum(seen[first].t_s - _BEFORE_S <= t_s <= release_s for t_s in self._spoken_s) <= 1:
                sight_is_done = released or self._complete_s["sight"] == np.inf
                hearing_is_done = self._complete_s["hearing"] >= release_s
                if patient and not (sight_is_done and hearing_is_done):
                    return None
                hold = list(range(first, last + 1))
        views = self._distinct_views(utterance, seen, during, hold)
        return Showing(utterance, views, self._states_during(utterance))

    def _states_during(self, utterance: Utterance) -> dict[str, int]:
        """What each further sense was sure of in the middle of the utterance."""
        middle_s, states = (utterance.t_s + utterance.end_s) / 2, {}
        for sense, percepts in self._sensed.items():
            current = next((percept.states for percept in reversed(percepts) if percept.t_s <= middle_s), {})
            if max(current.values(), default=0) > 0.5:
                states[sense] = max(current, key=current.__getitem__)
        return states

    def _during(self, utterance: Utterance, seen: list[Sighting]) -> list[int]:
        so_far = [i for i, sighting in enumerate(seen) if sighting.t_s <= utterance.end_s + _AFTER_S]
        during = [i for i in so_far if seen[i].t_s >= utterance.t_s - _BEFORE_S]
        during = during or [i for i in so_far[-1:] if seen[i].t_s >= utterance.t_s - _SLOW_CAMERA_S]
        return [i for i in during if seen[i].key == utterance.key]

    def _distinct_views(
        self, utterance: Utterance, seen: list[Sighting], during: list[int], hold: list[int]
    ) -> list[Sighting]:
        middle_s = (utterance.t_s + utterance.end_s) / 2
        present = [i for i in during if seen[i].summary is not None]
        present = present or [i for i in hold if seen[i].still and seen[i].summary is not None]
        if not present:
            # A bystander who is photographed alone is the subject after all.
            alone = [seen[i] for i in during if seen[i].still and seen[i].rivals]
            return [
                replace(each, summary=each.rivals[0].summary, crop_jpeg=each.rivals[0].crop_jpeg, rivals=[])
                for each in alone[:1]
            ]
        anchor = min(present, key=lambda i: abs(seen[i].t_s - middle_s))
        if seen[anchor].still:
            # Photographs were chosen to belong together, however unlike they are.
            shown = [i for i in hold if seen[i].summary is not None] if hold is not during else []
            most = _MOST_PHOTOGRAPHS
        else:
            shown, most = self._tracked(seen, anchor, hold), _MOST_VIDEO_VIEWS
        views = [seen[anchor]]
        for i in shown:
            if min(_distance(seen[i], view) for view in views) > self._settings.same_view:
                views.append(seen[i])
        return views[:: -(-len(views) // most)]

    def _tracked(self, seen: list[Sighting], anchor: int, hold: list[int]) -> list[int]:
        """The frames around the anchor through which the same thing can be followed."""
        tracked = []
        for side in ([i for i in hold if i > anchor], [i for i in reversed(hold) if i < anchor]):
            previous = anchor
            for i in side:
                if _distance(seen[i], seen[previous]) > _SAME_THING:
                    break
                tracked.append(previous := i)
        return tracked
