"""The simulated room in real time, with a teacher whom the page can direct."""

import math
from functools import cache, partial
from itertools import count, cycle

import numpy as np
from numpy.typing import NDArray

from onboard.clock import Clock, MonotonicClock
from onboard.config import RobotConfig
from onboard.daemon import Daemon
from onboard.devices import Intake
from onboard.drivers.simulated import SimulatedSpeaker
from protocols.base import AUDIO_RATE_HZ, Key, Message
from protocols.robot import Hold, Instruction
from toddle.monitor.controls import Props
from toddle.room import teacher
from toddle.room.camera import Pose, photograph

_BLOCK = AUDIO_RATE_HZ // 20
_BLOCKS_PER_FRAME = 2
_HISS = 12.0  # In steps of int16: a quiet room.
_DAYLIGHT = 129  # The seed of every picture, so that the light holds steady. This one is bright and white.
_SWAP_S = 0.4
_PAUSE_BEFORE_WORD_S = 0.3
_OWN_TURN_S = 5.0
_PATIENCE_S = 30.0  # The teacher carries on alone this long after the user last did anything.
_MOTION_S = 1.6
# How each action moves the thing in the picture: across, and nearer.
_MOTIONS = {"forward": (0.0, 0.25), "backward": (0.0, -0.25), "left": (0.2, 0.0), "right": (-0.2, 0.0)}
_MOST_LAG_SAMPLES = 4  # Between the two microphones, as the teacher moves about.


@cache
def _untaught_takes() -> dict[str, list[NDArray[np.int16]]]:
    spoken = [(name, showing.sound) for name, showing in teacher.exam() if not showing.visible]
    return {word: [sound for name, sound in spoken if name == word] for word in teacher.NAMES}


class Playroom:
    """The robot's sensor and its body. A `restless` teacher, left alone, shows one toy after another."""

    actions = {"body": list(_MOTIONS)}

    def __init__(self, seed: int = 0, *, restless: bool = True) -> None:
        self._restless = restless
        self._rng = np.random.default_rng(seed)
        self._words = {word: cycle(takes) for word, takes in _untaught_takes().items()}
        self._now_s = 0.0
        self._wanted: str | None = None
        self._in_hand: str | None = None
        self._raised = 0.0
        self._speech = np.zeros((0, 2))
        self._motion, self._moved_s = (0.0, 0.0), -math.inf
        self._own_turn_s = _SWAP_S
        self._key: Key = ""
        self._word_due = False

    @property
    def props(self) -> Props:
        shows = {name: partial(self.show, name) for name in teacher.NAMES}
        return {
            "Show": shows | {"nothing": partial(self.show, None)},
            "Say": {name: partial(self.say, name) for name in teacher.NAMES},
        }

    async def serve(self, config: RobotConfig) -> None:
        """Be the robot that `config` names, until cancelled."""
        with Daemon(
            config,
            MonotonicClock(),
            speaker=SimulatedSpeaker(),
            body=self,
            hears=[Instruction],
            on_message=self._overhear,
        ) as daemon:
            await daemon.sense([self])

    def show(self, toy: str | None) -> None:
        self._wanted, self._own_turn_s = toy, self._now_s + _PATIENCE_S

    def say(self, word: str) -> None:
        self._own_turn_s = self._now_s + _PATIENCE_S
        self._speak(word)

    def perform(self, effector: str, name: str) -> None:
        self._motion, self._moved_s = _MOTIONS[name], self._now_s

    def stop(self) -> None:
        self._moved_s = -math.inf

    async def run(self, intake: Intake, clock: Clock) -> None:
        start_s = clock.now_s()
        for block in count():
            t_s = start_s + block * _BLOCK / AUDIO_RATE_HZ
            await clock.reach(t_s + _BLOCK / AUDIO_RATE_HZ)
            self._now_s = t_s - start_s
            self._act()
            intake.hear(t_s, self._sound(), channels=2)
            if block % _BLOCKS_PER_FRAME == 0:
                intake.see(t_s + _BLOCK / AUDIO_RATE_HZ, self._picture())

    def _overhear(self, message: Message) -> None:
        self._own_turn_s = self._now_s + _PATIENCE_S
        if isinstance(message, Instruction) and isinstance(message.signal, Hold):
            key = message.signal.key
            self._word_due = bool(key) and (self._word_due or key != self._key)
            self._key = key

    def _act(self) -> None:
        if self._restless and self._now_s >= self._own_turn_s and not self._key:
            self._own_turn_s = self._now_s + _OWN_TURN_S
            self._wanted = str(self._rng.choice([name for name in teacher.NAMES if name != self._wanted]))
            self._word_due = bool(self._rng.random() < 0.5)
        step = _BLOCK / AUDIO_RATE_HZ / _SWAP_S
        if self._wanted == self._in_hand:
            self._raised = min(1.0, self._raised + step)
        elif self._raised > -1:  # Out of view for a moment, so that the robot sees the bare room.
            self._raised -= step
        else:
            self._in_hand = self._wanted
        if self._word_due and self._in_hand and self._raised == 1:
            self._speak(self._in_hand)

    def _speak(self, word: str) -> None:
        self._word_due = False
        pause = round(_PAUSE_BEFORE_WORD_S * AUDIO_RATE_HZ)
        sound = np.pad(next(self._words[word]), pause)
        lag = self._rng.integers(-_MOST_LAG_SAMPLES, _MOST_LAG_SAMPLES + 1)
        heard = np.column_stack((sound, np.roll(sound, lag)))
        self._speech = np.concatenate((self._speech[: 2 * AUDIO_RATE_HZ], heard))

    def _sound(self) -> bytes:
        block = self._rng.normal(0, _HISS, (_BLOCK, 2))
        speech, self._speech = self._speech[:_BLOCK], self._speech[_BLOCK:]
        block[: len(speech)] += speech
        return block.clip(-32768, 32767).astype("<i2").tobytes()

    def _picture(self) -> bytes:
        t_s = self._now_s
        swing = math.sin(math.pi * min(1.0, (t_s - self._moved_s) / _MOTION_S))
        across, nearer = (swing * part for part in self._motion)
        lowered = 1 - max(0.0, self._raised) if self._in_hand else 1.0
        pose = Pose(
            tilt_deg=14 * math.sin(1.3 * t_s),
            turn_deg=15 + 12 * math.sin(0.7 * t_s),
            size=0.66 + nearer,
            centre=(0.5 + across + 0.05 * math.sin(0.9 * t_s), 0.5 + 0.03 * math.cos(1.7 * t_s) + lowered**2),
        )
        return photograph(self._in_hand or teacher.NAMES[0], pose, np.random.default_rng(_DAYLIGHT))
