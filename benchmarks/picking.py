"""The headline score, for a brain and for the nearest-neighbour peer."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.command_line import ask
from benchmarks.courses import Classes, Course
from brain.folder import BrainFolder
from brain.senses.attention import Attention, working_picture
from brain.senses.ears import ear_of
from brain.senses.eyes import eye_of
from brain.senses.mfcc import cepstral_frames
from brain.senses.utterances import find_utterances
from toddle.media.sound import read_sound
from toddle.scoring import Beliefs, best_concept, picking_score

_STATES = 6


def beliefs_about(files: Classes, brain: Path) -> list[list[Beliefs]]:
    answers = iter(ask([path for paths in files for path in paths], brain))
    return [[{int(id_): p for id_, p in next(answers)["beliefs"].items()} for _ in paths] for paths in files]


def brain_score(course: Course, brain: Path) -> float:
    """Stricter than `toddle exam`: a picture that is unknown cannot be picked either."""
    answers = beliefs_about([*course.words, *course.pictures], brain)
    things = len(course.words)
    pictures = [[{} if best_concept(b) is None else b for b in each] for each in answers[things:]]
    words, seen = (
        {str(thing): each for thing, each in enumerate(part)} for part in (answers[:things], pictures)
    )
    return picking_score(words, seen) or 0.0


@cache
def utterance(path: Path) -> NDArray[np.float32]:
    """The longest in a file, or else all of the file."""
    samples = read_sound(path) / np.float32(32768)
    start, end = max(find_utterances(samples), key=lambda span: span[1] - span[0], default=(0, len(samples)))
    return samples[start:end]


_SUMMARIES: dict[tuple[str, Path], NDArray[np.float32]] = {}


def peer_score(course: Course, brain: Path) -> float:
    """Find the nearest taught recording, then pick the picture nearest to the one shown with it.

    It gets the brain's own utterance detection, attention and features, centred and scaled to unit length.
    """
    folder = BrainFolder.open(brain)
    ear, eye, attention = ear_of(folder), eye_of(folder), Attention(folder.settings.sight)

    def summary(path: Path) -> NDArray[np.float32]:
        if (key := (folder.senses.kind, path)) not in _SUMMARIES:
            if path.suffix == ".wav":
                _SUMMARIES[key] = ear.summarise(ear.frames(utterance(path)))
            else:
                picture = cv2.imread(str(path))
                _SUMMARIES[key] = eye(
                    *attention.closer_look(picture, attention.subject(working_picture(picture))[0])
                )
        return _SUMMARIES[key]

    def units(taught: Sequence[Path], asked: Classes) -> list[NDArray[np.float32]]:
        groups = [np.array([summary(path) for path in paths]) for paths in (taught, *asked)]
        groups = [group - groups[0].mean(axis=0) for group in groups]
        return [group / np.linalg.norm(group, axis=1, keepdims=True) for group in groups]

    recordings, pictures = zip(*course.showings, strict=True)
    (heard, *words), (shown, *candidates) = units(recordings, course.words), units(pictures, course.pictures)
    wins = []
    for thing, takes in enumerate(words):
        for nearest in (takes @ heard.T).argmax(axis=1):
            cosines = [each @ shown[nearest] for each in candidates]
            own = cosines.pop(thing)[:, None]
            wins.append(np.prod([(own > rivals).mean(axis=1) for rivals in cosines], axis=0).mean())
    return float(np.mean(wins))


def labelled_word_accuracy(course: Course) -> float:
    """hmmlearn's left-to-right word models on cepstra, given the labels. It only has to name the word."""
    from hmmlearn.hmm import GaussianHMM

    models = []
    for takes in course.words:
        examples = [
            cepstral_frames(utterance(word)) for word, _ in course.showings if word.parent == takes[0].parent
        ]
        steps = [
            np.concatenate(parts)
            for parts in zip(*(np.array_split(x, _STATES) for x in examples), strict=True)
        ]
        model = GaussianHMM(_STATES, "diag", n_iter=10, init_params="c", covars_prior=20, covars_weight=5)
        model.startprob_, model.means_ = np.eye(_STATES)[0], np.array([step.mean(axis=0) for step in steps])
        moves = 4 * np.eye(_STATES) + np.eye(_STATES, k=1)
        model.transmat_ = moves / moves.sum(axis=1, keepdims=True)
        models.append(model.fit(np.concatenate(examples), [len(example) for example in examples]))
    right = [
        np.argmax([model.score(cepstral_frames(utterance(take))) for model in models]) == word
        for word, takes in enumerate(course.words)
        for take in takes
    ]
    return float(np.mean(right))
