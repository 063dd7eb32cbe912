"""What became of a sitting's lessons. It keeps counts alone, since each lesson holds a crop and a clip."""

from collections import defaultdict

import typer

from protocols.mind import Lesson
from toddle.commands.terminal import tell_list
from toddle.scenes import Scene


class Tally:
    def __init__(self) -> None:
        self._learned = self._missed = 0
        self._concepts: int | None = None
        self._remarks: dict[str, set[str]] = defaultdict(set)

    def add(self, lesson: Lesson, scene: Scene | None = None) -> None:
        self._learned += lesson.learned
        self._missed += not lesson.learned
        self._concepts = lesson.concepts
        if scene and not lesson.learned:
            self._remarks[f"Not learned, as {lesson.why}"].add(scene.name)
        elif scene and lesson.why and scene.notes.action is None:  # A command need not name a thing.
            self._remarks[f"Learned with no concept, as {lesson.why}"].add(scene.name)

    def report(self) -> None:
        for remark, names in self._remarks.items():
            tell_list(f"{remark}, in these scenes", sorted(names))
        typer.echo(f"Lessons: {self._learned:,} learned, {self._missed:,} not learned")
        if self._concepts is not None:
            typer.echo(f"Concepts: {self._concepts:,}")
