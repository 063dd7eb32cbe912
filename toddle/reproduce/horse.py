"""Section 6 of the SAIL paper: a robot horse obeys strangers' vowels, but only while its rein is pulled."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from protocols.errors import ToddleError
from toddle.reproduce import trials
from toddle.reproduce.experiment import Options, Report, new_figure
from toddle.scenes import Scene

MEANINGS = {"a": "left", "e": "right", "i": "faster", "u": "slower", "o": "halt"}
FOUR, FIVE = "aeiu", "aeiuo"
CONDITIONS = ((FOUR, 4), (FOUR, 20), (FIVE, 20))
"""Vowels, and how many people teach them."""

_ROAM = "roam"
_SEATS = {"Man 1": "m", "Man 2": "m", "Man 3": "m", "Lady": "w", "Girl": "g"}
_LAYOUT = "folders a, e, i, o and u of SPEAKER_TAKE.wav, where SPEAKER starts with m, w, b or g"

Voices = dict[str, dict[str, list[Path]]]
"""Each speaker's recordings of each vowel."""


class Ride(NamedTuple):
    speaker: str
    vowel: str
    obeyed: bool
    strayed: bool
    """With the rein slack, it took the vowel for a command."""


def read_voices(data: Path | None) -> Voices:
    if data is None:
        raise ToddleError(f"horse needs --data, with {_LAYOUT}")
    everyone = trials.by_speaker(data, "vowels")
    voices = {speaker: said for speaker, said in everyone.items() if set(said) >= set(MEANINGS)}
    initials, needed = [speaker[0] for speaker in voices], list(_SEATS.values())
    if any(initials.count(initial) < needed.count(initial) for initial in needed):
        raise ToddleError(
            f"{data}: horse needs three men, a woman and a girl who say every vowel, in {_LAYOUT}"
        )
    return voices


def ride(
    voices: Voices,
    teachers: Sequence[str],
    strangers: Sequence[str],
    vowels: str,
    seed: int,
    examine: trials.Examiner = trials.examine,
) -> list[Ride]:
    """One birth. Every recording is taught, or asked, with the rein pulled and with it slack."""

    def recordings(speakers: Sequence[str]) -> list[tuple[str, str, Path]]:
        return [(who, vowel, path) for who in speakers for vowel in vowels for path in voices[who][vowel]]

    def scenes(speakers: Sequence[str]) -> list[Scene]:
        return [
            trials.scene(path, action=action, touch={"rein": rein})
            for _, vowel, path in recordings(speakers)
            for action, rein in ((MEANINGS[vowel], 1.0), (_ROAM, 0.0))
        ]

    answers = examine(scenes(teachers), scenes(strangers), seed)
    return [
        Ride(who, vowel, pulled == MEANINGS[vowel], slack not in (_ROAM, None))
        for (who, vowel, _), pulled, slack in zip(
            recordings(strangers), answers[::2], answers[1::2], strict=True
        )
    ]


def ride_with_strangers(
    voices: Voices, vowels: str, teachers: int, seed: int, examine: trials.Examiner = trials.examine
) -> list[Ride]:
    """Teachers drawn at random, and everyone else to try it."""
    speakers = np.random.default_rng(seed).permutation(list(voices)).tolist()
    return ride(voices, speakers[:teachers], speakers[teachers:], vowels, seed, examine)


def _leave_one_out(voices: Voices, seed: int) -> list[tuple[str, Ride]]:
    """Five people as the paper had them. Each in turn tries a horse that the other four taught."""
    shuffled = np.random.default_rng(seed).permutation(list(voices)).tolist()
    party: list[str] = []
    for initial in _SEATS.values():
        party.append(next(who for who in shuffled if who[0] == initial and who not in party))
    return [
        (seat, outcome)
        for seat, stranger in zip(_SEATS, party, strict=True)
        for outcome in ride(voices, [who for who in party if who != stranger], [stranger], FOUR, seed)
    ]


def run(options: Options) -> Report:
    voices, seeds = read_voices(options.data), options.seeds(10)
    seated = [outcome for seed in seeds for outcome in _leave_one_out(voices, seed)]

    def cell(vowel: str, seat: str) -> str:
        return f"{np.mean([each.obeyed for at, each in seated if (at, each.vowel) == (seat, vowel)]):.0%}"

    rows = [[f'"{vowel}"', MEANINGS[vowel], *(cell(vowel, seat) for seat in _SEATS)] for vowel in FOUR]
    notes = [
        f"Over the table: {np.mean([each.obeyed for _, each in seated]):.1%}.",
        'The paper has 100% in every cell, from five takes by each teacher. With a fifth vowel, "o" lost 4%.',
    ]
    figure = new_figure(7, 4)
    axes = figure.subplots()
    for vowels, teachers in CONDITIONS:
        if teachers < len(voices):
            births = [
                ride_with_strangers(voices, vowels, teachers, seed) for seed in seeds[: len(seeds) // 3 + 1]
            ]
            rides = [each for birth in births for each in birth]
            label = f"{len(vowels)} vowels, {teachers} teachers"
            notes.append(
                f"{label}, tried {len(rides):,} times by everyone else: "
                f"{np.mean([each.obeyed for each in rides]):.1%} obeyed; "
                f"with the rein slack, {np.mean([each.strayed for each in rides]):.1%}."
            )
            shares = [100 * np.mean([each.obeyed for each in rides if each.vowel == v]) for v in vowels]
            axes.plot(list(vowels), shares, "o", label=label)
    axes.set(xlabel="vowel", ylabel="strangers obeyed (%)")
    axes.legend()
    title = f"Robot horse, leave-one-speaker-out, over {len(seeds)} parties of five"
    return Report(title, ["", "Meaning", *_SEATS], rows, notes, figure)
