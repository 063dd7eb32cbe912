"""Teaches a course through the command line, and reports the mean of many such runs."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.command_line import toddle
from benchmarks.courses import Course, write_lessons
from benchmarks.picking import brain_score, peer_score

Figures = dict[str, float]


def concepts_in(output: str) -> int:
    return int(re.findall(r"Concepts: ([\d,]*\d)", output)[-1].replace(",", ""))


def teach(showings: Sequence[Sequence[Path]], brain: Path, seed: int, senses: str = "builtin") -> int:
    """Returns how many concepts the brain then has."""
    with TemporaryDirectory() as lessons:
        write_lessons(showings, Path(lessons))
        return concepts_in(toddle("teach", lessons, "--brain", brain, "--seed", seed, "--senses", senses))


def score(course: Course, brain: Path, seed: int, senses: str = "builtin") -> float:
    teach(course.showings, brain, seed, senses)
    return brain_score(course, brain)


def beside_peer(course: Course, brain: Path, seed: int, senses: str = "builtin") -> Figures:
    concepts = teach(course.showings, brain, seed, senses)
    return {"picking": brain_score(course, brain), "peer": peer_score(course, brain), "concepts": concepts}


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
