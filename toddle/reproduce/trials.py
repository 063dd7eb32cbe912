"""What the experiments on actions share: a newborn brain is taught some scenes, and asked others."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from brain.folder import BrainFolder
from protocols.errors import ToddleError
from toddle import asking, teaching
from toddle.inprocess import running
from toddle.lessons import Lessons
from toddle.media.kinds import kind_of
from toddle.scene_notes import SceneNotes
from toddle.scenes import Scene

Examiner = Callable[[Sequence[Scene], Sequence[Scene], int], list[str | None]]
"""Takes lessons, questions and a seed, and gives the action taken for each question."""


class Takes(NamedTuple):
    taught: list[Path]
    asked: list[Path]


def scene(*files: Path, action: str, touch: Mapping[str, float] | None = None) -> Scene:
    return Scene(files[0].name, files, SceneNotes(action=action, touch=dict(touch or {})))


def examine(lessons: Sequence[Scene], questions: Sequence[Scene], seed: int) -> list[str | None]:
    """What `toddle teach` and then `toddle ask` do, in this process."""
    with TemporaryDirectory(prefix="toddle-") as temporary:
        folder = BrainFolder.open_or_create(Path(temporary), seed=seed, senses="builtin")
        with Lessons(lessons) as material, running(folder, learning=True) as runner:
            for _ in teaching.teach(runner, material.interleaved(seed)):
                pass
        with Lessons(questions, "ask") as material, running(folder, learning=False) as runner:
            return [asking.ask(runner, material.of_scene(index)).action for index in range(len(questions))]


def are_right(questions: Sequence[Scene], answers: Sequence[str | None]) -> list[bool]:
    return [question.notes.action == answer for question, answer in zip(questions, answers, strict=True)]


def files_by_folder(data: Path, name: str, kind: str) -> dict[str, list[Path]]:
    """The files in each subfolder of `data/name`, or of `data` if it is that folder itself."""
    root = data / name if (data / name).is_dir() else data
    found: dict[str, list[Path]] = {}
    for path in sorted(root.glob("*/*")):
        if kind_of(path) == kind and not path.name.startswith("."):
            found.setdefault(path.parent.name, []).append(path)
    if not found:
        raise ToddleError(f"{data}: expected folders of {kind}s in {data / name}")
    return found


def by_speaker(data: Path, name: str) -> dict[str, dict[str, list[Path]]]:
    """Each speaker's recordings of each word, from files named WORD/SPEAKER_TAKE."""
    said: dict[str, dict[str, list[Path]]] = {}
    for word, paths in files_by_folder(data, name, "recording").items():
        for path in paths:
            said.setdefault(path.stem.split("_")[0], {}).setdefault(word, []).append(path)
    return dict(sorted(said.items()))


def some_words(data: Path, count: int, seed: int) -> list[Takes]:
    """Words of `data/digits` drawn at random, in one voice. Successive seeds take the speakers in turn."""
    speakers = list(by_speaker(data, "digits").values())
    words = [takes for takes in speakers[seed % len(speakers)].values() if len(takes) > 1]
    if len(words) < count:
        raise ToddleError(f"{data / 'digits'}: each speaker needs two or more takes of {count} words")
    chosen = [words[at] for at in np.random.default_rng(seed).permutation(len(words))[:count]]
    return [Takes(takes[::2], takes[1::2]) for takes in chosen]
