"""Show a thing and say its name: how well does the robot learn it? See docs/benchmarks.md."""

import argparse
import shutil
import signal
import subprocess
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.command_line import TODDLE, toddle
from benchmarks.courses import OBJECTS, SPEAKERS, Course, digits, plan, toys, write_lessons
from benchmarks.picking import beliefs_about, brain_score
from benchmarks.trials import Figures, beside_peer, concepts_in, report, score, teach
from toddle.scoring import best_concept

Planner = Callable[..., Course]


def plain(planner: Planner, scratch: Path, seed: int, senses: str) -> Figures:
    """Target: 0.90, with 8 to 10 concepts, and the peer makes twice the errors."""
    return beside_peer(planner(showings=10), scratch / "brain", seed, senses)


def misnamed(planner: Planner, scratch: Path, seed: int, senses: str) -> Figures:
    """Target: 0.90."""
    return beside_peer(planner(showings=20, misnamed=0.2), scratch / "brain", seed, senses)


def common_word(planner: Planner, scratch: Path, seed: int, senses: str) -> Figures:
    """Target: a word said twice with every thing names none, and merges none."""
    course = planner(showings=10)
    takes = course.spare_words[0]
    shown = sorted(picture for _, picture in course.showings)[::5]
    course = replace(course, showings=[*course.showings, *zip(takes, shown, strict=False)])
    figures = beside_peer(course, scratch / "brain", seed, senses)
    (answers,) = beliefs_about([takes[len(shown) :]], scratch / "brain")
    return figures | {"names a thing": float(np.mean([best_concept(each) is not None for each in answers]))}


def reset(planner: Planner, scratch: Path, seed: int, senses: str) -> Figures:
    """Target: no better than chance, 0.125, with any one worker's HMM as it was at birth."""
    course = planner(showings=10)
    teach(course.showings, brain := scratch / "brain", seed, senses)
    figures = {}
    for worker in ("hearing", "sight", "concepts"):
        copy = shutil.copytree(brain, scratch / worker, ignore=shutil.ignore_patterns(f"{worker}.*"))
        figures[f"{worker} reset"] = brain_score(course, copy)
    return figures


def sittings(planner: Planner, scratch: Path, seed: int, senses: str) -> Figures:
    """Target: four things in one sitting and four in the next are known as well as eight in one."""
    course = planner(showings=10)
    first_things = {paths[0].parent for paths in course.pictures[:4]}
    for first in (True, False):
        part = [showing for showing in course.showings if (showing[1].parent in first_things) == first]
        concepts = teach(part, brain := scratch / "brain", seed, senses)
    first_words = replace(course, words=[*course.words[:4], *([] for _ in course.words[4:])])
    return {
        "one sitting": score(course, scratch / "at once", seed, senses),
        "two": brain_score(course, brain),
        "first four words": brain_score(first_words, brain),
        "concepts": concepts,
    }


def streamed(planner: Planner, scratch: Path, seed: int, senses: str) -> Figures:
    """Target: from `toddle onboard` to `toddle brain`, within 0.03 of `teach`."""
    course = planner(showings=10)
    lessons, brain = write_lessons(course.showings, scratch / "lessons"), scratch / "streamed"
    command = [
        *TODDLE,
        "brain",
        "--brain",
        str(brain),
        "--hub",
        "127.0.0.1:0",
        f"--seed={seed}",
        f"--senses={senses}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as host:
        try:
            address = host.stdout.readline().split()[-1]
            output = toddle("onboard", "--lessons", lessons, "--hub", address, "--speed", 20, "--seed", seed)
        finally:
            host.send_signal(signal.SIGINT)
            host.communicate()
    return {
        "taught": score(course, scratch / "taught", seed, senses),
        "streamed": brain_score(course, brain),
        "concepts": concepts_in(output),
    }


CASES = {case.__name__: case for case in (plain, misnamed, common_word, reset, sittings, streamed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    parser.add_argument("--senses", default="pretrained")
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
                runs.append(CASES[name](planner, Path(scratch), seed, options.senses))
        report(name, runs)


if __name__ == "__main__":
    main()
