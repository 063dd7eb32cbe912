"""Strangers, clutter and noise: how well does the robot learn in a real room? See docs/benchmarks.md."""

import argparse
import random
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.command_line import ask, toddle
from benchmarks.courses import OBJECTS, SPEAKERS, Classes, Course, classes, digits, plan, toys, write_lessons
from benchmarks.hardships import Hardships
from benchmarks.picking import beliefs_about, brain_score, labelled_word_accuracy
from benchmarks.trials import Figures, beside_peer, report, score, teach
from toddle.scoring import best_concept


@dataclass(frozen=True)
class Run:
    data: Path
    part: str
    senses: str
    speaker: str
    object_: int
    seed: int
    scratch: Path

    @property
    def brain(self) -> Path:
        return self.scratch / "brain"

    @property
    def hardships(self) -> Hardships:
        return Hardships(self.data, self.scratch, self.seed)

    def one_voice(self, showings: int, things: int = 8) -> Course:
        words, pictures = digits(self.data, [self.speaker]), toys(self.data, [self.object_])
        return plan(words, pictures, self.seed, showings=showings, things=things)

    def crowd(self) -> tuple[Classes, Classes]:
        """Commands by those who teach, and by strangers. Speakers whose id sorts before 6 were tuned on."""
        split = "3" if self.part == "tuning" else "6"
        last = "6" if self.part == "tuning" else "g"
        folder = self.data / "commands"
        return classes(folder, lambda path: path.name < split), classes(
            folder, lambda path: split <= path.name < last
        )

    def with_new_objects(self, teachers: Classes, strangers: Classes) -> Figures:
        others = [each for part in OBJECTS.values() for each in part if each != self.object_]
        course = plan(
            teachers,
            toys(self.data, others),
            self.seed,
            showings=30,
            asked_words=strangers,
            asked_pictures=toys(self.data, [self.object_]),
        )
        figures = beside_peer(course, self.brain, self.seed, self.senses)
        return figures | {"hmmlearn, words alone": labelled_word_accuracy(course)}

    def score(self, course: Course, name: str) -> float:
        return score(course, self.scratch / name, self.seed, self.senses)


def new_voice(run: Run) -> Figures:
    """Target: 0.94 with half the peer's errors and at most 12 concepts; 0.62 with builtin senses."""
    teachers = [each for part in SPEAKERS.values() for each in part if each != run.speaker]
    return run.with_new_objects(digits(run.data, teachers), digits(run.data, [run.speaker]))


def new_crowd(run: Run) -> Figures:
    """Target: 0.88 with at most 12 concepts."""
    return run.with_new_objects(*run.crowd())


def three_showings(run: Run) -> Figures:
    """Target: 0.97."""
    return beside_peer(run.one_voice(3), run.brain, run.seed, run.senses)


def one_showing(run: Run) -> Figures:
    """Target: 0.85."""
    return beside_peer(run.one_voice(1), run.brain, run.seed, run.senses)


def belongings(run: Run) -> Figures:
    """Target: 0.90 out of 10 things, from 3 photographs each."""
    things = classes(run.data / "belongings")[slice(15) if run.part == "tuning" else slice(15, None)]
    course = plan(digits(run.data, [run.speaker]), things, run.seed, showings=3, things=10)
    return beside_peer(course, run.brain, run.seed, run.senses)


def noise(run: Run) -> Figures:
    """Target: noise and echo cost at most 0.05."""
    course = run.one_voice(10)
    noisy = run.hardships.noisy(course)
    return {
        "clean": run.score(course, "clean"),
        "noisy": run.score(noisy, "noisy"),
        "taught clean, asked in noise": brain_score(noisy, run.scratch / "clean"),
    }


def face(run: Run) -> Figures:
    """Target: the teacher's face costs at most 0.05."""
    course, hardships = run.one_voice(5), run.hardships
    return {
        name: run.score(hardships.filmed(course, with_face=with_face), name)
        for name, with_face in (("toy alone", False), ("beside a face", True))
    }


