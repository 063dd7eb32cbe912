"""A taught brain, and simulated robots that command and teach it in real time through the real daemon."""

import asyncio
import gc
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from benchmarks.command_line import toddle
from benchmarks.courses import digits, toys, write_lessons
from benchmarks.throughput import RATE_HZ, frames
from brain.senses.utterances import UtteranceDetector
from brain.workers.registry import WORKER_NAMES
from onboard.clock import MonotonicClock
from onboard.config import MicrophoneConfig, RobotConfig
from onboard.daemon import Daemon
from onboard.drivers.microphone import Conditioner
from onboard.drivers.portaudio import Format
from onboard.drivers.simulated import SimulatedBody
from onboard.settings import SETTINGS
from onboard.supervision import together
from protocols.base import AUDIO_RATE_HZ, Message
from protocols.mind import Lesson, Thought
from protocols.robot import Arm, Hold, Impose, Signal
from toddle.live.runner import roster_of
from toddle.media.sound import read_sound

Pairs = list[tuple[bytes, bytes]]

# No "left" or "right": a body that has those also turns by reflex.
ACTIONS = ("forward", "backward", "spin", "stop")
_THINGS, _TAUGHT_TAKES = 4, 8
_SPREAD = 3  # Every third take is taught, since the speaker's manner changes from one sitting to the next.
_SPEAKER, _OBJECT = "theo", 4
_NOISE, _LEAD_S = 10.0, 1.5  # Noise of -70 dB, and time to find it.
_BLOCK_S = MicrophoneConfig().block_s


def school(data: Path, scratch: Path, senses: str) -> Path:
    """A brain that knows four things, and four commands that were each given with any of them in view."""
    words, things = digits(data, [_SPEAKER]), toys(data, [_OBJECT])
    scenes = [
        (words[word][_SPREAD * take], things[(word + take * (word < len(ACTIONS))) % _THINGS][take])
        for word in range(len(ACTIONS) + _THINGS)
        for take in range(_TAUGHT_TAKES)
    ]
    lessons = write_lessons(scenes, scratch / "lessons")
    for number, scene in enumerate(sorted(lessons.iterdir())[: len(ACTIONS) * _TAUGHT_TAKES]):
        (scene / "scene.toml").write_text(f'action = "{ACTIONS[number // _TAUGHT_TAKES]}"')
    toddle("teach", lessons, "--brain", scratch / "schooled", "--senses", senses)
    return scratch / "schooled"


def stereo_film(data: Path, *, restless: bool) -> Pairs:
    return [(each.jpeg, each.right_jpeg) for each in frames(data, toys(data, [_OBJECT]), restless=restless)]


class Command(NamedTuple):
    end_s: float
    """Of its recording, which is trimmed tight."""
    action: str


class Script(NamedTuple):
    sound: np.ndarray
    """Stereo int16."""
    rate_hz: int
    commands: list[Command]
    signals: list[tuple[float, Signal]]


