"""Show a thing and say its name: how well does the robot learn it? See docs/benchmarks.md."""

import argparse
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.command_line import TODDLE, toddle
from benchmarks.courses import OBJECTS, SPEAKERS, Course, digits, plan, toys, write_lessons
from benchmarks.picking import beliefs_about, brain_score, peer_score
from toddle.scoring import best_concept

Planner = Callable[..., Course]
Figures = dict[str, float]


def _concepts(output: str) -> int:
    return int(re.findall(r"Concepts: (\d+)", output)[-1])


def teach(
    showings: Sequence[Sequence[Path]], scratch: Path, seed: int, name: str = "brain"
) -> tuple[Path, int]:
    """The brain's folder, and how many concepts it has."""
    with TemporaryDirectory() as lessons:
        write_lessons(showings, Path(lessons))
        return scratch / name, _concepts(toddle("teach", lessons, "--brain", scratch / name, "--seed", seed))


def beside_peer(course: Course, scratch: Path, seed: int) -> Figures:
    brain, concepts = teach(course.showings, scratch, seed)
    return {"picking": brain_score(course, brain), "peer": peer_score(course), "concepts": concepts}


def plain(planner: Planner, scratch: Path, seed: int) -> Figures:
    """Target: 0.90, with 8 to 10 concepts, and the peer makes twice the errors."""
    return beside_peer(planner(showings=10), scratch, seed)


def misnamed(planner: Planner, scratch: Path, seed: int) -> Figures:
    """Target: 0.90."""
    return beside_peer(planner(showings=20, misnamed=0.2), scratch, seed)


def common_word(planner: Planner, scratch: Path, seed: int) -> Figures:
    """Target: a word said twice with every thing names none, and merges none."""
    course = planner(showings=10)
    takes = course.spare_words[0]
    shown = sorted(picture for _, picture in course.showings)[::5]
    course = replace(course, showings=[*course.showings, *zip(takes, shown, strict=False)])
    figures = beside_peer(course, scratch, seed)
    (answers,) = beliefs_about([takes[len(shown) :]], scratch / "brain")
    return figures | {"names a thing": float(np.mean([best_concept(each) is not None for each in answers]))}


def reset(planner: Planner, scratch: Path, seed: int) -> Figures:
    """Target: no better than chance, 0.125, with any one worker's HMM as it was at birth."""
    course = planner(showings=10)
    brain, _ = teach(course.showings, scratch, seed)
    figures = {}
    for worker in ("hearing", "sight", "concepts"):
        copy = shutil.copytree(brain, scratch / worker, ignore=shutil.ignore_patterns(f"{worker}.*"))
        figures[worker] = brain_score(course, copy)
    return figures


def sittings(planner: Planner, scratch: Path, seed: int) -> Figures:
    """Target: four things in one sitting and four in the next are known as well as eight in one."""
    course = planner(showings=10)
    first_things = {paths[0].parent for paths in course.pictures[:4]}
    for first in (True, False):
        part = [showing for showing in course.showings if (showing[1].parent in first_things) == first]
        brain, concepts = teach(part, scratch, seed)
    first_words = replace(course, words=[*course.words[:4], *([] for _ in course.words[4:])])
    return {
        "one sitting": brain_score(course, teach(course.showings, scratch, seed, "at once")[0]),
        "two": brain_score(course, brain),
        "first four words": brain_score(first_words, brain),
        "concepts": concepts,
    }


def streamed(planner: Planner, scratch: Path, seed: int) -> Figures:
    """Target: from `toddle onboard` to `toddle brain`, within 0.03 of `teach`."""
    course = planner(showings=10)
    lessons, brain = write_lessons(course.showings, scratch / "lessons"), scratch / "streamed"
    command = [*TODDLE, "brain", "--brain", str(brain), "--hub", "127.0.0.1:0", "--seed", str(seed)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as host:
        try:
            address = host.stdout.readline().split()[-1]
            output = toddle("onboard", "--lessons", lessons, "--hub", address, "--speed", 20, "--seed", seed)
        finally:
            host.send_signal(signal.SIGINT)
            host.communicate()
    return {
        "taught": brain_score(course, teach(course.showings, scratch, seed)[0]),
        "streamed": brain_score(course, brain),
        "concepts": _concepts(output),
    }


def report(name: str, runs: Sequence[Figures]) -> None:
    means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
    cells = [f"{key} {mean:.3f}" for key, mean in means.items() if key != "concepts"]
    if "peer" in means:
        cells.append(f"peer's errors / ours {(1 - means['peer']) / max(1e-9, 1 - means['picking']):.1f}")
    if "concepts" in means:
        counts, runs_with = np.unique([run["concepts"] for run in runs], return_counts=True)
        spread = ", ".join(f"{count} in {n}" for count, n in zip(counts, runs_with, strict=True))
        cells.append(f"concepts {means['concepts']:.1f} ({spread})")
    print(f"{name} ({len(runs)} runs): {'; '.join(cells)}", flush=True)


CASES = {case.__name__: case for case in (plain, misnamed, common_word, reset, sittings, streamed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    for name in options.cases:
        runs = []
        for speaker, object_, seed in product(
            SPEAKERS[options.part], OBJECTS[options.part], range(options.seeds)
        ):

            def planner(
                speaker: str = speaker, object_: int = object_, seed: int = seed, **how: float
            ) -> Course:
                words, pictures = digits(options.data, [speaker]), toys(options.data, [object_])
                return plan(words, pictures, 100 * seed + object_, **how)

            with TemporaryDirectory() as scratch:
                runs.append(CASES[name](planner, Path(scratch), seed))
        report(name, runs)


if __name__ == "__main__":
    main()
