from functools import cache
from pathlib import Path

import numpy as np
import pytest

from brain.folder import BrainFolder
from brain.workers.registry import start_worker
from protocols.robot import VOICE, Action, Cue, Status
from protocols.runner import SenseLost
from toddle import room
from toddle.inprocess import Runner
from toddle.media.sound import read_sound
from toddle.script import Showing, play

MOVES = ["forward", "backward", "left", "right"]


@cache
def _take(word, number):
    return read_sound(Path(room.__file__).parent / "voices" / f"{word}_{number % 15:02}.ogg")


class Robot:
    """A real brain in one process, and a teacher who speaks with the shipped synthetic voice."""

    def __init__(self, path, *settings, learning=True):
        folder = BrainFolder.open_or_create(path, overrides=settings, senses="builtin")
        names = ("hearing", "sight", "concepts", "associator")
        self.workers = [start_worker(name, folder, learning=learning) for name in names]
        self.associator = self.workers[-1]
        self.runner = Runner(self.workers)
        self.boot, self.t_s, self.takes = 1, 0.0, 0
        self.spoken, self.sent = [], []

    def close(self):
        while self.workers:
            self.workers.pop().close()

    def send(self, message):
        self.sent = self.runner.send(message)
        actions = [each for each in self.sent if isinstance(each, Action)]
        self.spoken += [each for each in actions if each.effector == VOICE]
        return [each for each in actions if each.effector != VOICE]

    def show(self, showing):
        actions = [] if showing.visible else self.send(SenseLost(sense="sight"))
        actions += [each for captured in play([showing], self.boot, self.t_s) for each in self.send(captured)]
        self.t_s += showing.duration_s
        return actions

    def sound(self, words):
        parts = []
        for word in words.split():
            self.takes += 1
            parts += [np.zeros(6400, np.int16), _take(word, self.takes)]
        return np.concatenate(parts[1:])

    def say(self, words, key="", **showing):
        return self.show(Showing(sound=self.sound(words), key=key, **showing))

    def wait(self, seconds, **showing):
        silence = np.zeros(round(16_000 * max(seconds - 0.8, 0.01)), np.int16)
        return self.show(Showing(sound=silence, **{"key": ""} | showing))

    def signal(self, signal):
        return self.send(Cue(boot=self.boot, t_s=self.t_s, signal=signal))

    def report(self, **switches):
        usual = {"key": "", "muted": False, "armed": True, "speaking": False, "actions": {"body": MOVES}}
        self.send(Status(boot=self.boot, t_s=self.t_s, **usual | switches))

    def teach(self, commands, times=3, **showing):
        for _ in range(times):
            for words, action in commands.items():
                self.say(words, "teach", action=action, **showing)
        self.wait(4)

    def obeys(self, words, **showing):
        """The names of what it does, under the ask key."""
        return [each.name for each in self.say(words, "ask", **showing) + self.wait(2)]


@pytest.fixture
def born(tmp_path):
    """Starts the brain in one folder, closing the one before."""
    robots = []

    def start(*settings, **options):
        if robots:
            robots[-1].close()
        robots.append(Robot(tmp_path / "brain", *settings, **options))
        return robots[-1]

    yield start
    for robot in robots:
        robot.close()


@pytest.fixture
def robot(born):
    return born()
