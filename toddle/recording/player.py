"""Plays what a robot captured to a brain in this process. There is no bus, so no action reaches a motor."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from protocols.base import Message, Sense, Stamped
from protocols.robot import Audio, Frame
from protocols.runner import TICK_S, SenseLost, Tick
from protocols.topics import TOPICS
from toddle.inprocess import Runner

_CAPTURED = frozenset(topic.message for topic in TOPICS if topic.senders == {"robot"})
_SENSE_OF: dict[type[Message], Sense] = {Audio: "hearing", Frame: "sight"}
_LOST_AFTER_S = 1.0
_LONGEST_GAP_S = 5.0  # Every timer has run out by then, so the rest of a gap can be skipped.


class Player:
    """Its clock follows the capture stamps, so neither the network's timing nor the CPU's matters.

    A brain takes a percept only once. To play a recording to it again, give a `salt` for the boot ids.
    """

    def __init__(self, runner: Runner, salt: int = 0) -> None:
        self._runner, self._salt = runner, salt
        self.played_s = 0.0
        self._ticks = 0
        self._boot: int | None = None
        self._newest_s = 0.0
        self._due_s = dict.fromkeys(_SENSE_OF.values(), _LOST_AFTER_S)

    def play(self, messages: Iterable[Message]) -> Iterator[Message]:
        """What the workers make of the robot's messages. All others are passed over."""
        for message in messages:
            if type(message) in _CAPTURED and isinstance(message, Stamped):
                if message.boot != self._boot:
                    self._boot, self._newest_s = message.boot, message.t_s
                if message.t_s > self._newest_s:
                    yield from self._advance(min(message.t_s - self._newest_s, _LONGEST_GAP_S))
                    self._newest_s = message.t_s
                if sense := _SENSE_OF.get(type(message)):
                    self._due_s[sense] = self.played_s + _LOST_AFTER_S
                salted = replace(message, boot=message.boot ^ self._salt) if self._salt else message
                yield from self._runner.send(salted)
        played_s = self.played_s
        yield from self._advance(_LONGEST_GAP_S)
        self.played_s = played_s

    def _advance(self, step_s: float) -> Iterator[Message]:
        self.played_s += step_s
        while (now_s := self._ticks * TICK_S) <= self.played_s:
            self._ticks += 1
            for sense in [sense for sense, due_s in self._due_s.items() if due_s < now_s]:
                del self._due_s[sense]
                yield from self._runner.send(SenseLost(sense=sense))
            yield from self._runner.send(Tick(now_s=now_s))
