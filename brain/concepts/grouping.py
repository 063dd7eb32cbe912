"""Sorts episodes into words and things, with no labels and no count of either.

The episodes are merged into groups on both senses. Each then chooses a group for its word and one for its
thing; they differ when the thing was misnamed, or the word is no name. This only proposes: the HMMs are
estimated from the result, and they alone recognise.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.concepts.agglomerate import Floats, SenseModel, agglomerate
from brain.concepts.settings import ConceptSettings

Labels = NDArray[np.int64]
Vectors = NDArray[np.float32]

NO_THING = -1
_ROUNDS = 3
_ESTABLISHED = 3  # Episodes that a thing needs before it may claim sights that were named otherwise.
_STRAYS = 3
_NAMING_SHARE = 0.4  # A word that keeps fewer of its sights than this is no name.
_ENOUGH_TO_JUDGE = 6
_COPY = 0.95
# This share of unrelated pairs exceeds this cosine. So many more, and the pairs are surely related.
_CHANCE_SHARE, _CHANCE_COSINE, _CLEARLY_BEYOND = 0.27, 0.1, 0.35
_NEVER = -1e9
# The likest of many concepts is often alike by chance. So for each e-fold beyond a few, it takes this many
# nats more to move an episode, and two mean words must be this much more alike to merge.
_FEW_CONCEPTS, _CROWDED_NATS, _CROWDED_COSINE = 10, 1.4, 0.08


class Evidence(NamedTuple):
    """One sense's summaries of the episodes, less the mean of all that the brain remembers."""

    centred: Vectors
    present: NDArray[np.bool_]
    variance: float
    """Of all that the brain remembers."""


class Groups(NamedTuple):
    words: Labels
    things: Labels
    """NO_THING where nothing was in view, or what was in view has no name."""


class _Temper(NamedTuple):
    """How far a sense is trusted, as chosen on the tuning data. `SenseModel` explains most fields."""

    least_variance: float  # With less, the episodes are taken to be one class, and are not fully centred.
    inborn_cosine: float
    telling_cosine: float  # Above this, two episodes are alike enough to calibrate the other sense on.
    prior_pairs: float
    dimensions: float
    variance: float
    gain: float
    most_against: float
    most_for: float
    caution: float
    apart: float
    apart_doubt: float
    precision: float


# Sight's evidence is capped both ways: one name covers unlike things, and like things have different names.
_WORD = _Temper(
    least_variance=0.62,
    inborn_cosine=0.65,
    telling_cosine=0.60,
    prior_pairs=10,
    dimensions=15,
    variance=0.02,
    gain=0.6,
    most_against=50,
    most_for=50,
    caution=0.0,
    apart=1.0,
    apart_doubt=0.6,
    precision=12,
)
_SIGHT = _Temper(
    least_variance=0.25,
    inborn_cosine=0.60,
    telling_cosine=0.77,
    prior_pairs=4,
    dimensions=8,
    variance=0.05,
    gain=0.7,
    most_against=3,
    most_for=5.8,
    caution=0.2,
    apart=0.95,
    apart_doubt=0.3,
    precision=6,
)


def group(words: Evidence, sights: Evidence, settings: ConceptSettings, met: Iterable[int]) -> Groups:
    """`met` is how often each concept of the whole brain has been met."""
    # Were fragments to count, caution would feed on itself.
    crowding = math.log(max(1.0, sum(times >= _ESTABLISHED for times in met) / _FEW_CONCEPTS))
    sight_products = sights.centred @ sights.centred.T
    word_cosines = _cosines(words.centred @ words.centred.T, words, _WORD)
    sight_cosines = _cosines(sight_products, sights, _SIGHT)
    # A recording that was played twice is one take: it says nothing of how its word varies.
    takes, take_of = np.unique(_first_copies(word_cosines), return_inverse=True)
    other_take = take_of[:, None] != take_of
    word_typical = _typical_cosine(word_cosines, _WORD, sight_cosines * other_take, _SIGHT, sights.present)
    sight_typical = _typical_cosine(sight_cosines, _SIGHT, word_cosines, _WORD, sights.present)
    word_cosines = word_cosines[takes][:, takes]
    same_word = settings.same_word + _CROWDED_COSINE * crowding
    models = np.array(
        [_model(_WORD, word_typical, same_word), _model(_SIGHT, sight_typical, settings.same_sight)],
        SenseModel,
    )
    word_of, thing_of = take_of, np.where(sights.present, take_of, NO_THING)
    n_groups, inertia = len(takes), _CROWDED_NATS * crowding
    for _ in range(_ROUNDS):
        heard, seen = _members(word_of[takes], n_groups), _members(thing_of, n_groups)
        sums = np.array([_pair_sums(word_cosines, heard), _pair_sums(sight_cosines, seen)], np.float64)
        sizes = np.array([heard.sum(axis=0), seen.sum(axis=0)], np.float64)
        kept, merged = np.unique(agglomerate(sums, sizes, models), return_inverse=True)
        word_of, thing_of = (merged[word_of], np.where(thing_of == NO_THING, NO_THING, merged[thing_of]))
        n_groups = len(kept)
        heard, seen = _members(word_of[takes], n_groups), _members(thing_of, n_groups)
        word_of, thing_of = _reassign(
            (_fit(word_cosines, heard, _WORD, word_typical) + inertia * heard)[take_of],
            _fit(sight_cosines, seen, _SIGHT, sight_typical) + inertia * seen,
            sight_cosines @ seen > 0,
            thing_of,
            sights.present,
            take_of,
            settings.misnaming_cost,
        )
    lengths = np.diag(sight_products)
    distances = lengths[:, None] + lengths - 2 * sight_products
    thing_of = _adopt_strays(thing_of, distances, word_cosines[take_of][:, take_of])
    return Groups(word_of, _join_synonyms(_drop_miscellanies(thing_of, distances, settings), distances))


