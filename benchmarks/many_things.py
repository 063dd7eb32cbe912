"""Up to 500 things to teach, and big files, made from real recordings and photographs.

A name is three syllables, each a spoken digit played as it is, backwards or at a higher pitch. Two names have
at most one in the same place. A thing is a toy whose upper and lower halves are dyed.
"""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
import soxr
from numpy.typing import NDArray
from PIL import Image
from pillow_heif import register_heif_opener
from scipy.io import wavfile
from scipy.ndimage import maximum_filter1d

from benchmarks import film
from benchmarks.courses import digits, toys
from protocols.base import AUDIO_RATE_HZ
from toddle.media.sound import read_sound

MOST_THINGS = 500
PHOTO_FORMATS = ("jpg", "heic", "png")

_DYES_RGB = (
    *((255, 0, 0), (255, 130, 0), (255, 255, 0), (0, 255, 0), (0, 110, 50), (0, 255, 200)),
    *((255, 0, 200), (255, 170, 170), (130, 60, 20), (255, 255, 255), (30, 30, 30), (170, 220, 110)),
)
_TWELVE_MEGAPIXELS = (4032, 3024)
_SYLLABLES = 30


@cache
def _syllable(take: Path, manner: int) -> NDArray[np.int16]:
    sound = read_sound(take)
    sound = sound[maximum_filter1d(sound, 400) > 0.08 * sound.max()]  # A pause would cut the name in two.
    return (sound, sound[::-1], soxr.resample(sound, 7, 5))[manner]


class Things:
    """The same data gives the same things, so that the first five of 500 are the five of five."""

    def __init__(self, data: Path, seed: int) -> None:
        self._takes = digits(data, ["theo"])
        names = [(a, b, (a + b) % _SYLLABLES) for a, b in product(range(_SYLLABLES), repeat=2)]
        looks = list(product(toys(data, [4]), combinations(_DYES_RGB, 2)))
        fixed = random.Random(0)
        self._names, self._looks = fixed.sample(names, MOST_THINGS), fixed.sample(looks, MOST_THINGS)
        self._random, self._rng = random.Random(seed), np.random.default_rng(seed)

    def say(self, thing: int) -> NDArray[np.int16]:
        parts = [_syllable(self._random.choice(self._takes[k % 10]), k // 10) for k in self._names[thing]]
        return np.concatenate(parts)

    def show(self, thing: int) -> film.Picture:
        views, dyes = self._looks[thing]
        picture, cover = film.toy(self._random.choice(views))
        shade = 0.6 + 0.4 * picture.max(axis=2, keepdims=True) / 255
        dye = np.repeat(np.array(dyes)[:, ::-1], len(picture) // 2, axis=0)[:, None]
        return film.shoot(film.plain_wall(), [(((shade * dye).astype(np.uint8), cover), 75, 35)], self._rng)

    def write_lessons(self, folder: Path, things: Sequence[int], each: int) -> Path:
        for thing in things:
            (scene := folder / f"{thing:03}").mkdir(parents=True)
            for number in range(each):
                wavfile.write(scene / f"{number}.wav", AUDIO_RATE_HZ, self.say(thing))
                (scene / f"{number}.jpg").write_bytes(film.jpeg(self.show(thing)))
        return folder

    def write_photos(self, folder: Path) -> None:
        """The first thing as a thumbnail, and at 12 megapixels with a sensor's grain."""
        register_heif_opener()
        small = cv2.cvtColor(self.show(0), cv2.COLOR_BGR2RGB)
        Image.fromarray(small).resize((128, 96)).save(folder / "thumbnail.jpg")
        large = cv2.resize(small, _TWELVE_MEGAPIXELS, interpolation=cv2.INTER_CUBIC)
        photo = Image.fromarray(cv2.add(large, self._rng.integers(0, 12, large.shape, np.uint8)))
        quick = {"heic": {"quality": 70, "enc_params": {"preset": "ultrafast"}}, "png": {"compress_level": 1}}
        for suffix in PHOTO_FORMATS:
            photo.save(folder / f"photo.{suffix}", **quick.get(suffix, {"quality": 92}))

    def write_recording(self, path: Path, minutes: float) -> None:
        """The first thing's name every five seconds, in stereo at 48 kHz."""

        def spells() -> Iterator[NDArray[np.int16]]:
            for _ in range(max(1, round(12 * minutes))):
                word = self.say(0)
                yield np.pad(word, (AUDIO_RATE_HZ, 4 * AUDIO_RATE_HZ - len(word)))

        sound = np.concatenate(list(spells())).repeat(3)
        wavfile.write(path, 3 * AUDIO_RATE_HZ, np.column_stack([sound, sound]))
