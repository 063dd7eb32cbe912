"""Sight's HMM: a state for each view of each thing, one for an unknown thing and one for an empty view."""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.hmm.sticky import StickyChain
from brain.rows import Rows
from brain.senses.appearance import is_colourless, unit_colours, with_colour_of, without_colour
from brain.senses.filing import Filing
from brain.senses.nuisance import REFIT_GROWTH, Nuisance
from brain.senses.posterior import likeliest
from brain.senses.settings import SightSettings
from brain.store import Store
from protocols.mind import Matrix, Regrouping

Vector = NDArray[np.float32]

_EMPTY, _UNKNOWN = -2, -1
_NUISANCE_SAMPLES = 1000
_TOWARDS_THING = 0.75  # How far each view's mean is drawn to its thing's, which mutes a view filed wrongly.
_INBORN_SPREAD, _INBORN_VIEWS = 0.7, 2  # The mean squared distance between two views of one thing.
# How far a new view of a thing may lie, as a share of its spread. It is more while few sides have been seen.
_OF_SPREAD, _UNSEEN_SIDES, _SIDES_POWER = 0.52, 3.8, 1.6
# One thing keeps its colours as it is turned. Where the things that were taught do not, names are of kinds or
# backdrops change, and a new view may lie as far out as any: this squared distance, or this many spreads.
_STEADY_COLOURS, _CHANGING_COLOURS, _WIDEST_REACH = 0.17, 0.27, 1.35
# The same colours vouch for an odd side. Other colours count little against it, since the light may differ.
_USUAL_OFF_COLOUR = 0.16
_OFF_COLOURS, _OFF_COLOUR_REACHES = (0.05, _USUAL_OFF_COLOUR, 0.3), (1.5, 1.0, 0.9)
_NEAREST = 0.005  # JPEG alone moves a view about this far.


class _Thing(NamedTuple):
    sides: int
    """Its distinct views."""
    spread: float
    colour_scatter: float
    has_colour: bool