def _model(temper: _Temper, typical: float, threshold: float) -> tuple[float, ...]:
    values = temper._asdict() | {"typical": typical, "threshold": threshold}
    return tuple(values[name] for name in SenseModel.names or ())


def _cosines(products: Vectors, evidence: Evidence, temper: _Temper) -> Vectors:
    """Zero on the diagonal, and wherever the sense is absent."""
    products = products + np.float32(max(1e-6, temper.least_variance - evidence.variance))
    scale = evidence.present / np.sqrt(np.diag(products))
    cosines = products * scale[:, None] * scale
    np.fill_diagonal(cosines, 0)
    return np.asarray(cosines, np.float32)


def _typical_cosine(
    cosines: Vectors, temper: _Temper, other: Vectors, other_temper: _Temper, both: NDArray[np.bool_]
) -> float:
    """How alike one class is in this sense, judged on pairs that the other sense finds very alike."""
    episodes, nearest = np.arange(len(other)), (other * both).argmax(axis=1)
    telling = np.sort(
        cosines[episodes, nearest][both & (other[episodes, nearest] > other_temper.telling_cosine)]
    )
    if not len(telling):
        return temper.inborn_cosine
    # Above the median, since misnamed pairs lie below it.
    seen = float(telling[int(0.65 * len(telling))])
    # Where the pairs are no more alike than any others, the other sense has found mere look-alikes.
    beyond_chance = max(0.0, float(np.mean(telling > _CHANCE_COSINE)) - _CHANCE_SHARE)
    pairs = len(telling) * min(1.0, beyond_chance / _CLEARLY_BEYOND) ** 4
    return min(max((pairs * seen + 6 * temper.inborn_cosine) / (pairs + 6), 0.15), 0.85)


def _members(labels: Labels, n_groups: int) -> Vectors:
    return np.asarray(labels[:, None] == np.arange(n_groups), np.float32)


def _pair_sums(cosines: Vectors, members: Vectors) -> Vectors:
    alone = members.shape == cosines.shape and members.diagonal().all()
    return cosines if alone else members.T @ cosines @ members


def _first_copies(cosines: Vectors) -> Labels:
    copies = cosines > _COPY
    np.fill_diagonal(copies, True)
    first = copies.argmax(axis=1)
    return np.asarray(first[first])


def _fit(cosines: Vectors, members: Vectors, temper: _Temper, typical: float) -> Floats:
    """The log-likelihood of each episode under each group, leaving the episode itself out."""
    sizes, towards = members.sum(axis=0), cosines @ members
    others = sizes - members
    within = (members * towards).sum(axis=0) - 2 * members * towards
    coherence = (within + temper.prior_pairs * typical) / (others * (others - 1) + temper.prior_pairs)
    # Alone in its group, an episode stays unless it is half as like another group as a member would be.
    mean = np.where(others > 0, towards / np.maximum(others, 1), typical / 2)
    fit = temper.precision * (mean - np.maximum(coherence, 0) / 2) / (1 - typical)
    return np.where(sizes > 0, fit + 0.3 * np.log(np.maximum(others, 1)), _NEVER).astype(np.float64)


