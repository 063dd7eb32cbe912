"""Cave and Neuwirth, whom section 3 cites: two states find the vowels and consonants of English text."""

import re
from pathlib import Path
from pydoc_data.topics import topics
from string import ascii_lowercase

import numpy as np

from brain.hmm.categorical import CategoricalHMM
from brain.hmm.lanes import Floats, Ints
from protocols.errors import ToddleError
from toddle.reproduce.experiment import Options, Report, new_figure

ALPHABET = ascii_lowercase + "_"  # The last stands for the space between words.
VOWELS = "aeiou_"
CLOSE = 24  # Symbols on the expected side, of 27.
LEAST_LETTERS = 2_000
MOST_LETTERS = 1_000_000


def _read(path: Path | None) -> str:
    if path is None:
        return "\n".join(topics.values())[:MOST_LETTERS]
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(MOST_LETTERS)
    except OSError as error:
        raise ToddleError(f"cannot read the text {path}: {error.strerror}") from error


def _learned(X: Ints, method: str | None, seed: int) -> Floats:
    """The emission table, with the state that favours e first. No `method` means batch EM."""
    model = CategoricalHMM(
        2, n_features=len(ALPHABET), method=method or "stepwise", random_state=seed, tol=1.0
    )
    table = (model.partial_fit(X) if method else model.fit(X)).emissionprob_
    return np.asarray(table[np.argsort(-table[:, ALPHABET.index("e")])])


def run(options: Options) -> Report:
    letters = re.sub("[^a-z]+", "_", _read(options.data).lower())
    if len(letters) < LEAST_LETTERS:
        raise ToddleError(
            f"{options.data} holds {len(letters):,} letters; this needs {LEAST_LETTERS:,} or more"
        )
    X = np.array([ALPHABET.index(letter) for letter in letters])
    seeds, figure = options.seeds(9), new_figure(10, 7)
    rows = [["Vowels and the space", " ".join(VOWELS), "", ""]]
    learners = {"RMLE, one pass": "rmle", "Default, one pass": "stepwise", "Batch EM": None}
    for axes, (name, method) in zip(figure.subplots(3, sharey=True), learners.items(), strict=True):
        tables = [_learned(X, method, seed) for seed in seeds]
        found = [
            {letter for letter, ours, others in zip(ALPHABET, *table, strict=True) if ours > others}
            for table in tables
        ]
        n_agreed = np.array([len(ALPHABET) - len(group ^ set(VOWELS)) for group in found])
        typical = np.argsort(n_agreed)[len(seeds) // 2]
        shown = " ".join(sorted(found[typical], key=ALPHABET.index))
        n_close = np.count_nonzero(n_agreed >= CLOSE)
        rows.append([name, shown, f"{n_agreed[typical]} of {len(ALPHABET)}", f"{n_close} of {len(seeds)}"])
        vowel, other = tables[typical]
        axes.bar(list(ALPHABET), vowel, -0.4, align="edge", label="the state that favours e")
        axes.bar(list(ALPHABET), other, 0.4, align="edge", label="the other state")
        axes.set(title=name, ylabel="probability")
    figure.axes[0].legend()
    source = options.data.name if options.data else "Python's own help"
    return Report(
        f"Two states on {len(X):,} letters of {source}, the median of {len(seeds)} runs",
        ["", "Letters likelier in the state that favours e", "Agree", f"Runs with {CLOSE} or more"],
        rows,
        [
            'The paper reports that the states "represented broad categories of letters". _ is the space.',
            "Some texts have another split of the alphabet that is just as likely, and some runs find that.",
        ],
        figure,
    )
