"""Listens to one robot's bus, and keeps a `Board` up to date."""

import time
from collections import Counter
from typing import Any, Self

from bus.connection import Connection
from bus.loop import Every
from protocols.base import Message
from protocols.care import Catalogue, Change, Edit, Edited, Keepsakes, Levels
from protocols.codec import Envelope
from protocols.health import Health
from protocols.mind import Lesson, Listening, Percept, Sighting, Thought, Utterance
from protocols.robot import Ack, Action, Cue, Impose, Reward, Status, Touch
from protocols.topics import TOPIC_OF
from toddle.monitor import wording
from toddle.monitor.board import Board
from toddle.monitor.lessons import Attempts, LessonBook
from toddle.monitor.library import Library
from toddle.monitor.present import Present, describe
from toddle.monitor.remote import RobotClock
from toddle.monitor.settings import SETTINGS
from toddle.monitor.vitals import MONITOR, Process, Stream, Vitals, absent_workers

# Neither sound nor video: hearing's marks give the level, and only an open page needs pictures.
_HEARS = (
    *(Status, Touch, Cue, Action, Ack, Listening, Utterance, Sighting, Percept, Thought, Lesson),
    *(Edit, Edited, Catalogue, Keepsakes, Levels, Health),
)
_SWITCHES = ("key", "muted", "armed", "speaking", "stopped", "paused", "reward_mode", "faults", "actions")
_TICKS_PER_CHECKUP = 5
_MOST_UNANSWERED = 64


