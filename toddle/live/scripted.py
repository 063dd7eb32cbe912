"""A robot whose senses play showings, as fast as its brain keeps up."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from onboard.config import RobotConfig
from onboard.daemon import Daemon
from onboard.devices import Body, Speaker
from protocols.base import Key, Message, Stamped
from protocols.errors import ToddleError
from protocols.mind import Lesson, Listening, Sighting, Thought, Utterance
from protocols.robot import Audio, Cue, Frame, Hold, Mute, Touch
from toddle.script import Captured, Showing, play

_PATIENCE_S = 30.0  # Of real time, for any one answer. Far longer than a regrouping on a busy machine.
_SOUND_AHEAD_S = 2.0  # How far the sound may run ahead of hearing: a small part of what the queues hold.
_MARK_SLACK_S = 0.15  # A showing ends in more silence than this, so hearing has by then reported every word.


class ScriptClock:
    """Stands still until the script moves it on."""

    def __init__(self) -> None:
        self._now_s = 0.0

    def now_s(self) -> float:
        return self._now_s

    async def reach(self, t_s: float) -> None:
        self._now_s = max(self._now_s, t_s)


@dataclass
class Response:
    """What the brain made of one showing."""

    start_s: float
    utterances: list[Utterance] = field(default_factory=list)
    thoughts: list[Thought] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)

    def is_whole(self, last_frame_s: float) -> bool:
        """The last frame and each utterance have their thought, and each that was taught its lesson."""
        thought_of = {(thought.cause, thought.t_s) for thought in self.thoughts}
        learned_from = {lesson.t_s for lesson in self.lessons}
        return (last_frame_s < self.start_s or ("seen", last_frame_s) in thought_of) and all(
            ("heard", utterance.t_s) in thought_of
            and (utterance.key != "teach" or utterance.t_s in learned_from)
            for utterance in self.utterances
        )


class ScriptedRobot:
    """The real daemon, fed by a script through the interface that drivers use.

    Video keeps only the newest frame, so each frame waits until sight has seen the last. The robot is muted
    unless `mute(False)` is called: a script cannot pause for it as a teacher would.
    """

    def __init__(self, config: RobotConfig, *, speaker: Speaker | None, body: Body | None) -> None:
        self._clock = ScriptClock()
        self._daemon = Daemon(
            config,
            self._clock,
            speaker=speaker,
            body=body,
            hears=(Listening, Sighting, Utterance, Thought, Lesson),
            on_message=self._note,
            silence_s=math.inf,
        )
        self.connection = self._daemon.connection
        self._intake = self._daemon.robot
        self._news = asyncio.Event()
        self._key: Key = ""
        self._end_s = 0.0
        self._heard_s = 0.0
        self._shown_s = self._seen_s = -math.inf
        self._response = Response(0.0)
        self.mute(True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._daemon.__exit__()

    def mute(self, on: bool) -> None:
        self._intake.signal(self._clock.now_s(), Mute(on=on))

    async def show(self, showing: Showing, speed: float = math.inf) -> Response:
        """Play a showing at no more than `speed` times real time, and wait until the brain has answered."""
        self._response = response = Response(self._end_s)
        self._end_s += showing.duration_s
        began_s = time.monotonic()

        async def pause_until(t_s: float) -> None:
            if (wait_s := began_s + (t_s - response.start_s) / speed - time.monotonic()) > 0:
                await asyncio.sleep(wait_s)

        for captured in play([showing], self.connection.boot, response.start_s):
            await pause_until(captured.t_s)
            await self._keep_in_step(captured)
            await self._clock.reach(captured.t_s)
            self._deliver(captured)
        await pause_until(self._end_s)
        await self._until("hearing", lambda: self._heard_s >= self._end_s - _MARK_SLACK_S)
        await self._until("sight", lambda: self._seen_s >= self._shown_s)
        await self._until("concepts", lambda: response.is_whole(self._shown_s))
        return response

    async def _keep_in_step(self, captured: Captured) -> None:
        if isinstance(captured, Frame):
            await self._until("sight", lambda: self._seen_s >= self._shown_s)
        elif isinstance(captured, Audio):
            await self._until("hearing", lambda: self._heard_s >= captured.t_s - _SOUND_AHEAD_S)

    def _deliver(self, captured: Captured) -> None:
        t_s = captured.t_s
        if isinstance(captured, Audio | Frame) and captured.key != self._key:
            self._key = captured.key
            self._intake.signal(t_s, Hold(key=captured.key))
        match captured:
            case Audio():
                self._intake.hear(t_s, captured.pcm, channels=captured.channels, cut=captured.cut)
            case Frame():
                self._shown_s = t_s
                self._intake.see(t_s, captured.jpeg, right_jpeg=captured.right_jpeg, still=captured.still)
            case Touch():
                self._intake.feel(t_s, captured.values)
            case Cue():
                self._intake.signal(t_s, captured.signal)

    def _note(self, message: Message) -> None:
        if not isinstance(message, Stamped) or message.boot != self.connection.boot:
            return
        response = self._response
        match message:
            case Listening():
                self._heard_s = message.t_s
            case Sighting():
                self._seen_s = message.t_s
            case Utterance() if message.end_s > response.start_s and message not in response.utterances:
                response.utterances.append(message)  # The guard leaves out those that hearing resends.
            case Thought():
                response.thoughts.append(message)
            case Lesson():
                response.lessons.append(message)
        self._news.set()

    async def _until(self, worker: str, answered: Callable[[], bool]) -> None:
        if answered():
            return
        try:
            async with asyncio.timeout(_PATIENCE_S):
                while not answered():
                    self._news.clear()
                    await self._news.wait()
        except TimeoutError:
            raise ToddleError(
                f"the brain's {worker} worker has not answered for {_PATIENCE_S:.0f} s"
            ) from None
