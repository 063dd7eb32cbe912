"""Teaches and asks through the real command line."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command_line import ask, toddle
from toddle.scenes import Scene


def examine(
    lessons: Sequence[Scene],
    questions: Sequence[Scene],
    seed: int,
    settings: Sequence[str] = (),
    senses: str = "builtin",
) -> list[str | None]:
    """The action that a newborn brain takes for each question. A question's answer is not written down."""
    with TemporaryDirectory(prefix="toddle-") as temporary:
        root = Path(temporary)
        for number, scene in enumerate(lessons):
            _write(root / "lessons" / str(number), scene, f"action = {json.dumps(scene.notes.action)}\n")
        asked = [_write(root / "asked" / str(number), scene, "") for number, scene in enumerate(questions)]
        changes = [f"--senses={senses}", *(f"--set={setting}" for setting in settings)]
        toddle("teach", root / "lessons", "--brain", root / "brain", "--seed", seed, *changes)
        return [answer["action"] for answer in ask(asked, root / "brain")]


def _write(folder: Path, scene: Scene, notes: str) -> Path:
    folder.mkdir(parents=True)
    for number, path in enumerate(scene.files):
        (folder / f"{number}{path.suffix}").symlink_to(path.resolve())
    touches = "".join(f"{name} = {value}\n" for name, value in scene.notes.touch.items())
    (folder / "scene.toml").write_text(f"{notes}[touch]\n{touches}")
    return folder
