"""How long Toddle takes to start.

Targets: `--help` within 0.2 s, a warm brain ready within 3 s, and the first run ever within 45 s.
A first run has no compiled kernels and no compiled Python. Only the system's file cache is warm.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command_line import TODDLE, toddle
from bus.address import ANY_FREE_PORT
from toddle.room import teacher

HELP_S, WARM_S, FIRST_S = 0.2, 3.0, 45.0


def _until(text: str, arguments: Sequence[object], environment: Mapping[str, str]) -> tuple[float, float]:
    """The time until the command prints the text, and its longest silence meanwhile."""
    times_s, lines = [time.monotonic()], []
    with subprocess.Popen(
        [*TODDLE, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    ) as process:
        for line in process.stdout:
            times_s.append(time.monotonic())
            lines.append(line)
            if text in line:
                process.terminate()
                process.stdout.read()
                return times_s[-1] - times_s[0], max(map(float.__sub__, times_s[1:], times_s))
    raise SystemExit("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=["brain", "run", "demo"])
    parser.add_argument("--warm-only", action="store_true", help="leave out the first runs, which are slow")
    options = parser.parse_args()
    help_s = statistics.median(_until("Usage", ["--help"], {})[0] for _ in range(9))
    print(f"toddle --help: {help_s:.3f} s")
    met = help_s < HELP_S
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        lessons = teacher.write_lessons(scratch / "lessons", rounds=3)
        toddle("teach", lessons, "--brain", scratch / "taught")
        picture = min(lessons.rglob("*.jpg"))
        (scratch / "robot.toml").write_text(f"[camera]\nkind = 'file'\npath = '{picture}'")
        commands = {
            "brain": ("Ready", ["brain", "--hub", ANY_FREE_PORT]),
            "run": (
                "Hold a thing up",
                ["run", scratch / "robot.toml", "--no-browser", "--hub", ANY_FREE_PORT],
            ),
            "demo": ("Lessons.", ["demo"]),
        }
        for name in options.commands:
            ready, arguments = commands[name]
            if not options.warm_only:
                cache = scratch / f"{name} cache"
                empty = {
                    "NUMBA_CACHE_DIR": str(cache / "kernels"),
                    "PYTHONPYCACHEPREFIX": str(cache / "python"),
                }
                first_s, silent_s = _until(ready, [*arguments, "--brain", scratch / name], empty)
                print(f"toddle {name}, first run: {first_s:.1f} s, silent for {silent_s:.1f} s at most")
                met &= first_s < FIRST_S
            warm_s = statistics.median(
                _until(ready, [*arguments, "--brain", scratch / "taught"], {})[0] for _ in range(3)
            )
            print(f"toddle {name}, warm: {warm_s:.2f} s", flush=True)
            met &= warm_s < WARM_S
    if not met:
        raise SystemExit("a target was missed")


if __name__ == "__main__":
    main()
