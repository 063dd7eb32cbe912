"""The horse, the receptionist and two-word commands, each through `toddle teach` and `toddle ask`.

python -m benchmarks.sail_actions --data DIR [--births N] [horse] [receptionist] [sequences]
"""

import argparse
import wave
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.sail_commands import examine
from protocols.base import AUDIO_RATE_HZ
from toddle.media.sound import read_sound
from toddle.reproduce import horse, receptionist, trials

GAP_S = 0.6
TAUGHT, ASKED = 5, 10  # of each two-word command


def report(what: str, shares: Sequence[float], least: float = 0.0, most: float = 1.0) -> bool:
    met = least <= np.mean(shares) <= most
    spread = f"({min(shares):.1%} to {max(shares):.1%})"
    print(f"{what:40}{np.mean(shares):7.1%}  {spread}{'' if met else '  MISSED'}", flush=True)
    return bool(met)


def horses(data: Path, seeds: range) -> Iterator[bool]:
    voices = horse.read_voices(data)
    untuned = set(list(voices)[1::2])  # The front end and the settings were chosen on the others.
    for (vowels, teachers), least in zip(horse.CONDITIONS, (0.96, 0.99, 0.97), strict=True):
        births = [horse.ride_with_strangers(voices, vowels, teachers, seed, examine) for seed in seeds]
        obeyed = [np.mean([each.obeyed for each in rides]) for rides in births]
        yield report(f"horse: {len(vowels)} vowels, {teachers} teachers", obeyed, least)
        for name, counts in (
            ("speakers not tuned on", untuned),
            ("children", {v for v in voices if v[0] in "bg"}),
        ):
            report(
                f"  {name}", [np.mean([e.obeyed for e in rides if e.speaker in counts]) for rides in births]
            )
        strayed = [np.mean([each.strayed for each in rides]) for rides in births]
        yield report("  obeyed with the rein slack", strayed, most=0.01)


def receptionists(data: Path, seeds: range) -> Iterator[bool]:
    shares = np.array([receptionist.interview(data, seed, examine).mean(axis=0) for seed in seeds])
    for question, each in zip(receptionist.QUESTIONS, shares.T, strict=True):
        yield report(f"receptionist: {question.lower()}", each, 0.95)


def sequences(data: Path, seeds: range) -> Iterator[bool]:
    shares = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        words = dict(zip("AB", trials.some_words(data, 2, seed), strict=True))
        with TemporaryDirectory(prefix="toddle-") as temporary:
            lessons, questions = [], []
            for command in ("AB", "BA", "AA", "BB"):
                for count in range(TAUGHT + ASKED):
                    takes = [words[word].taught if count < TAUGHT else words[word].asked for word in command]
                    path = Path(temporary) / f"{command}{count}.wav"
                    _join(path, *(each[random.integers(len(each))] for each in takes))
                    (lessons if count < TAUGHT else questions).append(trials.scene(path, action=command))
            answers = [examine(lessons, questions, seed, settings) for settings in ([], ["sail.levels=1"])]
        shares.append([np.mean(trials.are_right(questions, each)) for each in answers])
    yield report("AB, BA, AA and BB", [each[0] for each in shares], 0.9)
    report("  level 0 alone", [each[1] for each in shares])


def _join(path: Path, first: Path, second: Path) -> None:
    gap = np.zeros(round(GAP_S * AUDIO_RATE_HZ), np.int16)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, AUDIO_RATE_HZ, 0, "NONE", ""))
        file.writeframes(np.concatenate((read_sound(first), gap, read_sound(second))).tobytes())


def main() -> None:
    checks = {"horse": horses, "receptionist": receptionists, "sequences": sequences}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(checks))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--births", type=int, default=8)
    options = parser.parse_args()
    met = [each for name in options.names for each in checks[name](options.data, range(options.births))]
    raise SystemExit(0 if all(met) else "a target was missed")


if __name__ == "__main__":
    main()
