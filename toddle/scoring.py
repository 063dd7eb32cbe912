"""Scores of a brain's answers. Labels are used here, and nowhere that learns."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Beliefs = Mapping[int, float]
"""The probability of each concept. What is missing from 1 is "unknown"."""
Answers = Mapping[str, Sequence[Beliefs]]
"""For each label, the beliefs about each of its words, or about each of its pictures."""

_STRAY_SHARE = 0.2  # A concept that takes less of a label's answers is an error, not a split or a merge.


def best_concept(beliefs: Beliefs) -> int | None:
    """The likeliest concept, unless "unknown" or another is as likely."""
    best = max(beliefs, key=beliefs.__getitem__, default=None)
    others = [belief for concept, belief in beliefs.items() if concept != best]
    return best if best is not None and beliefs[best] > max([*others, 1 - sum(beliefs.values())]) else None


def picking_score(words: Answers, pictures: Answers) -> float | None:
    """How often a word picks its own picture from one picture of each label. Chance is 1 / labels.

    The pick is the picture whose beliefs have the largest dot product with the word's. A tie is wrong, and so
    is a word that is unknown. This is the exact mean over all words and all line-ups: nothing is sampled.
    None unless two labels have pictures and one of them has a word.
    """
    labels = [label for label, seen in pictures.items() if seen]
    asked = [(index, word) for index, label in enumerate(labels) for word in words.get(label, ())]
    if len(labels) < 2 or not asked:
        return None
    owners = np.repeat(np.arange(len(labels)), [len(pictures[label]) for label in labels])
    columns: dict[int, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(owners)))
    for row, beliefs in enumerate(beliefs for label in labels for beliefs in pictures[label]):
        for concept, belief in beliefs.items():
            columns[concept][row] = belief
    wins = 0.0
    for index, word in asked:
        if best_concept(word) is not None:
            dots = np.sum([belief * columns[concept] for concept, belief in word.items()], axis=0)
            own = owners == index
            wins += _chance_to_beat(dots[own], dots[~own], owners[~own])
    return wins / len(asked)


def _chance_to_beat(own: NDArray[np.float64], rivals: NDArray[np.float64], owners: NDArray[np.int_]) -> float:
    """The chance that one of `own` exceeds one rival from each owner. `owners` is sorted."""
    ascending = np.lexsort((rivals, owners))
    rivals = rivals[ascending]
    first, after = np.searchsorted(owners, owners), np.searchsorted(owners, owners, "right")
    rank = np.arange(len(owners)) - first
    # Passing an owner's lowest rival makes its factor 1 / size; each later one multiplies that.
    log_steps = np.log((rank + 1) / np.where(rank == 0, after - first, rank))
    order = np.argsort(rivals)
    log_chances = np.concatenate(([0.0], np.cumsum(log_steps[order])))
    possible = own[own > rivals[rank == 0].max()]
    chances = np.exp(log_chances[np.searchsorted(rivals[order], possible)])
    return float(chances.round(12).sum()) / len(own)


@dataclass(frozen=True)
class Marks:
    """How well a brain's concepts match the labels. A share is None if nothing was asked."""

    picking: float | None
    chance: float | None
    accuracy: float | None
    """The share of words and pictures that got their label's concept."""
    word_accuracy: float | None
    picture_accuracy: float | None
    unknown: float | None
    concepts: dict[str, int]
    """Each label's concept: the one-to-one match under which most answers are right."""
    confusions: dict[str, dict[int | None, int]]
    """For each label, how often it got each concept that is not its own. None is "unknown"."""
    merged: dict[int, list[str]]
    """Concepts that stand for several labels."""
    split: dict[str, list[int]]
    """Labels that have several concepts."""


def mark(words: Answers, pictures: Answers) -> Marks:
    heard, seen = _tally(words), _tally(pictures)
    both = heard + seen
    concepts = _match(both)
    totals = Counter(label for label, _ in both.elements())
    confusions: dict[str, dict[int | None, int]] = defaultdict(dict)
    labels_of, concepts_of = defaultdict(list), defaultdict(list)
    for (label, concept), count in both.most_common():
        if concept is None or concept != concepts.get(label):
            confusions[label][concept] = count
        if concept is not None and count >= _STRAY_SHARE * totals[label]:
            labels_of[concept].append(label)
            concepts_of[label].append(concept)
    picking = picking_score(words, pictures)
    return Marks(
        picking=picking,
        chance=None if picking is None else 1 / sum(map(bool, pictures.values())),
        accuracy=_share(both, concepts),
        word_accuracy=_share(heard, concepts),
        picture_accuracy=_share(seen, concepts),
        unknown=_share(both, dict.fromkeys(totals)),
        concepts=concepts,
        confusions=dict(confusions),
        merged={concept: labels for concept, labels in labels_of.items() if len(labels) > 1},
        split={label: found for label, found in concepts_of.items() if len(found) > 1},
    )


_Tally = Counter[tuple[str, int | None]]


def _tally(answers: Answers) -> _Tally:
    return Counter((label, best_concept(beliefs)) for label, given in answers.items() for beliefs in given)


def _share(tally: _Tally, wanted: Mapping[str, int | None]) -> float | None:
    return sum(tally[pair] for pair in wanted.items()) / tally.total() if tally else None


def _match(tally: _Tally) -> dict[str, int]:
    from scipy.optimize import linear_sum_assignment

    labels = sorted({label for label, _ in tally})
    concepts = sorted({concept for _, concept in tally if concept is not None})
    counts = np.array([[tally[label, concept] for concept in concepts] for label in labels], ndmin=2)
    pairs = zip(*linear_sum_assignment(counts, maximize=True), strict=True)
    return {labels[row]: concepts[column] for row, column in pairs if counts[row, column]}
