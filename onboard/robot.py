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
    Press,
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
        publish: Callable[[Message], bool],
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
        self._felt: dict[str, float] = {}
        self._pressed: dict[str, float] = {}
        self._broken_s = -math.inf
        self._keys: deque[tuple[float, Key]] = deque(maxlen=_REMEMBERED_KEY_CHANGES)
        self._muted = self._armed = self._stopped = self._paused = self._reward_mode = False
        self._speech_start_s = self._speech_end_s = -math.inf

    def hear(self, t_s: float, pcm: bytes, *, channels: int = 1, cut: bool = False) -> None:
        if self._speaker and self._speaker.sounding:
            self._speech_end_s = max(self._speech_end_s, self._clock.now_s())
        end_s = t_s + len(pcm) / (2 * channels * AUDIO_RATE_HZ)
        playback = end_s > self._speech_start_s and t_s < self._speech_end_s + self._echo_s
        key = self._key_at(t_s)
        self._publish(
            Audio(boot=self.boot, t_s=t_s, pcm=pcm, channels=channels, key=key, playback=playback, cut=cut)
        )

    def see(self, t_s: float, jpeg: bytes, *, right_jpeg: bytes = b"", still: bool = False) -> bool:
        key = self._key_at(t_s)
        return self._publish(
            Frame(boot=self.boot, t_s=t_s, jpeg=jpeg, right_jpeg=right_jpeg, key=key, still=still)
        )

    def feel(self, t_s: float, values: Mapping[str, float]) -> None:
        self._felt = dict(values)
        self._publish(Touch(boot=self.boot, t_s=t_s, values=self._felt | self._pressed))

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

    def signal(self, t_s: float, signal: Signal, given_s: float = math.inf) -> Outcome:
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
                    self._halt()
            case Stop(on=on):
                self._stopped = on
                if on:
                    self._halt()
            case Pause(on=on):
                self._paused = on
            case RewardMode(on=on):
                self._reward_mode = on
            case Press(name=name, value=value):
                self._pressed = {held: v for held, v in (self._pressed | {name: value}).items() if v}
                self.feel(t_s, self._felt)
            case Impose(effector=effector, name=name):
                outcome = self._move(effector, name, given_s)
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
            outcome = self.signal(now_s, command.signal, command.t_s)
            if isinstance(command.signal, Hold) and command.signal.key:
                self._let_go_s = now_s + self._hold_s
            return outcome
        effector, name = command.effector, command.name
        outcome = (
            self._say(command.pcm, now_s) if effector == VOICE else self._move(effector, name, command.t_s)
        )
        if outcome == "done":
            self._publish(
                Performed(boot=self.boot, t_s=now_s, effector=effector, name=name, cause_s=command.t_s)
            )
        return outcome

    def report(self) -> None:
        now_s = self._clock.now_s()
        if self._pressed:  # again, for whoever has just joined
            self.feel(now_s, self._felt)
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

    def watch(self, *, silent: bool, deserted: bool) -> None:
        """Call often. `silent` while the link has stalled; `deserted` as it fails or someone leaves the bus.

        Whoever set the body going or holds a key may be gone, and so cannot end it.
        """
        now_s = self._clock.now_s()
        if silent:
            self._broken_s = now_s
        if silent or deserted:
            self._halt()
        if now_s >= self._let_go_s or (deserted and self._let_go_s < math.inf):
            self.signal(now_s, Hold(key=""))

    def _halt(self) -> None:
        if self._body:
            self._body.stop()

    def rest(self) -> None:
        self._halt()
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

    def _move(self, effector: str, name: str, given_s: float) -> Outcome:
        if not (self._body and name in self._body.actions.get(effector, ())):
            return "unable"
        if self._stopped:
            return "stopped"
        if not self._armed:
            return "unarmed"
        if given_s < self._broken_s:  # It has waited out a break in the link.
            return "expired"
        return self._body.perform(effector, name) or "done"
