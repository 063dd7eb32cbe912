"""The latest lessons, and why a hold of the teach key gave none."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from typing import Any

from msgspec import structs

from protocols.base import Message
from protocols.care import Change, Forget, Undo
from protocols.mind import Lesson, Listening, Utterance
from protocols.robot import Cue, Hold, Impose, Status
from toddle.monitor import wording
from toddle.monitor.settings import SETTINGS

_DIGITAL_SILENCE_DB = -99.0


@dataclass
class Entry:
    number: int
    lesson: Lesson
    fate: str = ""
    """What has become of it since: "undone" or "forgotten"."""


class LessonBook:
    def __init__(self) -> None:
        self._entries: deque[Entry] = deque(maxlen=SETTINGS.lessons)
        self._numbers = count(1)

    def add(self, lesson: Lesson) -> None:
        self._entries.appendleft(Entry(next(self._numbers), lesson))

    def find(self, number: int) -> Lesson | None:
        return next((entry.lesson for entry in self._entries if entry.number == number), None)

    def note_change(self, change: Change, concepts: Collection[int]) -> None:
        """What the brain has let go of, the monitor lets go of too."""
        for entry in self._entries:
            concept = entry.lesson.concept
            # A concept that is no longer listed may have been merged into the forgotten one.
            unlisted = concept is not None and concept not in concepts
            if isinstance(change, Undo) and entry.lesson.episode == change.episode:
                entry.fate = "undone"
            elif isinstance(change, Forget) and (concept == change.concept or unlisted):
                entry.fate = entry.fate or "forgotten"
            if entry.fate:
                entry.lesson = structs.replace(entry.lesson, crop_jpeg=b"", pcm=b"", episode=None)

    def summary(self, name_of: wording.NameOf) -> list[dict[str, Any]]:
        return [
            {
                "number": entry.number,
                "text": wording.of_lesson(entry.lesson, name_of),
                "learned": entry.lesson.learned,
                "episode": entry.lesson.episode,
                "has_crop": bool(entry.lesson.crop_jpeg),
                "has_clip": bool(entry.lesson.pcm),
                "fate": entry.fate,
            }
            for entry in self._entries
        ]


@dataclass
class _Attempt:
    """One hold of the teach key."""

    boot: int
    start_s: float
    released_s: float | None = None
    """On the monitor's clock."""
    loudest_db: float | None = None
    spoken: bool = False
    imposed: bool = False
    paused: bool = False
    robot_spoke: bool = False


class Attempts:
    """Follows each hold of the teach key until it has a lesson, or plainly will have none."""

    def __init__(self) -> None:
        self._open: deque[_Attempt] = deque(maxlen=SETTINGS.lessons)

    def note(self, message: Message, now_s: float) -> None:
        held = self._open[-1] if self._open and self._open[-1].released_s is None else None
        match message:
            case Cue(signal=Hold(key=key)):
                if held and key != "teach":
                    held.released_s = now_s
                elif not held and key == "teach":
                    self._open.append(_Attempt(message.boot, message.t_s))
            case Cue(signal=Impose()) if held:
                held.imposed = True
            case Status() if held and message.boot != held.boot:
                self._open.pop()
            case Status() if held:
                held.paused |= message.paused
                held.robot_spoke |= message.speaking
            case Listening() if held:
                held.loudest_db = max(message.level_db, held.loudest_db or -100.0)
            case Utterance(key="teach") if attempt := self._begun_by(message.end_s):
                attempt.spoken = True
            case Lesson() if attempt := next((each for each in self._open if each.spoken), None):
                self._open.remove(attempt)

    def misses(self, now_s: float, absent: Collection[str]) -> list[Lesson]:
        """A lesson that was not learned, for each attempt that is now overdue. `absent` names workers."""
        missed = []
        for attempt in list(self._open):
            hopeful = attempt.spoken and not attempt.paused and not absent
            wait_s = SETTINGS.answer_wait_s if hopeful else SETTINGS.lesson_wait_s
            if attempt.released_s is not None and now_s - attempt.released_s > wait_s:
                self._open.remove(attempt)
                if why := _why_no_lesson(attempt, absent):
                    missed.append(Lesson(boot=attempt.boot, t_s=attempt.start_s, learned=False, why=why))
        return missed

    def _begun_by(self, t_s: float) -> _Attempt | None:
        return next((attempt for attempt in reversed(self._open) if attempt.start_s < t_s), None)


def _why_no_lesson(attempt: _Attempt, absent: Collection[str]) -> str:
    if attempt.paused:
        return "learning is paused"
    if absent:
        return f"the {' and '.join(absent)} {'workers are' if len(absent) > 1 else 'worker is'} gone"
    if attempt.spoken:
        return "speech was heard, but the brain has not answered"
    if attempt.imposed:
        return ""  # An action with no word is taught on sight and touch, and needs no utterance.
    if attempt.loudest_db is None:
        return "no sound came from the microphone"
    if attempt.robot_spoke:
        return "no speech was heard, and the robot does not listen while it speaks"
    if attempt.loudest_db <= _DIGITAL_SILENCE_DB:
        return "no speech was heard: the microphone gives pure silence, so it may be muted"
    return "no speech was heard"
