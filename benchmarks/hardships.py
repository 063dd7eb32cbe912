"""Makes a course harder, as a real room would."""

import random
import subprocess
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import fftconvolve

from benchmarks import film
from benchmarks.courses import Classes, Course
from benchmarks.picking import utterance
from protocols.base import AUDIO_RATE_HZ
from toddle.media.sound import read_sound

NOUNS = ("apple", "car", "cow", "cup", "dog", "horse", "pear", "tomato")
SENTENCES = (
    *(
        "this is the {}",
        "look at the {}",
        "here is a {} for you",
        "can you see the {}",
        "the {} is over here",
    ),
    *("what a nice {}", "I have a {} in my hand", "that's a {}"),
)


def room_response(path: Path) -> NDArray[np.float32]:
    with warnings.catch_warnings(action="ignore"):  # The files carry an editor's notes.
        rate_hz, response = wavfile.read(path)
    return soxr.resample(response.astype(np.float32), rate_hz, AUDIO_RATE_HZ)


class Hardships:
    def __init__(self, data: Path, scratch: Path, seed: int) -> None:
        self._data, self._scratch = data, scratch
        self._random, self._rng = random.Random(seed), np.random.default_rng(seed)
        self._numbers = count()

    def _path(self, suffix: str) -> Path:
        return self._scratch / f"made-{next(self._numbers)}{suffix}"

    def _recording(self, samples: NDArray[np.floating]) -> Path:
        wavfile.write(
            path := self._path(".wav"), AUDIO_RATE_HZ, (samples / np.abs(samples).max()).astype(np.float32)
        )
        return path

    def joined(self, *words: Path) -> Path:
        """One after another with no pause, equally loud."""
        parts = [utterance(word) for word in words]
        return self._recording(np.concatenate([part / np.abs(part).max() for part in parts]))

    def noisy(self, course: Course) -> Course:
        """Every recording is heard from somewhere in the office, 10 dB above a household machine."""
        machines = [read_sound(path) for path in sorted(self._data.glob("noise/*.wav"))]
        directions = sorted(self._data.glob("binaural/room_a/*.wav"))

        def heard(path: Path) -> Path:
            word = read_sound(path).astype(np.float32)
            voice = fftconvolve(word, room_response(self._random.choice(directions))[:, 0])
            power = np.sum(voice**2) / len(word)
            voice = np.pad(voice, AUDIO_RATE_HZ // 2)
            machine = self._random.choice(machines)
            noise = machine[self._random.randrange(len(machine) - len(voice)) :][: len(voice)].astype(
                np.float32
            )
            return self._recording(voice + noise * np.sqrt(power / np.mean(noise**2) / 10))

        showings = [(heard(word), picture) for word, picture in course.showings]
        return replace(course, showings=showings, words=_each(course.words, heard))

    def filmed(self, course: Course, *, with_face: bool) -> Course:
        """Every picture becomes two seconds of video, in which a face may move beside the toy."""
        portraits = sorted(self._random.choice(sorted(self._data.glob("faces/s*"))).iterdir())

        def video(path: Path) -> Path:
            frames, (left, top) = [], self._rng.integers((5, 30), (20, 90))
            for _ in range(10):
                left, top = np.clip(self._rng.integers(-6, 7, 2) + np.array([left, top]), 2, (35, 120))
                props = [(film.face(self._random.choice(portraits)), left, top)] * with_face
                props.append((film.toy(path), *self._rng.integers((142, 32), (148, 38))))
                frames.append(film.shoot(film.plain_wall(), props, self._rng))
            return film.write_video(self._path(".avi"), frames)

        showings = [(word, video(picture)) for word, picture in course.showings]
        return replace(course, showings=showings, pictures=_each(course.pictures, video))

    def two_in_view(self, course: Course) -> Course:
        """Every taught picture has another of the things beside it, as large, on either side."""

        def photograph(*toys: Path) -> Path:
            lefts = self._random.sample((5, 165), len(toys))
            props = [(film.toy(toy, 150), left, 45) for toy, left in zip(toys, lefts, strict=True)]
            cv2.imwrite(str(path := self._path(".jpg")), film.shoot(film.plain_wall(), props, self._rng))
            return path

        showings = []
        for word, picture in course.showings:
            others = [other for _, other in course.showings if other.parent != picture.parent]
            showings.append((word, photograph(picture, self._random.choice(others))))
        return replace(course, showings=showings, pictures=_each(course.pictures, photograph))

    def in_joined_phrases(self, course: Course) -> Course:
        """Every taught word lies among two or three others: the speaker's spare digits, and commands."""
        spare = [take for takes in course.spare_words for take in takes]
        commands = sorted(self._data.glob("commands/*/*.wav"))
        showings = []
        for word, picture in course.showings:
            phrase = [
                self._random.choice(self._random.choice((spare, commands)))
                for _ in range(self._random.randint(2, 3))
            ]
            phrase.insert(self._random.randint(0, len(phrase)), word)
            showings.append((self.joined(*phrase), picture))
        return replace(course, showings=showings)

    def in_sentences(self, course: Course) -> Course:
        """eSpeak NG teaches only in sentences, at varying pace and pitch, and asks the bare word."""

        def spoken(text: str) -> Path:
            pace, pitch = self._random.randint(135, 180), self._random.randint(35, 65)
            subprocess.run(
                ["espeak-ng", f"-s{pace}", f"-p{pitch}", "-w", path := self._path(".wav"), text], check=True
            )
            return path

        noun_of = {paths[0].parent: noun for paths, noun in zip(course.pictures, NOUNS, strict=True)}
        showings = [
            (spoken(self._random.choice(SENTENCES).format(noun_of[picture.parent])), picture)
            for _, picture in course.showings
        ]
        return replace(course, showings=showings, words=[[spoken(noun) for _ in range(5)] for noun in NOUNS])


def _each(files: Classes, change: Callable[[Path], Path]) -> Classes:
    return [[change(path) for path in paths] for paths in files]
