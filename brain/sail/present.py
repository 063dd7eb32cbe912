"""What the robot has sensed in the last few seconds, lined up on capture time."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from brain.sail.front_ends import blend, feel, glance, listen
from brain.sail.states import Moment
from protocols.base import Key, Stamped
from protocols.mind import Sighting, Thought, Utterance
from protocols.robot import Frame, Touch

Kept = TypeVar("Kept", bound=Stamped)

_KEPT_S = 12.0  # the longest utterance, and the wait for its end
_MOST_KEPT = 400
_FRESH_S = 1.0  # A picture further from an event than this shows something else.


@dataclass(frozen=True)
class Percept:
    """The messages behind one event. Its features are only worked out if something asks for them."""

    utterance: Utterance | None = None
    touch: Touch | None = None
    sighting: Sighting | None = None
    frame: Frame | None = None
    thought: Thought | None = None
    last_action: str | None = None

    @cached_property
    def plain(self) -> Moment:
        """The word and touch alone."""
        felt = {"touch": feel(self.touch.values if self.touch else {})}
        return felt | {"word": listen(self.utterance)} if self.utterance else felt

    @cached_property
    def moment(self) -> Moment:
        moment = dict(self.plain)
        if self.sighting and self.sighting.summary:
            moment["thing"] = self.sighting.summary.array[0]
            moment["concept"] = blend(self.thought.beliefs if self.thought else {})
        if self.frame and (scene := glance(self.frame.jpeg)) is not None:
            moment["scene"] = scene
        if self.last_action is not None:
            moment["last action"] = blend({self.last_action: 1.0})
        return moment


@dataclass
class Present:
    touches: deque[Touch] = field(default_factory=lambda: deque(maxlen=10 * _MOST_KEPT))
    sightings: deque[Sighting] = field(default_factory=lambda: deque(maxlen=_MOST_KEPT))
    frames: deque[Frame] = field(default_factory=lambda: deque(maxlen=_MOST_KEPT))
    thoughts: deque[Thought] = field(default_factory=lambda: deque(maxlen=_MOST_KEPT))
    presses_s: deque[float] = field(default_factory=lambda: deque(maxlen=32))
    key: Key = ""
    key_s: float = 0.0

    def note_key(self, t_s: float, key: Key) -> None:
        """Several kinds of message report the teacher's key, and not in order. The latest holds."""
        if t_s >= self.key_s:
            if key and key != self.key:
                self.presses_s.append(t_s)
            self.key, self.key_s = key, t_s

    def note(self, message: Touch | Sighting | Frame | Thought) -> None:
        match message:
            case Touch():
                _keep(self.touches, message)
            case Sighting():
                self.note_key(message.t_s, message.key)
                _keep(self.sightings, message)
            case Frame():
                self.note_key(message.t_s, message.key)
                _keep(self.frames, message)
            case Thought(cause="seen"):
                _keep(self.thoughts, message)

    def unbroken(self, from_s: float, to_s: float) -> bool:
        """Whether the teacher pressed no key in between. A press starts afresh."""
        return not any(from_s < press_s <= to_s for press_s in self.presses_s)

    def percept(
        self, t_s: float, utterance: Utterance | None = None, last_action: str | None = None
    ) -> Percept:
        """What the other senses had to say at one time."""
        return Percept(
            utterance,
            next((touch for touch in reversed(self.touches) if touch.t_s <= t_s), None),
            self._nearest(self.sightings, t_s),
            self._nearest(self.frames, t_s),
            self._nearest(self.thoughts, t_s),
            last_action,
        )

    def _nearest(self, kept: deque[Kept], t_s: float) -> Kept | None:
        earliest_s, latest_s = t_s - _FRESH_S, t_s + _FRESH_S
        fresh = [each for each in kept if earliest_s <= each.t_s <= latest_s]
        fresh.sort(key=lambda each: abs(each.t_s - t_s))
        return next((each for each in fresh if self.unbroken(*sorted((each.t_s, t_s)))), None)


def _keep(kept: deque[Kept], message: Kept) -> None:
    kept.append(message)
    # One older message stays, since a touch holds until the next.
    while len(kept) > 1 and kept[1].t_s < message.t_s - _KEPT_S:
        kept.popleft()
