"""What does the robot learn, and do, when nobody holds a key? See docs/benchmarks.md."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks import film
from benchmarks.courses import OBJECTS, SPEAKERS, Classes, digits, toys
from brain.folder import BrainFolder
from protocols.base import AUDIO_RATE_HZ, Message
from protocols.mind import Lesson, Thought, Utterance
from protocols.robot import VOICE, Action, Audio, Frame
from toddle.asking import ask
from toddle.inprocess import Runner, running
from toddle.media.sound import read_sound
from toddle.scoring import picking_score
from toddle.script import FRAME_RATE_HZ, Showing

LIFE_S, VISIT_S, AWAY_S = 600, 10, 2
_BLOCK = AUDIO_RATE_HZ // FRAME_RATE_HZ
Sound = NDArray[np.float64]


def live(runner: Runner, sound: Sound, things: Classes, rng: np.random.Generator) -> Iterator[Message]:
    """The things visit in turn, each turning as it stays, while the sound plays over a faint hiss."""
    wall, boot = film.plain_wall(), int(rng.integers(2**62))
    for index in range(len(sound) // _BLOCK):
        t_s = index / FRAME_RATE_HZ
        visit, since_s = divmod(t_s, VISIT_S + AWAY_S)
        views = things[int(visit) % len(things)]
        view = views[int(3 * visit + since_s / 2) % len(views)]
        props = [(film.toy(view), 70 + index % 5, 35)] if since_s >= AWAY_S else []
        yield from runner.send(Frame(boot=boot, t_s=t_s, jpeg=film.jpeg(film.shoot(wall, props, rng))))
        block = sound[index * _BLOCK : (index + 1) * _BLOCK] + rng.normal(0, 10, _BLOCK)
        yield from runner.send(
            Audio(boot=boot, t_s=t_s, pcm=block.clip(-32768, 32767).astype("<i2").tobytes())
        )


def one_after_another(paths: Sequence[Path], gap_s: float, rng: np.random.Generator) -> Sound:
    parts: list[Sound] = []
    for path in cycle(rng.permutation(paths)):
        parts += [
            read_sound(path) * rng.uniform(0.2, 0.7),
            np.zeros(int(rng.uniform(0.5, 1.5) * gap_s * AUDIO_RATE_HZ)),
        ]
        if sum(map(len, parts)) > LIFE_S * AUDIO_RATE_HZ:
            break
    return np.concatenate(parts)[: LIFE_S * AUDIO_RATE_HZ]


def overhear(name: str, runner: Runner, sound: Sound, things: Classes, rng: np.random.Generator) -> None:
    out = [message for message in live(runner, sound, things, rng) if not isinstance(message, Thought)]
    concepts = [0, *(message.concepts for message in out if isinstance(message, Lesson))][-1]
    actions = sum(isinstance(message, Action) and message.effector != VOICE for message in out)
    heard = sum(isinstance(message, Utterance) for message in out)
    print(
        f"{name}: {heard} utterances detected, {concepts} concepts, {actions} taught actions fired",
        flush=True,
    )


def name_five_times(runner: Runner, words: Classes, things: Classes, rng: np.random.Generator) -> None:
    sound = np.zeros((len(things) * (VISIT_S + AWAY_S) + 1) * AUDIO_RATE_HZ)
    for thing in range(len(things)):
        for take, path in enumerate(words[thing][:5]):
            start = int((thing * (VISIT_S + AWAY_S) + AWAY_S + 1 + 1.8 * take) * AUDIO_RATE_HZ)
            clip = read_sound(path)
            sound[start : start + len(clip)] = clip / 2
    lessons = [message for message in live(runner, sound, things, rng) if isinstance(message, Lesson)]
    heard, seen = {}, {}
    for thing, views in enumerate(things):
        heard[str(thing)] = [
            ask(runner, [Showing(sound=read_sound(path))]).beliefs for path in words[thing][5:10]
        ]
        shots = (
            film.jpeg(film.shoot(film.plain_wall(), [(film.toy(view), 60, 40)], rng)) for view in views[-5:]
        )
        seen[str(thing)] = [ask(runner, [Showing(pictures=(shot,))]).beliefs for shot in shots]
    concepts = lessons[-1].concepts if lessons else 0
    picking = picking_score(heard, seen)
    print(f"each of {len(things)} things named five times: {concepts} concepts, picking {picking:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=SPEAKERS, default="held-out")
    parser.add_argument("--senses", default="builtin")
    options = parser.parse_args()
    data, rng = options.data, np.random.default_rng(0)
    speakers, objects = SPEAKERS[options.part], OBJECTS[options.part]
    things = toys(data, objects[:1])

    def newborn(scratch: str) -> BrainFolder:
        return BrainFolder.open_or_create(Path(scratch), senses=options.senses)

    streams = {
        "noises and sounds": ([*data.glob("noise/*.wav"), *data.glob("sounds/*/*.ogg")], 1.0),
        "strangers' words": (list(data.glob("commands/*/*.wav")), 0.7),
        "one voice saying ten words at random": (list(data.glob(f"digits/*/{speakers[0]}*")), 1.5),
    }
    for name, (paths, gap_s) in streams.items():
        with TemporaryDirectory() as scratch, running(newborn(scratch), learning=True) as runner:
            if name == "noises and sounds":
                commands = [takes[take] for take in range(10) for takes in digits(data, speakers[:1])[:4]]
                list(
                    runner.play(Showing(sound=read_sound(path), action=path.parent.name) for path in commands)
                )
            overhear(
                f"ten minutes of {name}", runner, one_after_another(sorted(paths), gap_s, rng), things, rng
            )
    for speaker, object_ in zip(cycle(speakers), objects):
        with TemporaryDirectory() as scratch, running(newborn(scratch), learning=True) as runner:
            name_five_times(runner, digits(data, [speaker]), toys(data, [object_]), rng)


if __name__ == "__main__":
    main()
