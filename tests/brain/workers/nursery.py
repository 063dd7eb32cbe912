"""A real brain in one process, whose workers can be cut off and restarted, and a room to teach it in."""

import itertools
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import cache

import numpy as np

from brain.folder import BrainFolder
from brain.workers.registry import WORKER_NAMES, start_worker
from protocols.base import AUDIO_RATE_HZ
from protocols.care import Catalogue, Edit, Edited, Peek
from protocols.mind import Lesson
from protocols.robot import Audio, Frame, Status
from protocols.runner import Tick
from toddle.asking import ask
from toddle.inprocess import Runner
from toddle.room import teacher
from toddle.room.camera import Pose, photograph
from toddle.script import Showing, play

TAKES = len(teacher.TAUGHT_TAKES)


@cache
def _material():
    by_name = defaultdict(list)
    for name, each in teacher.lessons():
        by_name[name].append(each)
    return by_name


def word(name, take=0):
    return _material()[name][take % TAKES].sound


def picture(name, take=0):
    return _material()[name][take % TAKES].pictures[0]


def showing(name, take=0, *, called=None, **more):
    return Showing(pictures=(picture(name, take),), sound=word(called or name, take), **more)


def captured(*showings, boot=1):
    return list(play(showings, boot))


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def status(**switches):
    return Status(boot=1, t_s=0, **{"key": "", "muted": False, "armed": False, "speaking": False} | switches)


def blocks(sound, start_s=0.0, *, boot=1, **flags):
    """As a microphone sends it, a tenth of a second at a time."""
    size = AUDIO_RATE_HZ // 10
    return [
        Audio(boot=boot, t_s=start_s + at / AUDIO_RATE_HZ, pcm=sound[at : at + size].tobytes(), **flags)
        for at in range(0, len(sound), size)
    ]


def padded(sound, before_s=0.5, after_s=0.7):
    return np.pad(sound, (round(before_s * AUDIO_RATE_HZ), round(after_s * AUDIO_RATE_HZ)))


@cache
def _filmed(toy):
    pose = Pose(tilt_deg=0, turn_deg=10, size=0.65, centre=(0.5, 0.5) if toy else (5, 5))
    return photograph(toy or "apple", pose, np.random.default_rng(0))


class Room:
    """A camera and a microphone that run on without a break."""

    def __init__(self, brain):
        self._brain, self.now_s = brain, 0.0

    def spend(self, seconds, toy=None, say=None, **flags):
        """What the brain emits meanwhile. Anything said starts 0.4 s in."""
        sound = np.zeros(round(seconds * AUDIO_RATE_HZ), "<i2")
        if say is not None:
            sound[6400 : 6400 + len(say)] = say
        heard = blocks(sound, self.now_s, boot=7, **flags)
        seen = [Frame(boot=7, t_s=block.t_s, jpeg=_filmed(toy), key=block.key) for block in heard[::2]]
        self.now_s += seconds
        return self._brain.send(*sorted(seen + heard, key=lambda message: message.t_s))


class _Seat:
    def __init__(self, worker):
        self.worker, self.takes = worker, worker.takes
        self.misses = ()  # The kinds of message that are lost on their way here.

    def handle(self, message):
        return [] if isinstance(message, self.misses) else self.worker.handle(message)


class Brain:
    def __init__(self, folder, *, learning=True):
        self.folder, self._learning = folder, learning
        self.seats = {name: _Seat(start_worker(name, folder, learning=learning)) for name in WORKER_NAMES}
        self.runner = Runner(list(self.seats.values()))
        self._edit_ids, self._clock_s = itertools.count(1000), itertools.count(1000)

    @classmethod
    def at(cls, path, *overrides, seed=0, learning=True):
        return cls(BrainFolder.open_or_create(path, overrides=overrides, seed=seed), learning=learning)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for seat in self.seats.values():
            seat.worker.close()

    def restart(self, name):
        self.seats[name].worker.close()
        self.seats[name].worker = start_worker(name, self.folder, learning=self._learning)
        self.seats[name].misses = ()

    def send(self, *messages):
        return [reply for message in messages for reply in self.runner.send(message)]

    def wait(self, seconds=5):
        return self.send(*(Tick(now_s=next(self._clock_s)) for _ in range(seconds)))

    def show(self, *showings):
        return only(Lesson, self.runner.play(showings))

    def teach(self, names, takes=range(3)):
        """Returns each name's concept, as of its last lesson."""
        order = [(name, take) for take in takes for name in names]
        lessons = self.show(*(showing(name, take) for name, take in order))
        return {name: lesson.concept for (name, _), lesson in zip(order, lessons, strict=True)}

    def edit(self, change):
        (answer,) = only(Edited, self.send(Edit(id=next(self._edit_ids), change=change)))
        return answer

    def hears(self, name):
        return ask(self.runner, [Showing(sound=word(name))]).concept

    def sees(self, name):
        return ask(self.runner, [Showing(pictures=(picture(name),))]).concept

    @property
    def cards(self):
        (catalogue,) = only(Catalogue, self.send(Peek()))
        return {card.concept: card for card in catalogue.cards}

    def memories(self):
        """What the senses and the concepts have committed, but for how things come and go and the mail."""
        left_out = "moves", "bystanders", "taken", "unconfirmed", "unreported"
        query = f"SELECT kind, id, body FROM records WHERE kind NOT IN {left_out}"
        found = {}
        for name in ("hearing", "sight", "touch", "concepts"):
            with closing(sqlite3.connect(self.folder.path / f"{name}.sqlite")) as database:
                found |= {(name, kind, id_): body for kind, id_, body in database.execute(query)}
        return found
