"""On flickering video, do learned transitions make fewer errors than uniform ones? See docs/benchmarks.md."""

import argparse
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import film
from benchmarks.command_line import toddle
from benchmarks.courses import OBJECTS, SPEAKERS, digits, toys
from brain.folder import BrainFolder
from protocols.mind import Thought
from toddle.asking import ask
from toddle.inprocess import running
from toddle.media.sound import read_sound
from toddle.script import Showing

FRAMES_PER_VIEW = 3
SPOILED_SHARE = 0.25


def footage(views: list[Path], rng: np.random.Generator) -> list[film.Picture]:
    """A turning toy. A quarter of the frames are caught in a flicker of the lamp, or behind a hand."""
    frames = []
    for view in np.repeat(views, FRAMES_PER_VIEW):
        frame = film.shoot(film.plain_wall(), [(film.toy(view), int(rng.integers(60, 80)), 35)], rng)
        if rng.random() < SPOILED_SHARE:
            if rng.random() < 0.5:
                frame = (
                    (frame * rng.choice([0.25, 2.0]) * rng.uniform(0.7, 1.3, 3)).clip(0, 255).astype(np.uint8)
                )
            else:
                centre = rng.integers((120, 90), (190, 150)).tolist()
                cv2.ellipse(frame, (centre, (70, 120), rng.uniform(0, 180)), (120, 150, 200), -1)
        frames.append(frame)
    return frames


def frame_errors(brain: Path, words: list[Path], films: list[list[film.Picture]]) -> float:
    """The share of frames that are not taken for the concept of the thing's word. Things follow unbroken."""
    with running(BrainFolder.open(brain), learning=False) as runner:
        wanted = [ask(runner, [Showing(sound=read_sound(word))]).concept for word in words]
        video = tuple(film.jpeg(frame) for frames in films for frame in frames)
        taken = [
            each.concept
            for each in runner.play([Showing(video=video, key="ask")])
            if isinstance(each, Thought)
        ]
    truth = [concept for concept, frames in zip(wanted, films, strict=True) for _ in frames]
    return float(np.mean([got is None or got != want for got, want in zip(taken, truth, strict=False)]))


def run(data: Path, speaker: str, object_: int, scratch: Path) -> Counter[str]:
    rng = np.random.default_rng(object_)
    things, words = toys(data, [object_]), digits(data, [speaker])
    for number, (views, takes) in enumerate(zip(things, words, strict=False)):
        scene = scratch / "lessons" / str(number)
        scene.mkdir(parents=True)
        film.write_video(scene / "film.avi", footage(views[::2], rng))
        for take in takes[:10]:
            (scene / take.name).symlink_to(take.resolve())
    learned, uniform = scratch / "learned", scratch / "uniform"
    # Born with uniform transitions, so that whatever it gains, it has learned.
    toddle(
        "teach",
        scratch / "lessons",
        "--brain",
        learned,
        "--senses=builtin",
        "--set=sight.inborn_stickiness=0",
    )
    store = BrainFolder.open(shutil.copytree(learned, uniform)).store("sight", writable=True)
    with store.transaction():
        store.delete("moves", 0)
    store.close()
    films = [footage(views[1::2], rng) for views in things]
    names = [takes[10] for takes in words[: len(things)]]
    return Counter({brain.name: frame_errors(brain, names, films) for brain in (learned, uniform)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    options = parser.parse_args()
    errors: Counter[str] = Counter()
    runs = [(speaker, object_) for speaker in SPEAKERS[options.part] for object_ in OBJECTS[options.part]]
    for speaker, object_ in runs:
        with TemporaryDirectory() as scratch:
            errors.update(run(options.data, speaker, object_, Path(scratch)))
    learned, uniform = errors["learned"] / len(runs), errors["uniform"] / len(runs)
    print(f"wrong: learned {learned:.3f}, uniform {uniform:.3f}, ratio {uniform / learned:.1f} (target 2)")


if __name__ == "__main__":
    main()
