"""A small real brain, for tests of what is done to one."""

from brain.folder import BrainFolder
from protocols.mind import Lesson
from toddle.inprocess import running
from toddle.room import teacher


def teach(path, rounds=2, seed=0):
    """Returns the lessons."""
    with running(BrainFolder.open_or_create(path, senses="builtin"), learning=True) as runner:
        showings = (showing for _, showing in teacher.lessons(seed, rounds))
        return [message for message in runner.play(showings) if isinstance(message, Lesson)]
