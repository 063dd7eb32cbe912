"""How often does a word that was never taught move the robot? Through `toddle teach` and `toddle ask`."""

import argparse
import random
from pathlib import Path

import numpy as np

from benchmarks.courses import SPEAKERS, Classes, digits
from benchmarks.sail_commands import examine
from benchmarks.strangers import Run
from toddle.reproduce.trials import scene

_ASKED = 10  # takes of each word


def _trial(teachers: Classes, askers: Classes, commands: int, takes: int, run: Run) -> tuple[float, float]:
    """The shares of taught commands that are obeyed, and of the other words that draw any action."""
    rng = random.Random(run.seed)
    chosen = rng.sample(range(len(teachers)), commands)
    taught = {take: str(word) for word in chosen for take in rng.sample(teachers[word], takes)}
    asked = [
        (take, str(word) if word in chosen else None)
        for word, each in enumerate(askers)
        for take in rng.sample([take for take in each if take not in taught], _ASKED)
    ]
    lessons = [scene(take, action=action) for take, action in taught.items()]
    answers = examine(lessons, [scene(take, action="") for take, _ in asked], run.seed, senses=run.senses)
    pairs = list(zip(answers, (action for _, action in asked), strict=True))
    return (
        float(np.mean([answer == action for answer, action in pairs if action])),
        float(np.mean([answer is not None for answer, action in pairs if not action])),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    parser.add_argument("--senses", nargs="+", default=["builtin", "pretrained"])
    parser.add_argument("--runs", type=int, default=4)
    options = parser.parse_args()
    voices = [digits(options.data, [speaker]) for speaker in SPEAKERS[options.part]]
    cases = {
        "one voice, 4 commands, 5 takes": lambda run: (voices[run.seed % 2], voices[run.seed % 2], 4, 5),
        "the same, asked by a stranger": lambda run: (voices[run.seed % 2], voices[1 - run.seed % 2], 4, 5),
        "a crowd, 6 commands, 20 takes": lambda run: (*run.crowd(), 6, 20),
    }
    for senses in options.senses:
        runs = [Run(options.data, options.part, senses, "", 0, seed, Path()) for seed in range(options.runs)]
        for name, case in cases.items():
            obeyed, strayed = np.mean([_trial(*case(run), run) for run in runs], axis=0)
            print(
                f"{senses}, {name}: obeys {obeyed:.1%} of commands, and {strayed:.1%} of untaught words",
                flush=True,
            )


if __name__ == "__main__":
    main()
