"""Runs the real `toddle` command."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

TODDLE = (sys.executable, "-m", "toddle")


def toddle(*arguments: object) -> str:
    done = subprocess.run([*TODDLE, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def ask(paths: Sequence[Path], brain: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in toddle("ask", *paths, "--brain", brain, "--json").splitlines()]