class Observer:
    """Values: state, now, concepts, levels, lessons and health. Feeds: events, trace and curve."""

    def __init__(self, address: str, robot: str) -> None:
        self.address, self.robot = address, robot
        self.connection = Connection(
            address, role="watcher", name=MONITOR, robot=robot, hears=_HEARS, on_message=self._note
        )
        self.board = Board(
            {"events": SETTINGS.events, "trace": SETTINGS.trace_ticks, "curve": SETTINGS.curve_lessons}
        )
        self.library = Library(self.connection.publish)
        self.lessons = LessonBook()
        self.clock = RobotClock()
        self.lessons_learned: Counter[bool] = Counter()
        self.action_outcomes: Counter[str] = Counter()
        self._attempts = Attempts()
        self._vitals = Vitals({TOPIC_OF[kind].name for kind in _HEARS})
        self._present = Present()
        self._boot: int | None = None
        self._actions: dict[tuple[int, int], Action] = {}
        self._edits: dict[int, Change] = {}
        self._view, self._view_ticks = "", 0
        self._ticks = 0
        self._timer = Every(SETTINGS.tick_s, self._tick)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self.connection.close()

    def health(self) -> tuple[list[Process], list[Stream]]:
        now_s = time.monotonic()
        return self._vitals.processes(self.connection.members, now_s), self._vitals.streams(now_s)

    def _note(self, envelope: Envelope[Message]) -> None:
        message, now_s = envelope.body, time.monotonic()
        self._vitals.note_message(TOPIC_OF[type(message)].name, now_s)
        self._attempts.note(message, now_s)
        self._present.note(message, now_s)
        match message:
            case Listening() | Sighting():
                pass
            case Thought(cause="heard"):
                heard = describe(message, self.library.name_of)
                self._tell("heard", **heard | {"text": f"Heard {heard['text']}"})
            case Status():
                self.clock.note(message)
                if self._boot not in (None, message.boot):
                    self._present = Present()
                self._boot = message.boot
            case Health():
                self._vitals.note_health(message, now_s)
            case Cue(signal=Impose() | Reward()) if text := wording.of_signal(message.signal):
                self._tell("teacher", text=text, signal=message.signal)
                self.library.outdate()
            case Action():
                _remember(self._actions, (envelope.sender, envelope.sequence), message)
            case Ack() if action := self._actions.pop((message.sender, message.sequence), None):
                self._note_deed(action, message)
            case Lesson():
                self._note_lesson(message)
                self.library.outdate()
            case Edit():
                _remember(self._edits, message.id, message.change)
            case Edited(done=True):
                if change := self._edits.pop(message.id, None):
                    self.lessons.note_change(change, self.library.cards)
                    self._show_lessons()
                self.library.outdate()
            case Catalogue():
                self.library.note_catalogue(message, envelope.sender)
                self.board.show("concepts", {"source": envelope.sender, "cards": message.cards})
                self._show_lessons()
            case Keepsakes():
                self.library.note_keepsakes(message)
            case Levels():
                self.board.show("levels", message)

    def _note_deed(self, action: Action, ack: Ack) -> None:
        self.action_outcomes[ack.outcome] += 1
        text = wording.of_action(action, ack.outcome, self.library.name_of)
        self._tell(
            "action",
            text=text,
            why=action.cause,
            effector=action.effector,
            name=action.name,
            concept=wording.concept_named_by(action),
            outcome=ack.outcome,
        )

    def _note_lesson(self, lesson: Lesson) -> None:
        self.lessons.add(lesson)
        self.lessons_learned[lesson.learned] += 1
        self._show_lessons()
        facts = {name: getattr(lesson, name) for name in ("learned", "concept", "heard", "seen", "episode")}
        self._tell("lesson", text=wording.of_lesson(lesson, self.library.name_of), **facts)
        if lesson.learned and lesson.concept is not None:
            knew = {"word": lesson.heard == lesson.concept, "thing": lesson.seen == lesson.concept}
            self.board.append("curve", knew | {"concepts": lesson.concepts})

    def _show_lessons(self) -> None:
        self.board.show("lessons", self.lessons.summary(self.library.name_of))

    def _tell(self, event: str, **facts: Any) -> None:
        self.board.append("events", {"event": event, "time": round(time.time(), 3), **facts})

    def _tick(self) -> None:
        now_s, members, status = time.monotonic(), self.connection.members, self.clock.status
        absent = absent_workers(members)
        if "concepts" in absent or "associator" in absent:
            self.library.outdate()
        if "concepts" not in absent:
            self.library.refresh()
        for lesson in self._attempts.misses(now_s, absent):
            self._note_lesson(lesson)
        self.board.append("trace", self._present.sample(now_s))
        self.board.show("now", self._present.summary(self.library.name_of))
        self._tell_of_view()
        self.board.show(
            "state",
            {
                "robot": self.robot,
                "hub": self.address,
                "hub_up": bool(members),
                "absent_workers": absent,
                "status": status and {name: getattr(status, name) for name in _SWITCHES},
                "trouble": self._trouble(absent),
            },
        )
        if self._ticks % _TICKS_PER_CHECKUP == 0:
            processes, streams = ([row._asdict() for row in rows] for rows in self.health())
            self.board.show("health", {"processes": processes, "streams": streams})
        self._ticks += 1

    def _tell_of_view(self) -> None:
        seen = self.board["now"]["seen"]
        view = seen["text"] if seen else ""
        self._view, self._view_ticks = view, self._view_ticks + 1 if view == self._view else 1
        if self._view_ticks == SETTINGS.steady_ticks and self._present.seen and self._present.seen.present:
            self._tell("seen", **seen | {"text": f"Saw {view}"})

    def _trouble(self, absent: list[str]) -> list[str]:
        if refusal := self.connection.refusal:
            return [f"No access to {self.address}: {refusal}."]
        if not self.connection.is_up:
            return [f"No hub answers at {self.address}. Start one with `toddle brain` or `toddle run`."]
        trouble = [f"The {name} worker is not connected." for name in absent]
        if status := self.clock.status:
            return trouble + [f"{device}: {why}" for device, why in status.faults.items()]
        return [f"The robot {self.robot} is not connected. Start it with `toddle onboard`.", *trouble]


def _remember(unanswered: dict[Any, Any], key: object, value: object) -> None:
    unanswered[key] = value
    if len(unanswered) > _MOST_UNANSWERED:
        del unanswered[next(iter(unanswered))]