def script(
    data: Path, commands: int, *, lesson_every: int, pause_s: float, rate_hz: int, seed: int = 0
) -> Script:
    """Takes that the brain was not taught. Lessons name a thing and teach a command in turn."""
    rng, words = np.random.default_rng(seed), digits(data, [_SPEAKER])
    parts, said, signals = [np.zeros(round(_LEAD_S * AUDIO_RATE_HZ))], [], []

    def say(word: int) -> tuple[float, float]:
        untaught = [path for number, path in enumerate(words[word]) if number % _SPREAD]
        take = read_sound(untaught[rng.integers(len(untaught))]).astype(float)
        start_s = sum(map(len, parts)) / AUDIO_RATE_HZ
        parts.append(take * 10_000 / np.abs(take).max())
        parts.append(np.zeros(round(pause_s * rng.uniform(1, 1.2) * AUDIO_RATE_HZ)))
        return start_s, start_s + len(take) / AUDIO_RATE_HZ

    for number in range(commands):
        word = int(rng.integers(len(ACTIONS)))
        if lesson_every and number % (2 * lesson_every) == 0:
            start_s, end_s = say(len(ACTIONS))
            # The key comes up at any time until the next command, which the learning may then overlap.
            signals += [(start_s - 0.1, Hold(key="teach")), (end_s + pause_s * rng.random(), Hold(key=""))]
        elif lesson_every and number % lesson_every == 0:
            parts.append(np.zeros(AUDIO_RATE_HZ))  # Or it would teach a command of two words.
            signals.append((say(word)[1] + pause_s * rng.random(), Impose(name=ACTIONS[word])))
        said.append(Command(say(word)[1], ACTIONS[word]))
    mono = soxr.resample(np.concatenate(parts), AUDIO_RATE_HZ, rate_hz)
    stereo = np.column_stack((mono, np.roll(mono, rate_hz // 8000)))
    stereo += rng.normal(0, _NOISE * (rate_hz / AUDIO_RATE_HZ) ** 0.5, stereo.shape)
    return Script(stereo.astype(np.int16), rate_hz, said, signals)


class Reaction(NamedTuple):
    right: bool
    total_s: float
    """From the end of the word."""
    computing_s: float
    """From when the sound card filled the block that ends the closing pause."""


class _Body(SimulatedBody):
    def __init__(self, clock: MonotonicClock) -> None:
        super().__init__({"body": list(ACTIONS)})
        self._clock = clock
        self.moves: list[tuple[float, str]] = []

    def perform(self, effector: str, name: str) -> None:
        self.moves.append((self._clock.now_s(), name))


class Robot:
    """Its sound card and camera are simulated, and its pictures come ready compressed."""

    def __init__(self, address: str, name: str) -> None:
        self._clock = MonotonicClock()
        self._body = _Body(self._clock)
        self.daemon = Daemon(
            RobotConfig(hub=address, name=name),
            self._clock,
            speaker=None,
            body=self._body,
            hears=(Thought, Lesson),
            on_message=self._note,
        )
        self._start_s = 0.0
        self._blocks: list[tuple[float, bytes]] = []
        self.frames = self.words = self.lessons = 0
        self.frame_ages_s: list[float] = []

    async def ready(self) -> None:
        await self.daemon.connection.joined(roster_of(WORKER_NAMES))
        gc.freeze()  # A real daemon has none of the libraries that this process would pause to walk.

    async def live(self, play: Script, pairs: Pairs, delay_s: float = 0.0) -> None:
        self._start_s = self._clock.now_s() + delay_s
        self.daemon.robot.signal(self._clock.now_s(), Arm(on=True))
        end_s = self._start_s + len(play.sound) / play.rate_hz
        await together([self._listen(play), self._look(pairs, end_s), self._feel(end_s), self._teach(play)])
        await asyncio.sleep(0.5)

    def reactions(self, play: Script) -> list[Reaction]:
        """Of each command on which the body acted within half a second."""
        detector, reactions = UtteranceDetector(), []
        closings_s = [
            filled_s
            for filled_s, pcm in self._blocks
            if detector.feed(np.frombuffer(pcm, "<i2").reshape(-1, 2).mean(axis=1, dtype="f4") / 32768)
        ]
        for command in play.commands:
            end_s = self._start_s + command.end_s
            with suppress(StopIteration):
                t_s, name = next(move for move in self._body.moves if -0.1 < move[0] - end_s < 0.5)
                closing_s = next(each for each in closings_s if each > end_s - 0.1)
                reactions.append(Reaction(name == command.action, t_s - end_s, t_s - closing_s))
        return reactions

    def _note(self, message: Message) -> None:
        if isinstance(message, Lesson):
            self.lessons += message.learned
        elif isinstance(message, Thought) and message.cause == "seen":
            self.frame_ages_s.append(self._clock.now_s() - message.t_s)
        elif isinstance(message, Thought) and message.cause == "heard":
            self.words += 1

    def _every(self, interval_s: float, end_s: float) -> list[float]:
        return np.arange(self._start_s, end_s, interval_s).tolist()

    async def _listen(self, play: Script) -> None:
        conditioner, size = Conditioner(Format("", play.rate_hz, 2), 2), round(_BLOCK_S * play.rate_hz)
        for end in range(size, len(play.sound), size):
            await self._clock.reach(filled_s := self._start_s + end / play.rate_hz)
            t_s, pcm, cut = conditioner.take(filled_s, play.sound[end - size : end].tobytes(), False)
            if pcm:
                self._blocks.append((filled_s, pcm))
                self.daemon.robot.hear(t_s, pcm, channels=2, cut=cut)

    async def _look(self, pairs: Pairs, end_s: float) -> None:
        for t_s, (left, right) in zip(self._every(1 / RATE_HZ, end_s), cycle(pairs)):
            await self._clock.reach(t_s)
            self.daemon.robot.see(t_s, left, right_jpeg=right)
            self.frames += 1

    async def _feel(self, end_s: float) -> None:
        for t_s in self._every(SETTINGS.touch_s, end_s):
            await self._clock.reach(t_s)
            self.daemon.robot.feel(t_s, {"bump.left": 0.0, "bump.right": 0.0})

    async def _teach(self, play: Script) -> None:
        for t_s, signal in play.signals:
            await self._clock.reach(self._start_s + t_s)
            self.daemon.robot.signal(self._clock.now_s(), signal)


def spread_ms(times_s: Sequence[float]) -> str:
    """The median, p99 and the worst."""
    return "{:.1f} / {:.1f} / {:.1f}".format(*1000 * np.percentile(times_s or [np.nan], (50, 99, 100)))
