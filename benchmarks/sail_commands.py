"""Teaches and asks through the real command line."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from toddle.scenes import Scene


def examine(
    lessons: Sequence[Scene], questions: Sequence[Scene], seed: int, settings: Sequence[str] = ()
) -> list[str | None]:
    """The action that a newborn brain takes for each question. A question's answer is not written down."""
    with TemporaryDirectory(prefix="toddle-") as temporary:
        root = Path(temporary)
        for number, scene in enumerate(lessons):
            _write(root / "lessons" / str(number), scene, f"action = {json.dumps(scene.notes.action)}\n")
        asked = [_write(root / "asked" / str(number), scene, "") for number, scene in enumerate(questions)]
        changes = ["--senses=builtin", *(f"--set={setting}" for setting in settings)]
        _toddle("teach", root / "lessons", "--brain", root / "brain", "--seed", seed, *changes)
        lines = _toddle("ask", *asked, "--brain", root / "brain", "--json").splitlines()
        return [json.loads(line)["action"] for line in lines]


def _write(folder: Path, scene: Scene, notes: str) -> Path:
    folder.mkdir(parents=True)
    for number, path in enumerate(scene.files):
        (folder / f"{number}{path.suffix}").symlink_to(path.resolve())
    touches = "".join(f"{name} = {value}\n" for name, value in scene.notes.touch.items())
    (folder / "scene.toml").write_text(f"{notes}[touch]\n{touches}")
    return folder


def _toddle(*arguments: object) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "toddle", *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout
