"""Sight's HMM: a state for each view of each thing, one for an unknown thing and one for an empty view."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from brain.hmm.sticky import StickyChain
from brain.rows import Rows
from brain.senses.appearance import is_colourless, with_colour_of, without_colour
from brain.senses.filing import Filing
from brain.senses.posterior import likeliest
from brain.senses.settings import SightSettings
from brain.store import Store
from protocols.mind import Matrix, Regrouping

Vector = NDArray[np.float32]

_EMPTY, _UNKNOWN = -2, -1
_NUISANCE_DIRECTIONS = 64
_NUISANCE_SAMPLES = 1000
_NUISANCE_SHRINKAGE = 0.01  # Of the variance within things: weaker directions are left alone.
_REFIT_GROWTH = 0.15
_TOWARDS_THING = 0.5  # How far each view's mean is drawn to its thing's, which mutes a view filed wrongly.
_INBORN_SPREAD, _INBORN_VIEWS = 0.7, 2  # The mean squared distance between two views of one thing.
# Views that spread further than one thing's do are of a kind, whose next member may lie further out.
_ONE_THING_SPREAD, _KIND_REACH = 0.52, 1.2
_BUILTIN_REACH = 1.25  # Histograms jump further than an encoder when a thing turns to a new side.
_UNSEEN_SIDES = 0.3  # An encoder needs such an allowance only while a thing has few views.
_NEAREST = 0.005  # JPEG alone moves a view about this far.


class ViewModel:
    """The states share one covariance, learned from how each thing's views differ among themselves."""

    def __init__(self, settings: SightSettings, store: Store, *, pretrained: bool = False) -> None:
        self._settings, self._store = settings, store
        self._reach = settings.unknown_spread * (1.0 if pretrained else _BUILTIN_REACH)
        self._unseen_sides = _UNSEEN_SIDES if pretrained else 0.0
        self._samples = Rows()
        for sample, features in store.all("view", Matrix).items():
            self._samples.set(sample, features.array[0])
        self._filing = Filing(store)
        self._thing_of = store.all("thing of", int)
        self._states_of: dict[int, set[int]] = defaultdict(set)
        for state, thing in self._thing_of.items():
            self._states_of[thing].add(state)
        self._spreads: dict[int, float] = {}
        self._means = Rows()  # Whitened; the last column is the squared length.
        self._nuisance = self._damped = np.empty((0, 0), np.float32)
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
        features = self._comparable(features)
        whitened = self._whiten(features)
        distances = self._means.matrix @ np.append(-2 * whitened, np.float32(1)) + whitened @ whitened
        distances = np.maximum(distances, 0, dtype=np.float64) + _NEAREST
        best = int(distances.argmin())
        odds[:_EMPTY] = (distances[best] / distances) ** self._settings.sharpness
        # The learned covariance discounts whatever taught things vary in, so it cannot judge an untaught one.
        thing = self._thing_of[self._means.ids[best]]
        views = self._views(thing)
        nearest = float(((views - features) ** 2).sum(axis=1).min())
        spread = self._spreads[thing]
        reach = self._reach * spread + _KIND_REACH * max(0.0, spread - _ONE_THING_SPREAD)
        strangeness = nearest / (reach + self._unseen_sides / len(views))
        odds[_UNKNOWN] = odds.sum() * min(strangeness, 10.0) ** self._settings.sharpness
        return np.asarray(odds / odds.max())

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
            likelihoods[_EMPTY:].sum() + likelihoods.sum() / (len(self._spreads) + 2)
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
        if self._added_since_fit > _REFIT_GROWTH * len(self._samples):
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

    def _views(self, thing: int) -> Vector:
        states = sorted(self._states_of[thing])
        return self._samples.of([sample for state in states for sample in self._filing.samples_of(state)])

    def _fit_covariance(self) -> None:
        """Find the directions in which one thing's views differ most, and how much to damp each."""
        self._added_since_fit = 0
        groups = [self._views(thing) for thing, states in sorted(self._states_of.items()) if states]
        deviations = [views - views.mean(axis=0) for views in groups if len(views) > 1]
        self._nuisance = self._damped = np.empty((0, 0), np.float32)
        if not deviations:
            return
        rows = np.concatenate(deviations)
        rows = rows[:: -(-len(rows) // _NUISANCE_SAMPLES)]
        few = len(rows) < rows.shape[1]
        scatter, vectors = np.linalg.eigh(rows @ rows.T if few else rows.T @ rows)
        floor = _NUISANCE_SHRINKAGE * (scatter.sum() + _INBORN_SPREAD * _INBORN_VIEWS)
        scatter, vectors = (
            np.maximum(scatter[-_NUISANCE_DIRECTIONS:], 1e-6),
            vectors[:, -_NUISANCE_DIRECTIONS:],
        )
        self._nuisance = rows.T @ vectors / np.sqrt(scatter) if few else np.ascontiguousarray(vectors)
        self._damped = (self._nuisance * (1 - np.sqrt(floor / (floor + scatter)))).T

    def _whiten(self, features: Vector) -> Vector:
        return features - (features @ self._nuisance) @ self._damped if self._nuisance.size else features

    def _estimate(self, things: set[int]) -> None:
        for thing in sorted(things):
            states = sorted(self._states_of[thing])
            if not states:
                del self._states_of[thing]
                self._spreads.pop(thing, None)
                continue
            views = self._views(thing)
            centre = views.mean(axis=0)
            scatter = 2 * float(((views - centre) ** 2).sum())
            self._spreads[thing] = (scatter + _INBORN_SPREAD * _INBORN_VIEWS) / (
                len(views) - 1 + _INBORN_VIEWS
            )
            sizes = np.array([len(self._filing.samples_of(state)) for state in states])
            means = np.asarray(np.add.reduceat(views, np.cumsum(sizes) - sizes) / sizes[:, None], np.float32)
            means = self._whiten(means + np.float32(_TOWARDS_THING) * (centre - means))
            for state, row in zip(states, np.column_stack((means, (means * means).sum(axis=1))), strict=True):
                self._means.set(state, row)
        self._knows_colour = any(not is_colourless(view) for view in self._samples.matrix)
        ids = [*self._means.ids, _EMPTY, _UNKNOWN]
        self.chain.set_states(ids, [self._thing_of.get(state, state) for state in ids])