def two_things(run: Run) -> Figures:
    return {"picking": run.score(run.hardships.two_in_view(run.one_voice(10)), "brain")}


def phrases(run: Run) -> Figures:
    """Target: 0.85 for the bare word."""
    course, hardships = run.one_voice(10), run.hardships
    return {
        "joined words": run.score(hardships.in_joined_phrases(course), "joined"),
        "sentences": run.score(hardships.in_sentences(course), "sentences"),
    }


def unknown(run: Run) -> Figures:
    """Target: 0.90 for each."""
    course = run.one_voice(10, things=6)
    teach(course.showings, run.brain, run.seed, run.senses)
    taught = {paths[0].parent for paths in course.pictures}
    other_toys = [paths[::3] for paths in toys(run.data, [run.object_]) if paths[0].parent not in taught]
    asked = {
        "taught words accepted": course.words,
        "taught things accepted": course.pictures,
        "other words unknown": [takes[::3] for takes in course.spare_words],
        "other things unknown": other_toys,
    }
    figures = {}
    for name, files in asked.items():
        known = np.mean(
            [best_concept(b) is not None for each in beliefs_about(files, run.brain) for b in each]
        )
        figures[name] = float(known if "accepted" in name else 1 - known)
    return figures


def commands(run: Run) -> Figures:
    """Target: 0.92 of strangers' commands obeyed."""
    rng, (teachers, strangers) = random.Random(run.seed), run.crowd()
    chosen = rng.sample(range(len(teachers)), 6)
    taught = [take for word in chosen for take in rng.sample(teachers[word], 20)]
    lessons = write_lessons([[take] for take in taught], run.scratch / "lessons")
    for scene, take in zip(sorted(lessons.iterdir()), taught, strict=True):
        (scene / "scene.toml").write_text(f'action = "{take.parent.name}"')
    toddle("teach", lessons, "--brain", run.brain, "--seed", run.seed, "--senses", run.senses)
    asked = [take for word in chosen for take in strangers[word]]
    answers = zip(ask(asked, run.brain), asked, strict=True)
    return {"obeyed": float(np.mean([answer["action"] == take.parent.name for answer, take in answers]))}


def forty(run: Run) -> Figures:
    """Target: of 40 things taught ten at a time, the first ten are known as well as the last."""
    rng, single, hardships = random.Random(run.seed), digits(run.data, [run.speaker]), run.hardships
    pairs = rng.sample(list(permutations(single, 2)), 40)
    words = [[hardships.joined(first[take], second[take]) for take in range(8)] for first, second in pairs]
    things = [
        *toys(run.data, [run.object_]),
        *classes(run.data / "grocery"),
        *classes(run.data / "belongings"),
    ]
    course = plan(words, things, run.seed, showings=3, things=40)
    for start in range(0, 40, 10):
        ten = {paths[0].parent for paths in course.pictures[start : start + 10]}
        concepts = teach(
            [each for each in course.showings if each[1].parent in ten], run.brain, run.seed, run.senses
        )
    figures = {
        name: brain_score(
            replace(course, words=[w if i in ten else [] for i, w in enumerate(course.words)]), run.brain
        )
        for name, ten in (("first ten", range(10)), ("last ten", range(30, 40)))
    }
    return figures | {"concepts": concepts}


_CASES = (new_voice, new_crowd, three_showings, one_showing, belongings, noise, face, two_things, phrases)
CASES = {case.__name__: case for case in (*_CASES, unknown, commands, forty)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    parser.add_argument("--senses", default="pretrained")
    parser.add_argument(
        "--runs", type=int, default=12, help="Each has its own seed; speakers and objects rotate."
    )
    options = parser.parse_args()
    pairs = list(product(OBJECTS[options.part], SPEAKERS[options.part]))
    for name in options.cases:
        runs = []
        for seed in range(options.runs):
            object_, speaker = pairs[seed % len(pairs)]
            with TemporaryDirectory() as scratch:
                run = Run(options.data, options.part, options.senses, speaker, object_, seed, Path(scratch))
                runs.append(CASES[name](run))
        report(name, runs)


if __name__ == "__main__":
    main()
