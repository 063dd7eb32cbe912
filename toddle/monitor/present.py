"""What the robot perceives at this moment, sampled from streams of any rate."""

from heapq import nlargest
from typing import Any

from protocols.base import Message
from protocols.mind import Listening, Percept, Sighting, Thought, Utterance
from protocols.robot import Touch
from toddle.monitor import wording
from toddle.monitor.settings import SETTINGS

_SILENCE_DB = -100.0
_FAINT = 0.02
_MOST_SENSES = 32


class Present:
    """One boot of the robot."""

    def __init__(self) -> None:
        self.seen: Thought | None = None
        self._heard: Thought | None = None
        self._sensed: Thought | None = None
        self._sighting: Sighting | None = None
        self._utterance: Utterance | None = None
        self._percepts: dict[str, dict[int, float]] = {}
        self._touch: dict[str, float] = {}
        self._level_db = self._peak_db = _SILENCE_DB
        self._mark_s = self._listened_s = self._looked_s = 0.0
        self._moments: dict[str, Any] = {}

    def note(self, message: Message, now_s: float) -> None:
        match message:
            case Listening():
                self._level_db, self._mark_s, self._listened_s = message.level_db, message.t_s, now_s
                self._peak_db = max(self._peak_db, message.level_db)
            case Sighting():
                self._sighting, self._looked_s = message, now_s
            case Thought(cause="seen"):
                self.seen = message
            case Thought(cause="heard"):
                self._heard = message
                self._moments["heard"] = _likeliest(message.beliefs)
            case Thought():
                self._sensed = message
            case Utterance() if not self._utterance or message.t_s > self._utterance.t_s:  # Not a resend.
                self._utterance = message
                self._moments["utterance"] = {
                    "ticks": max(1, round((message.end_s - message.t_s) / SETTINGS.tick_s)),
                    "ticks_ago": max(0, round((self._mark_s - message.end_s) / SETTINGS.tick_s)),
                    "states": _likeliest(message.states),
                }
            case Percept() if message.sense in self._percepts or len(self._percepts) < _MOST_SENSES:
                self._percepts[message.sense] = message.states
            case Touch():
                self._touch = message.values

    def sample(self, now_s: float) -> dict[str, Any]:
        """One column of the trace: the loudest moment and any utterance since the last, and posteriors."""
        if now_s - self._looked_s > SETTINGS.gone_s:
            self._sighting = self.seen = None
        if now_s - self._listened_s > SETTINGS.gone_s:
            self._level_db = _SILENCE_DB
        senses = ({"sight": self._sighting.states} if self._sighting else {}) | self._percepts
        column: dict[str, Any] = {
            "level_db": round(max(self._peak_db, self._level_db)),
            "senses": {sense: _likeliest(states) for sense, states in senses.items()},
            **{str(each.cause): _likeliest(each.beliefs) for each in (self.seen, self._sensed) if each},
            **self._moments,
        }
        self._peak_db, self._moments = _SILENCE_DB, {}
        return column

    def summary(self, name_of: wording.NameOf) -> dict[str, Any]:
        sighting = self._sighting
        return {
            "seen": self.seen and describe(self.seen, name_of),
            "heard": self._heard and describe(self._heard, name_of),
            "sensed": self._sensed and describe(self._sensed, name_of),
            "box": [round(edge, 3) for edge in sighting.box] if sighting and sighting.summary else None,
            "direction_deg": self._utterance and self._utterance.direction_deg,
            "touch": self._touch,
        }


def describe(thought: Thought, name_of: wording.NameOf) -> dict[str, Any]:
    belief = None if thought.concept is None else round(thought.beliefs.get(thought.concept, 0.0), 2)
    return {"text": wording.of_thought(thought, name_of), "concept": thought.concept, "belief": belief}


def _likeliest(posterior: dict[int, float]) -> dict[int, float]:
    likeliest = nlargest(SETTINGS.states_per_tick, posterior, key=posterior.__getitem__)
    return {state: round(posterior[state], 2) for state in likeliest if posterior[state] >= _FAINT}
