"""A small real brain, for tests of what is done to one."""

import sqlite3
from contextlib import closing

from brain.folder import BrainFolder
from protocols.mind import Lesson
from toddle.inprocess import running
from toddle.room import teacher


def teach(path, rounds=2, seed=0):
    """Returns the lessons."""
    with running(BrainFolder.open_or_create(path, senses="builtin"), learning=True) as runner:
        showings = (showing for _, showing in teacher.lessons(seed, rounds))
        return [message for message in runner.play(showings) if isinstance(message, Lesson)]


def records(path):
    """All that the brain's stores hold, read without Toddle."""
    found = {}
    for store in path.glob("*.sqlite"):
        with closing(sqlite3.connect(store)) as database:
            found |= {(store.stem, *key): body for *key, body in database.execute("SELECT * FROM records")}
    return found
