"""The topic table: what travels on the bus, how, and who may send and hear it."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from protocols import care, health, mind, robot
from protocols.base import Message
from protocols.errors import ToddleError

Role = Literal["robot", "worker", "associator", "teacher", "watcher"]
Delivery = Literal["stream", "video", "event", "command"]
"""A stream is dropped while the link is down, and an event waits for it. Of video, only the newest frame
waits, on a connection of its own. A command is resent until the robot acknowledges it."""

DEFAULT_ROBOT = "toddle"
ROBOT_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"
DELIMITER = b":"
MAX_TOPIC_BYTES = 96

_MIB = 2**20
_ALL: frozenset[Role] = frozenset(get_args(Role))
_ROBOT: frozenset[Role] = frozenset({"robot"})
_BRAIN: frozenset[Role] = frozenset({"worker", "associator"})
_ASSOCIATOR: frozenset[Role] = frozenset({"associator"})
_TEACHER: frozenset[Role] = frozenset({"teacher"})
_OFFBOARD = _ALL - _ROBOT


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    message: type[Message]
    delivery: Delivery
    senders: frozenset[Role]
    hearers: frozenset[Role]
    max_bytes: int = _MIB

    def prefix(self, robot_name: str) -> bytes:
        """What each frame of this topic starts with."""
        return f"{robot_name}/{self.name}".encode() + DELIMITER


# A robot may hear what its brain makes of it, so that a scripted one can keep in step.
TOPICS = (
    Topic("audio", robot.Audio, "stream", _ROBOT, _OFFBOARD),
    Topic("frame", robot.Frame, "video", _ROBOT, _OFFBOARD, 8 * _MIB),
    Topic("touch", robot.Touch, "stream", _ROBOT, _OFFBOARD),
    Topic("status", robot.Status, "stream", _ROBOT, _OFFBOARD),
    Topic("cue", robot.Cue, "event", _ROBOT, _OFFBOARD),
    Topic("performed", robot.Performed, "event", _ROBOT, _OFFBOARD),
    Topic("ack", robot.Ack, "stream", _ROBOT, _OFFBOARD),
    Topic("action", robot.Action, "command", _ASSOCIATOR, _ALL, 2 * _MIB),
    Topic("instruction", robot.Instruction, "command", _TEACHER, _ALL),
    Topic("utterance", mind.Utterance, "event", _BRAIN, _ALL, 8 * _MIB),
    Topic("draft", mind.Draft, "stream", _BRAIN, _OFFBOARD, 8 * _MIB),
    Topic("listening", mind.Listening, "stream", _BRAIN, _ALL),
    Topic("sighting", mind.Sighting, "stream", _BRAIN, _ALL),
    Topic("percept", mind.Percept, "stream", _BRAIN, _OFFBOARD),
    Topic("taken", mind.Taken, "event", _BRAIN, _OFFBOARD),
    Topic("thought", mind.Thought, "stream", _BRAIN, _ALL),
    Topic("revision", mind.Revision, "event", _BRAIN, _OFFBOARD, 32 * _MIB),
    Topic("applied", mind.Applied, "event", _BRAIN, _OFFBOARD),
    Topic("pronounce", mind.Pronounce, "stream", _ASSOCIATOR, _OFFBOARD),
    Topic("pronunciation", mind.Pronunciation, "stream", _BRAIN, _OFFBOARD),
    Topic("lesson", mind.Lesson, "event", _BRAIN, _ALL, 2 * _MIB),
    Topic("edit", care.Edit, "event", _TEACHER, _OFFBOARD),
    Topic("edited", care.Edited, "event", _BRAIN, _OFFBOARD),
    Topic("peek", care.Peek, "stream", _OFFBOARD, _OFFBOARD),
    Topic("catalogue", care.Catalogue, "stream", _BRAIN, _OFFBOARD, 8 * _MIB),
    Topic("keepsakes", care.Keepsakes, "stream", _BRAIN, _OFFBOARD, 2 * _MIB),
    Topic("levels", care.Levels, "stream", _ASSOCIATOR, _OFFBOARD),
    Topic("health", health.Health, "stream", _ALL, _OFFBOARD),
)
TOPIC_NAMED = {topic.name: topic for topic in TOPICS}
TOPIC_OF = {topic.message: topic for topic in TOPICS}
MAX_FRAME_BYTES = max(topic.max_bytes for topic in TOPICS)


def prefix_of(frame: bytes) -> bytes:
    """A frame's topic with its delimiter; empty if it has none."""
    return frame[: frame.find(DELIMITER, 0, MAX_TOPIC_BYTES) + 1]


def check_robot_name(name: str) -> None:
    if not re.match(ROBOT_PATTERN, name):
        raise ToddleError(
            f"{name!r} cannot name a robot: use up to 64 ASCII letters, digits, dots, dashes and underscores"
        )
