"""Section 6 of the SAIL paper: one question about a face gets a name, and another a group."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from protocols.errors import ToddleError
from toddle.reproduce import trials
from toddle.reproduce.experiment import Options, Report, new_figure

QUESTIONS = ("Name", "Group")


def interview(data: Path | None, seed: int, examine: trials.Examiner = trials.examine) -> NDArray[np.float64]:
    """One birth: the share of right answers, by person and question.

    Half of each person's photos teach and the rest ask; with seed 0, the first half teaches. Two words of one
    speaker stand for the questions, and no take is used for both teaching and asking. The groups are drawn
    at random, so a face's look says nothing of its group.
    """
    if data is None or not (data / "faces").is_dir() or not (data / "digits").is_dir():
        raise ToddleError("receptionist needs --data, with faces/PERSON/ and digits/WORD/SPEAKER_TAKE.wav")
    random = np.random.default_rng(seed)
    people, takes = trials.files_by_folder(data, "faces", "picture"), trials.some_words(data, 2, seed)
    if min(map(len, people.values())) < 2:
        raise ToddleError(f"{data / 'faces'}: each person needs two or more photos")
    lessons, questions, places = [], [], []
    for place, ((person, photos), rank) in enumerate(
        zip(people.items(), random.permutation(len(people)), strict=True)
    ):
        order = random.permutation(len(photos)) if seed else range(len(photos))
        for question, answer in enumerate((person, f"group {rank % 2 + 1}")):
            for count, photo in enumerate(order):
                taught = count < len(photos) // 2
                said = takes[question].taught if taught else takes[question].asked
                scene = trials.scene(photos[photo], said[random.integers(len(said))], action=answer)
                if taught:
                    lessons.append(scene)
                else:
                    questions.append(scene)
                    places.append((place, question))
    right, asked = np.zeros((2, len(people), len(QUESTIONS)))
    for at, is_right in zip(
        places, trials.are_right(questions, examine(lessons, questions, seed)), strict=True
    ):
        right[at] += is_right
        asked[at] += 1
    return np.asarray(right / asked)


def run(options: Options) -> Report:
    shares = np.array([interview(options.data, seed) for seed in options.seeds(4)])
    births, people, _ = shares.shape
    by_birth = shares.mean(axis=1).T
    rows = [
        [question, f"{each.mean():.1%}", f"{each.min():.1%}", f"{chance:.0%}"]
        for question, each, chance in zip(QUESTIONS, by_birth, (1 / people, 0.5), strict=True)
    ]
    figure = new_figure(9, 4)
    axes = figure.subplots()
    for question, each, width in zip(QUESTIONS, shares.mean(axis=0).T, (-0.4, 0.4), strict=True):
        axes.bar(np.arange(1, people + 1), 100 * each, width, align="edge", label=question)
    axes.set(xlabel="person", ylabel="right answers (%)", xticks=range(1, people + 1))
    axes.legend(loc="lower right")
    return Report(
        f"Robot receptionist: {people} people, on untaught photos and takes, over {births} births",
        ["Question", "Right", "Worst birth", "Chance"],
        rows,
        ["The paper describes this robot, and gives no figures for it."],
        figure,
    )
