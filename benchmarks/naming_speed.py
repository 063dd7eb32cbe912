"""How fast are `teach`, `ask` and `demo`, from process start on one core? See docs/benchmarks.md."""

import argparse
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command_line import toddle
from benchmarks.courses import digits, plan, toys, write_lessons


def timed(*arguments: object) -> tuple[float, str]:
    started_s = time.perf_counter()
    output = toddle(*arguments)
    return time.perf_counter() - started_s, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    toddle("demo")  # Compiles the kernels.
    print(f"demo, on every core: {timed('demo')[0]:.1f} s (target 60)")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for senses in ("builtin", "pretrained"):
        for showings in (10, 100):
            course = plan(digits(data, ["theo"]), toys(data, [4]), 0, showings=showings)
            with TemporaryDirectory() as scratch:
                lessons, brain = (
                    write_lessons(course.showings, Path(scratch, "lessons")),
                    Path(scratch, "brain"),
                )
                teach_s, output = timed("teach", lessons, "--brain", brain, "--senses", senses)
                played_s = float(re.findall(r"Speed: ([\d,.]+) s", output)[0].replace(",", ""))
                word_s, picture_s = (
                    min(timed("ask", path, "--brain", brain)[0] for path in paths[0][:3])
                    for paths in (course.words, course.pictures)
                )
            print(
                f"{senses}, {len(course.showings)} lessons: teach {teach_s:.1f} s, "
                f"{played_s / teach_s:.0f}x real time (target 20); "
                f"ask {word_s:.1f} s for a word and {picture_s:.1f} s for a picture (target 2)"
            )


if __name__ == "__main__":
    main()
