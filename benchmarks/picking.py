"""The headline score, for a brain and for the nearest-neighbour peer."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.command_line import ask
from benchmarks.courses import Classes, Course
from brain.senses.appearance import describe
from brain.senses.attention import Attention, working_picture
from brain.senses.mfcc import cepstral_frames, summarise
from brain.senses.settings import SightSettings
from brain.senses.utterances import find_utterances
from toddle.media.sound import read_sound
from toddle.scoring import Beliefs, best_concept, picking_score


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
def _word_summary(path: Path) -> NDArray[np.float32]:
    samples = read_sound(path) / np.float32(32768)
    start, end = max(find_utterances(samples), key=lambda span: span[1] - span[0], default=(0, len(samples)))
    return summarise(cepstral_frames(samples[start:end]))


@cache
def _picture_summary(path: Path) -> NDArray[np.float32]:
    picture = cv2.imread(str(path))
    return describe(picture, Attention(SightSettings()).subject(working_picture(picture)))


def peer_score(course: Course) -> float:
    """Find the nearest taught recording, then pick the picture nearest to the one shown with it.

    It gets the brain's own utterance detection, attention and features.
    """
    taught = np.array([_word_summary(word) for word, _ in course.showings])
    candidates = [np.array([_picture_summary(path) for path in paths]) for paths in course.pictures]
    wins = []
    for thing, takes in enumerate(course.words):
        for take in takes:
            shown = _picture_summary(course.showings[int((taught @ _word_summary(take)).argmax())][1])
            distances = [((each - shown) ** 2).sum(axis=1) for each in candidates]
            own = distances.pop(thing)[:, None]
            wins.append(np.prod([(own < rivals).mean(axis=1) for rivals in distances], axis=0).mean())
    return float(np.mean(wins))