def _reassign(
    word_fit: Floats,
    sight_fit: Floats,
    resembles: NDArray[np.bool_],
    thing_of: Labels,
    seen: NDArray[np.bool_],
    take_of: Labels,
    misnaming_cost: float,
) -> Groups:
    n_groups = word_fit.shape[1]
    sizes = np.bincount(thing_of[thing_of != NO_THING], minlength=n_groups)
    # A word that is no name has no sights to match, and must not lose its utterances for that.
    sight_fit = np.where(
        sizes > 0, sight_fit, sight_fit.max(axis=1, keepdims=True).clip(-10, 0) - misnaming_cost
    )
    claims = np.where(sizes >= _ESTABLISHED, sight_fit, _NEVER)
    if_misnamed = claims.max(axis=1) - misnaming_cost
    # A take is one word, however often it was played: all its showings have an equal say in which.
    shares = _members(take_of, int(take_of.max()) + 1)
    said = (shares / shares.sum(axis=0)).T @ (np.maximum(sight_fit, if_misnamed[:, None]) * seen[:, None])
    word_of = (word_fit + said[take_of]).argmax(axis=1)
    misnamed = seen & (if_misnamed > sight_fit[np.arange(len(seen)), word_of])
    thing_of = np.where(misnamed, claims.argmax(axis=1), word_of)
    kept = np.bincount(word_of[seen & (word_of == thing_of)], minlength=n_groups)
    shown = np.bincount(word_of[seen], minlength=n_groups)
    # Keeping one sight of two shows nothing.
    names = kept >= np.maximum(shown.clip(1, 2), _NAMING_SHARE * shown)
    fallback = np.where(names & resembles, sight_fit, _NEVER)
    orphans = np.where(fallback.max(axis=1) > _NEVER, fallback.argmax(axis=1), NO_THING)
    return Groups(word_of, np.where(seen, np.where(names[thing_of], thing_of, orphans), NO_THING))


def _spread(distances: Vectors, episodes: Labels) -> float:
    """The mean squared distance between two of these episodes."""
    return float(distances[episodes][:, episodes].sum()) / (len(episodes) * (len(episodes) - 1))


def _things(thing_of: Labels, least_episodes: int) -> dict[int, Labels]:
    sizes = np.bincount(thing_of[thing_of != NO_THING])
    return {
        thing: np.flatnonzero(thing_of == thing) for thing in np.flatnonzero(sizes >= least_episodes).tolist()
    }


def _adopt_strays(thing_of: Labels, distances: Vectors, word_cosines: Vectors) -> Labels:
    """A few badly spoken takes are no new thing, if both senses find the same known thing likest."""
    known = list(_things(thing_of, _STRAYS + 2).values())
    if len(known) < 2:
        return thing_of
    likeness = np.array([word_cosines[episodes].mean(axis=0) for episodes in known])
    for strays in _things(thing_of, 1).values():
        if len(strays) <= _STRAYS:
            home = known[int(likeness[:, strays].sum(axis=1).argmax())]
            others = np.flatnonzero((thing_of != thing_of[strays[0]]) & (thing_of != NO_THING))
            nearest = others[distances[strays][:, others].argmin(axis=1)]
            if set(nearest.tolist()) <= set(home.tolist()):
                # No further from its views than they lie from each other.
                reach = np.sort(distances[home][:, home], axis=1)[:, 1].max()
                if distances[strays, nearest].mean() <= reach:
                    thing_of[strays] = thing_of[home[0]]
    return thing_of


def _drop_miscellanies(thing_of: Labels, distances: Vectors, settings: ConceptSettings) -> Labels:
    """A word heard with unrelated things is no name, even if none of them has another."""
    for episodes in _things(thing_of, _ENOUGH_TO_JUDGE).values():
        if _spread(distances, episodes) / 2 > settings.unrelated_spread:
            thing_of[episodes] = NO_THING
    return thing_of


def _join_synonyms(thing_of: Labels, distances: Vectors) -> Labels:
    """Two words name one thing if sight cannot tell their things apart. The words stay distinct."""
    things = _things(thing_of, _ESTABLISHED)
    members = np.asarray(thing_of[:, None] == np.array(list(things), np.int64), np.float32)
    sizes = members.sum(axis=0)
    means = members.T @ distances @ members / (np.outer(sizes, sizes) - np.diag(sizes))
    overlapping = means < 1.15 * (np.diag(means)[:, None] + np.diag(means)) / 2 + 1e-6
    episodes = list(things.values())
    for one, other in ((episodes[i], episodes[j]) for i, j in np.argwhere(np.triu(overlapping, 1))):
        if _mingled(distances, one, other):
            thing_of[thing_of == thing_of[other[0]]] = thing_of[one[0]]
    return thing_of


def _mingled(distances: Vectors, one: Labels, other: Labels) -> bool:
    """Whether nearest neighbours cross between the two as often as by chance, not a third as often."""
    both = np.concatenate((one, other))
    among = distances[both][:, both]
    np.fill_diagonal(among, np.inf)
    in_one = np.arange(len(both)) < len(one)
    chance = np.where(in_one, len(other), len(one)) / (len(both) - 1)
    crosses = in_one[among.argmin(axis=1)] != in_one
    return bool(np.where(crosses, np.log(1 / 0.3), np.log((1 - chance) / (1 - 0.3 * chance))).sum() > 2)
