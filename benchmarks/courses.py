"""Lessons and exams made from the real data. Labels stay here: the brain gets numbered links to the files."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

Classes = list[list[Path]]
"""The files of each word, or of each thing."""

# Settings were chosen on the first of each pair, and never on the second.
SPEAKERS = {"tuning": ("george", "jackson"), "held-out": ("nicolas", "theo")}
OBJECTS = {"tuning": (1, 2, 3), "held-out": (4, 5, 6)}
ASKED_PER_CLASS = 5


def classes(folder: Path, keep: Callable[[Path], bool] = lambda _: True) -> Classes:
    return [
        [path for path in sorted(kind.iterdir()) if keep(path)]
        for kind in sorted(folder.iterdir())
        if kind.is_dir()
    ]


def digits(data: Path, speakers: Sequence[str]) -> Classes:
    return classes(data / "digits", lambda path: path.stem.split("_")[0] in speakers)


def toys(data: Path, objects: Sequence[int]) -> Classes:
    """Each kind's objects are counted from 1, in order of name."""
    chosen = []
    for views in classes(data / "toys"):
        names = sorted({path.stem.split("_")[0] for path in views})
        chosen.append([path for path in views if names.index(path.stem.split("_")[0]) + 1 in objects])
    return chosen


@dataclass(frozen=True)
class Course:
    showings: list[tuple[Path, Path]]
    """A recording and a picture, in the order taught."""
    words: Classes
    pictures: Classes
    """What is asked afterwards, by thing. None of it was taught."""
    spare_words: Classes
    """Every take of each word that names no thing."""


def plan(
    words: Classes,
    pictures: Classes,
    seed: int,
    *,
    showings: int,
    things: int = 8,
    misnamed: float = 0.0,
    asked_words: Classes | None = None,
    asked_pictures: Classes | None = None,
) -> Course:
    """Pair words with things at random. What is asked is set aside from the classes, unless it is given."""
    rng = random.Random(seed)
    word_order = rng.sample(range(len(words)), len(words))
    thing_order = rng.sample(range(len(pictures)), things)
    taught_words, test_words = _split(words, asked_words, word_order[:things], showings, rng)
    taught_pictures, test_pictures = _split(pictures, asked_pictures, thing_order, showings, rng)
    takes = [cycle(files) for files in taught_words]
    lessons = []
    for thing, views in enumerate(taught_pictures):
        for number, picture in zip(range(showings), cycle(views), strict=False):
            word = (thing + rng.randrange(1, things)) % things if number < misnamed * showings else thing
            lessons.append((next(takes[word]), picture))
    rng.shuffle(lessons)
    return Course(lessons, test_words, test_pictures, [words[i] for i in word_order[things:]])


def _split(
    files: Classes, asked: Classes | None, order: list[int], showings: int, rng: random.Random
) -> tuple[Classes, Classes]:
    taught, tested = [], []
    for index in order:
        shuffled = rng.sample(files[index], len(files[index]))
        if asked:
            taught.append(shuffled)
            tested.append(rng.sample(asked[index], min(2 * ASKED_PER_CLASS, len(asked[index]))))
        else:
            kept = min(ASKED_PER_CLASS, max(1, len(shuffled) - showings))
            taught.append(shuffled[kept:])
            tested.append(shuffled[:kept])
    return taught, tested


def write_lessons(showings: Sequence[Sequence[Path]], folder: Path) -> Path:
    """Every showing is its own scene."""
    for number, files in enumerate(showings):
        scene = folder / f"{number:05}"
        scene.mkdir(parents=True)
        for index, path in enumerate(files):
            (scene / f"{index}{path.suffix}").symlink_to(path.resolve())
    return folder
