"""Section 4.2: a robot learns a human's concepts by watching and listening."""

import numpy as np

from toddle.reproduce.experiment import Options, Report
from toddle.reproduce.teaching_robots import (
    METHODS,
    N_SAMPLES,
    PARTS,
    human,
    knowledge,
    naming_accuracy,
    plot,
    taught_by,
)

_PAPER = ["similar", "similar", "similar", "something other", "slightly different"] + [
    "slightly different"
] * 2


def run(options: Options) -> Report:
    seeds, truth = options.seeds(1), knowledge(human())
    minds, columns = {"Human": truth}, []
    for name, method in METHODS.items():
        figures = []
        for rng in map(np.random.default_rng, seeds):
            robot = taught_by(human(), method, rng)
            learned = minds[f"Robot, {name}"] = knowledge(robot)
            borrowed = np.abs(learned.sound_transitions - truth.concept_transitions).max()
            figures.append([*learned.gaps(truth), borrowed, naming_accuracy(robot, rng)])
        columns.append([f"{value:.2f}" for value in np.mean(figures, axis=0)])
    measures = [
        *PARTS,
        "Sound transitions, against the human's concept transitions",
        "Share of things named rightly",
    ]
    own_accuracy = naming_accuracy(human(), np.random.default_rng(options.seed))
    return Report(
        f"Section 4.2: the robot's largest difference from its human teacher, after {N_SAMPLES:,} samples",
        ["", "Paper", *METHODS],
        list(zip(measures, [*_PAPER, "closer", "learns the association"], *columns, strict=True)),
        [
            f"The human, who sometimes slips, names {own_accuracy:.2f} of things rightly.",
            "The human's concepts drive its voice, so the robot never hears the voice's own transitions.",
        ],
        plot(minds),
    )
