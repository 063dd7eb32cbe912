"""The inborn reflexes that turn the robot: to a voice, and in search of a named thing."""

from collections.abc import Iterator

from protocols.base import Stamped
from protocols.mind import Thought, Utterance
from protocols.robot import Action, Status

_AHEAD_DEG = 20.0  # A voice nearer the middle than this is in view already.
_LOOK_S = 0.8  # After each step: long enough for the picture to steady and be recognised.
_EXPIRY_S = 0.6
_HEAD_SWEEP = 4
_BODY_STEPS = 16


class OrientingReflexes:
    """They use the head if the body has one, and else the wheels, which the robot keeps still until armed."""

    def __init__(self) -> None:
        self._effector: str | None = None
        self._voice_deg = 0.0
        self._in_view: int | None = None
        self._sought: int | None = None
        self._steps: Iterator[str] = iter(())
        self._next_step_s = 0.0

    def note(self, message: Stamped) -> None:
        if isinstance(message, Status):
            turning = (
                each for each in ("head", "body") if {"left", "right"} <= set(message.actions.get(each, ()))
            )
            self._effector = next(turning, None) if message.armed and not message.stopped else None
        elif isinstance(message, Utterance):
            self._voice_deg = (message.direction_deg or 0.0) if message.voiced_s else 0.0
            self._next_step_s = message.end_s

    def give_up(self) -> None:
        self._sought = None

    def bid(self, thought: Thought) -> Action | None:
        if thought.cause == "seen":
            self._in_view = thought.concept
        if self._effector is None or thought.key == "teach":
            self.give_up()
        elif thought.cause == "heard":
            self._sought, self._steps = thought.concept, self._sweep()
            if thought.concept is None and abs(self._voice_deg) > _AHEAD_DEG:
                return self._turn(thought, "left" if self._voice_deg > 0 else "right", "heard a voice there")
        if self._sought == self._in_view:
            self.give_up()
        if self._sought is None or thought.cause != "seen" or thought.t_s < self._next_step_s:
            return None
        if step := next(self._steps, None):
            return self._turn(thought, step, "looking for what was named")
        self.give_up()
        return None

    def _sweep(self) -> Iterator[str]:
        """It starts on the voice's side, and ends facing as it began."""
        first, second = ("right", "left") if self._voice_deg < 0 else ("left", "right")
        if self._effector == "body":
            return iter([first] * _BODY_STEPS)
        return iter([first] * _HEAD_SWEEP + [second] * 2 * _HEAD_SWEEP + [first] * _HEAD_SWEEP)

    def _turn(self, thought: Thought, name: str, cause: str) -> Action:
        now_s = max(thought.t_s, self._next_step_s)
        self._next_step_s = now_s + _LOOK_S
        return Action(
            boot=thought.boot,
            t_s=thought.t_s,
            effector=self._effector or "body",
            name=name,
            cause=cause,
            expires_s=now_s + _EXPIRY_S,
        )