class ViewModel:
    """The states share one covariance, learned from how each thing's views differ among themselves."""

    def __init__(self, settings: SightSettings, store: Store, *, pretrained: bool = False) -> None:
        self._settings, self._store = settings, store
        # Histograms jump further than an encoder when a thing turns to a new side.
        self._least_reach = 0.19 if pretrained else 0.35
        self._samples = Rows()
        for sample, features in store.all("view", Matrix).items():
            self._samples.set(sample, features.array[0])
        self._filing = Filing(store)
        self._thing_of = store.all("thing of", int)
        self._states_of: dict[int, set[int]] = defaultdict(set)
        for state, thing in self._thing_of.items():
            self._states_of[thing].add(state)
        self._things: dict[int, _Thing] = {}
        self._means = Rows()  # Whitened; the last column is the squared length.
        self._nuisance = Nuisance()
        self._added_since_fit = 0
        self.chain = StickyChain(settings.inborn_stickiness, store.get("moves", 0, list[float]))
        self._fit_covariance()
        self._estimate(set(self._states_of))

    def likelihoods(self, features: Vector | None) -> NDArray[np.float64]:
        """Of a frame under each state, up to a common factor. Tails are heavy: a power of the distance."""
        odds = np.zeros(len(self._means) + 2)
        if features is None or not self._means:
            odds[_EMPTY if features is None else _UNKNOWN] = 1.0
            return odds
        colourless = not self._knows_colour or bool(is_colourless(features))
        features = self._comparable(features)
        whitened = self._nuisance.damp(features)
        distances = self._means.matrix @ np.append(-2 * whitened, np.float32(1)) + whitened @ whitened
        distances = np.maximum(distances, 0, dtype=np.float64) + _NEAREST
        best = int(distances.argmin())
        odds[:_EMPTY] = (distances[best] / distances) ** self._settings.sharpness
        # The learned covariance discounts whatever taught things vary in, so it cannot judge an untaught one.
        thing = self._thing_of[self._means.ids[best]]
        sides = self._sides(thing)
        offsets = sides - features
        nearest, central = (offsets**2).sum(axis=1).min(), (offsets.mean(axis=0) ** 2).sum()
        off_colour = (
            _USUAL_OFF_COLOUR
            if colourless
            else float(((unit_colours(sides) - unit_colours(features)) ** 2).sum(axis=1).min())
        )
        reach = self._reach(self._things[thing], off_colour)
        strangeness = float(nearest + min(central, 2 * nearest)) / 2 / reach
        odds[_UNKNOWN] = odds.sum() * min(strangeness, 10.0) ** self._settings.sharpness
        return np.asarray(odds / odds.max())

    def _reach(self, thing: _Thing, off_colour: float) -> float:
        widest = _WIDEST_REACH * max(1.0, thing.spread)
        own = self._least_reach + thing.spread * (_OF_SPREAD + _UNSEEN_SIDES / thing.sides**_SIDES_POWER)
        own *= float(np.interp(off_colour, _OFF_COLOURS, _OFF_COLOUR_REACHES))
        reach = np.interp(
            self._colour_spread, (_STEADY_COLOURS, _CHANGING_COLOURS), (min(own, widest), widest)
        )
        return self._settings.unknown_spread * float(reach)

    def is_known(self, features: Vector) -> bool:
        likelihoods = self.likelihoods(features)
        return bool(2 * likelihoods[_UNKNOWN] < likelihoods.sum())

    def _comparable(self, features: Vector) -> Vector:
        """Colour counts only if both the frame and the things that were taught have it."""
        if not self._knows_colour:
            return without_colour(features)
        return with_colour_of(features, self._samples.matrix) if is_colourless(features) else features

    def recognise(self, likelihoods: NDArray[np.float64], *, still: bool, learn: bool) -> dict[int, float]:
        """The filtered posterior over views. A photograph is a sequence of its own."""
        if still:
            self.chain.reset()
        # A spoiled frame mostly looks like nothing known, and sometimes like anything at all.
        spoiled = self._settings.flicker * (
            likelihoods[_EMPTY:].sum() + likelihoods.sum() / (len(self._things) + 2)
        )
        filtered = self.chain.step(likelihoods, learn=learn, spoiled=float(spoiled))
        return likeliest(self._means.ids, filtered[:_EMPTY])

    def save_transitions(self) -> None:
        self._store.put("moves", 0, self.chain.counts.tolist())

    def apply(self, regrouping: Regrouping) -> None:
        for sample in regrouping.added:
            self._samples.set(sample.id, sample.features.array[0])
            self._store.put("view", sample.id, sample.features)
        for sample_id in regrouping.dropped:
            self._samples.discard(sample_id)
            self._store.delete("view", sample_id)
        things = set()
        for state in sorted(self._filing.apply(regrouping) | set(regrouping.owners)):
            things |= self._refile(state, regrouping.owners.get(state))
        self._added_since_fit += len(regrouping.added)
        if self._added_since_fit > REFIT_GROWTH * len(self._samples):
            self._fit_covariance()
            things |= set(self._states_of)
        self._estimate(things)

    def _refile(self, state: int, new_thing: int | None) -> set[int]:
        """File a state under its thing, or retire it if it has no views left. Returns the things touched."""
        touched = set()
        if (thing := self._thing_of.pop(state, None)) is not None:
            self._states_of[thing].discard(state)
            touched.add(thing)
        thing = thing if new_thing is None else new_thing
        if thing is not None and self._filing.samples_of(state):
            self._thing_of[state] = thing
            self._states_of[thing].add(state)
            self._store.put("thing of", state, thing)
            return touched | {thing}
        self._means.discard(state)
        self._store.delete("thing of", state)
        return touched

    def _sides(self, thing: int) -> Vector:
        """The mean of each of its states. A side that was shown often counts no more than another."""
        samples = [self._filing.samples_of(state) for state in sorted(self._states_of[thing])]
        views, sizes = self._samples.of([*chain(*samples)]), np.array([len(each) for each in samples])
        if len(views) == len(sizes):
            return views
        return np.asarray(np.add.reduceat(views, np.cumsum(sizes) - sizes) / sizes[:, None], np.float32)

    def _fit_covariance(self) -> None:
        self._added_since_fit = 0
        groups = [self._sides(thing) for thing, states in sorted(self._states_of.items()) if len(states) > 1]
        self._nuisance = Nuisance()
        if groups:
            rows = np.concatenate([sides - sides.mean(axis=0) for sides in groups])
            rows = rows[:: -(-len(rows) // _NUISANCE_SAMPLES)]
            self._nuisance = Nuisance.fit(rows, _INBORN_SPREAD * _INBORN_VIEWS)

    def _estimate(self, things: set[int]) -> None:
        for thing in sorted(things):
            if not self._states_of[thing]:
                del self._states_of[thing]
                self._things.pop(thing, None)
                continue
            sides = self._sides(thing)
            centre = sides.mean(axis=0)
            spread = (2 * _scatter(sides) + _INBORN_SPREAD * _INBORN_VIEWS) / (len(sides) - 1 + _INBORN_VIEWS)
            self._things[thing] = _Thing(
                len(sides), spread, _scatter(unit_colours(sides)), not is_colourless(sides).all()
            )
            means = self._nuisance.damp(sides + np.float32(_TOWARDS_THING) * (centre - sides))
            rows = np.column_stack((means, (means * means).sum(axis=1)))
            for state, row in zip(sorted(self._states_of[thing]), rows, strict=True):
                self._means.set(state, row)
        known = self._things.values()
        self._knows_colour = any(thing.has_colour for thing in known)
        self._colour_spread = sum(2 * thing.colour_scatter for thing in known) / max(
            1, sum(thing.sides - 1 for thing in known)
        )
        ids = [*self._means.ids, _EMPTY, _UNKNOWN]
        self.chain.set_states(ids, [self._thing_of.get(state, state) for state in ids])


def _scatter(rows: Vector) -> float:
    return float(((rows - rows.mean(axis=0)) ** 2).sum())
