"""The file that `--log` writes: a row of JSON for each lesson."""

import json
from pathlib import Path

import msgspec

from protocols.errors import ToddleError
from protocols.mind import Lesson


class LessonLog:
    """Adds to the end of the file. Each row is written at once, so a crash loses none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._append("")

    def write(self, lesson: Lesson, scene: str | None = None) -> None:
        row = {
            key: value
            for key, value in msgspec.structs.asdict(lesson).items()
            if not isinstance(value, bytes)
        }
        if scene is not None:
            row["scene"] = scene
        self._append(json.dumps(row) + "\n")

    def _append(self, text: str) -> None:
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise ToddleError(f"{self._path}: cannot write the log: {error.strerror}") from error
