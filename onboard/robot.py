"""The robot's own rules: what it stamps on what it captures, and which commands it obeys."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping

from onboard.clock import Clock
from onboard.devices import Body, Speaker
from protocols.base import AUDIO_RATE_HZ, Key, Message
from protocols.robot import (
    VOICE,
    Action,
    Arm,
    Audio,
    Command,
    Cue,
    Frame,
    Hold,
    Impose,
    Mute,
    Outcome,
    Pause,
    Performed,
    RewardMode,
    Signal,
    Status,
    Stop,
    Touch,
)

_REMEMBERED_KEY_CHANGES = 16  # more than a hand makes while one capture is on its way

log = logging.getLogger("toddle.onboard")


class Robot:
    """The sensors' `Intake`, and the only way to the speaker and the body. It has no socket."""

    def __init__(
        self,
        boot: int,
        clock: Clock,
        publish: Callable[[Message], object],
        *,
        speaker: Speaker | None,
        body: Body | None,
        echo_s: float,
        hold_s: float,
    ) -> None:
        self.boot = boot
        self._clock = clock
        self._publish = publish
        self._speaker = speaker
        self._body = body
        self._echo_s = echo_s
        self._hold_s = hold_s
        self._let_go_s = math.inf
        self._faults: dict[str, str] = {}
        self._keys: deque[tuple[float, Key]] = deque(maxlen=_REMEMBERED_KEY_CHANGES)
        self._muted = self._armed = self._stopped = self._paused = self._reward_mode = False
        self._speech_start_s = self._speech_end_s = -math.inf

    def hear(self, t_s: float, pcm: bytes, *, channels: int = 1, cut: bool = False) -> None:
        end_s = t_s + len(pcm) / (2 * channels * AUDIO_RATE_HZ)
        playback = end_s > self._speech_start_s and t_s < self._speech_end_s + self._echo_s
        key = self._key_at(t_s)
        self._publish(
            Audio(boot=self.boot, t_s=t_s, pcm=pcm, channels=channels, key=key, playback=playback, cut=cut)
        )

    def see(self, t_s: float, jpeg: bytes, *, right_jpeg: bytes = b"", still: bool = False) -> None:
        key = self._key_at(t_s)
        self._publish(Frame(boot=self.boot, t_s=t_s, jpeg=jpeg, right_jpeg=right_jpeg, key=key, still=still))

    def feel(self, t_s: float, values: Mapping[str, float]) -> None:
        self._publish(Touch(boot=self.boot, t_s=t_s, values=dict(values)))

    def fault(self, device: str, why: str) -> None:
        if why == self._faults.get(device, ""):
            return
        if why:
            self._faults[device] = why
            log.warning("%s: %s", device, why)
        else:
            del self._faults[device]
            log.warning("%s: working again", device)
        self.report()

    def signal(self, t_s: float, signal: Signal) -> Outcome:
        """An imposed action is republished even if the body stays still, so that it still teaches."""
        outcome: Outcome = "done"
        match signal:
            case Hold(key=key):
                self._keys.append((t_s, key))
                self._let_go_s = math.inf
            case Mute(on=on):
                self._muted = on
                if on:
                    self._hush()
            case Arm(on=on):
                self._armed = on
                if not on:
                    self.halt()
            case Stop(on=on):
                self._stopped = on
                if on:
                    self.halt()
            case Pause(on=on):
                self._paused = on
            case RewardMode(on=on):
                self._reward_mode = on
            case Impose(effector=effector, name=name):
                outcome = self._move(effector, name)
        self._publish(Cue(boot=self.boot, t_s=t_s, signal=signal))
        self.report()
        return outcome

    def obey(self, command: Command) -> Outcome:
        now_s = self._clock.now_s()
        # Only the stop itself is timeless: a stale release must not set the robot going.
        if not isinstance(command, Action) and command.signal == Stop(on=True):
            return self.signal(now_s, command.signal)
        if command.boot != self.boot:
            return "wrong boot"
        if now_s > command.expires_s:
            return "expired"
        if not isinstance(command, Action):
            outcome = self.signal(now_s, command.signal)
            if isinstance(command.signal, Hold) and command.signal.key:
                self._let_go_s = now_s + self._hold_s
            return outcome
        effector, name = command.effector, command.name
        outcome = self._say(command.pcm, now_s) if effector == VOICE else self._move(effector, name)
        if outcome == "done":
            self._publish(
                Performed(boot=self.boot, t_s=now_s, effector=effector, name=name, cause_s=command.t_s)
            )
        return outcome

    def report(self) -> None:
        now_s = self._clock.now_s()
        self._publish(
            Status(
                boot=self.boot,
                t_s=now_s,
                key=self._key_at(now_s),
                muted=self._muted,
                armed=self._armed,
                speaking=now_s < self._speech_end_s,
                stopped=self._stopped,
                paused=self._paused,
                reward_mode=self._reward_mode,
                faults=dict(self._faults),
                actions=dict(self._body.actions) if self._body else {},
            )
        )

    def watch(self, *, abandoned: bool) -> None:
        """Call often. `abandoned` if the link is down, or someone has just left the bus.

        Whoever holds a key or set the body going may be gone, and so cannot end it.
        """
        now_s = self._clock.now_s()
        if abandoned:
            self.halt()
        if now_s >= self._let_go_s or (abandoned and self._let_go_s < math.inf):
            self.signal(now_s, Hold(key=""))

    def halt(self) -> None:
        if self._body:
            self._body.stop()

    def rest(self) -> None:
        self.halt()
        self._hush()

    def _key_at(self, t_s: float) -> Key:
        for since_s, key in reversed(self._keys):
            if since_s <= t_s:
                return key
        return ""

    def _say(self, pcm: bytes, now_s: float) -> Outcome:
        if self._muted:
            return "muted"
        if not (self._speaker and pcm):
            return "unable"
        self._speaker.say(pcm)
        if now_s > self._speech_end_s + self._echo_s:
            self._speech_start_s = now_s
        self._speech_end_s = now_s + len(pcm) / (2 * AUDIO_RATE_HZ)
        return "done"

    def _hush(self) -> None:
        if self._speaker:
            self._speaker.hush()
        self._speech_end_s = min(self._speech_end_s, self._clock.now_s())

    def _move(self, effector: str, name: str) -> Outcome:
        if not (self._body and name in self._body.actions.get(effector, ())):
            return "unable"
        if self._stopped or not self._armed:
            return "unarmed"
        self._body.perform(effector, name)
        return "done"
