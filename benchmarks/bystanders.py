"""What does the teacher's face cost, however the lessons are filmed? See docs/benchmarks.md."""

import argparse
import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import film
from benchmarks.courses import OBJECTS, SPEAKERS, Course, digits, plan, toys
from benchmarks.trials import Figures, report
from toddle.asking import ask
from toddle.birth import open_or_create_brain
from toddle.inprocess import running
from toddle.media.sound import read_sound
from toddle.scoring import picking_score
from toddle.script import FRAME_RATE_HZ, Showing

_FRAMES, _FRAMES_BEFORE = 8, 5


@dataclass(frozen=True)
class Staging:
    face_px: int = 112
    toy_px: int = 160
    apart_px: int = 150
    """From the middle of the face to the middle of the toy."""
    either_side: bool = False
    toy_sways: bool = True
    brought_in: bool = False
    """Each film starts before the toy slides in."""
    cards: bool = False
    """Both are whole photographs on a grey wall: the face untinted, the toy with its blue backdrop."""
    cluttered: bool = False
    in_turn: bool = False
    """All of one thing's lessons come before the next thing's."""
    as_photographs: bool = False
    """As `teach` shows a silent video that lies beside a recording."""


STAGINGS = {
    "beside": Staging(),
    "silent_video": Staging(as_photographs=True),
    "large_face": Staging(face_px=170, toy_px=110, apart_px=155, either_side=True, toy_sways=False),
    "in_turn": Staging(in_turn=True, either_side=True),
    "brought_in": Staging(brought_in=True, toy_sways=False),
    "silent_brought_in": Staging(brought_in=True, as_photographs=True),
    "touching": Staging(apart_px=85),
    "cards": Staging(cards=True, toy_px=140, toy_sways=False),
    "clutter": Staging(cluttered=True),
    "clutter_still": Staging(cluttered=True, toy_sways=False),
    "clutter_brought_in": Staging(cluttered=True, brought_in=True),
}


class Footage(NamedTuple):
    lessons: list[Showing]
    films: list[list[Showing]]
    """Of each thing, to ask about."""


def footage(data: Path, course: Course, staging: Staging, seed: int, *, with_face: bool) -> Footage:
    rng = np.random.default_rng(seed)
    portraits = sorted(rng.choice(sorted(data.glob("faces/s*"))).iterdir())
    backdrop = np.full_like(film.plain_wall(), 190) if staging.cards else film.plain_wall()
    if staging.cluttered:
        backdrop = film.room(
            rng.choice(sorted(data.glob("grocery/*/*"))) if seed else data / "stereo/motorcycle_left.png"
        )
    face_of, toy_of = (film.card, film.card) if staging.cards else (film.face, film.toy)

    def placed(prop: film.Prop, x: float, y: float) -> tuple[film.Prop, int, int]:
        return prop, round(x - prop[1].shape[1] / 2), round(y - prop[1].shape[0] / 2)

    def filmed(toy: Path) -> tuple[bytes, ...]:
        side, phase, shots = rng.choice((-1, 1)) if staging.either_side else 1, rng.uniform(0, 7), []
        toy_x, toy_y = (
            film.WIDTH / 2 + side * staging.apart_px / 2 + rng.uniform(-6, 6),
            rng.uniform(110, 130),
        )
        for frame in range(-_FRAMES_BEFORE * staging.brought_in, _FRAMES):
            angle, sway = phase + 3 * frame / FRAME_RATE_HZ, 5 * staging.toy_sways
            x, y = (
                toy_x + sway * math.sin(2 * angle) + side * 70 * max(0, -frame),
                toy_y + sway * math.cos(angle),
            )
            face_x = film.WIDTH / 2 - side * staging.apart_px / 2 + 10 * math.sin(angle)
            face = placed(face_of(rng.choice(portraits), staging.face_px), face_x, 115 + 15 * math.cos(angle))
            props = [*[face] * with_face, placed(toy_of(toy, staging.toy_px), x, y)]
            shots.append(film.jpeg(film.shoot(backdrop, props, rng)))
        return tuple(shots)

    lessons = []
    for word, toy in sorted(course.showings) if staging.in_turn else course.showings:
        video, sound = filmed(toy), read_sound(word)
        if staging.as_photographs:
            lessons.append(Showing(pictures=video[::2], sound=sound))
        else:
            lessons += [Showing(video=video[:-_FRAMES], key="")] * staging.brought_in
            lessons.append(Showing(video=video[-_FRAMES:], sound=sound))
    return Footage(lessons, [[Showing(video=filmed(toy)) for toy in views] for views in course.pictures])


def score(course: Course, filmed: Footage, senses: str) -> Figures:
    """Picking among films like the lessons, and among the plain photographs that they were made from."""
    words = [[Showing(sound=read_sound(path)) for path in takes] for takes in course.words]
    photographs = [[Showing(pictures=(path.read_bytes(),)) for path in views] for views in course.pictures]
    with TemporaryDirectory() as scratch:
        folder = open_or_create_brain(Path(scratch), senses=senses)
        with running(folder, learning=True) as runner:
            list(runner.play(filmed.lessons))
        with running(folder, learning=False) as runner:
            heard, *seen = (
                {
                    str(thing): [answer.beliefs if answer.concept else {} for answer in answers]
                    for thing, answers in enumerate([ask(runner, [one]) for one in each] for each in asked)
                }
                for asked in (words, filmed.films, photographs)
            )
    return {
        name: picking_score(heard, each) or 0.0 for name, each in zip(("films", "photos"), seen, strict=True)
    }


def course_of(data: Path, part: str, seed: int) -> Course:
    pairs = list(product(SPEAKERS[part], OBJECTS[part]))
    speaker, object_ = pairs[seed % len(pairs)]
    course = plan(digits(data, [speaker]), toys(data, [object_]), seed, showings=5)
    return replace(course, pictures=[views[:4] for views in course.pictures])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stagings", nargs="*", default=list(STAGINGS), help=", ".join(STAGINGS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    parser.add_argument("--senses", default="pretrained")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    for name in options.stagings:
        runs: list[Figures] = [{} for _ in range(options.runs)]
        for seed, (company, with_face) in product(range(options.runs), (("alone", False), ("face", True))):
            course = course_of(options.data, options.part, seed)
            filmed = footage(options.data, course, STAGINGS[name], seed, with_face=with_face)
            runs[seed] |= {
                f"{key}, {company}": each for key, each in score(course, filmed, options.senses).items()
            }
        report(name, runs)


if __name__ == "__main__":
    main()
