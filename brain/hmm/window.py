"""Tries splits and merges of states on a window of recent samples."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from brain.hmm.family import Parameters, Recipe
from brain.hmm.inference import Chain, log_densities
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.settings import TUNING
from brain.hmm.stepwise import Stepwise
from brain.hmm.storage import nested, under


class Trial(NamedTuple):
    """A model of the window. Its state k stems from the learner's state ``parents[k]``."""

    parameters: Parameters
    parents: Ints
    beliefs: Floats
    merit: float  # The log-likelihood less the penalty: higher is better.


class Change(NamedTuple):
    """The learner's next states. All but `newcomer` carry on their parents' identities."""

    parameters: Parameters
    parents: Ints
    evidence: Floats
    newcomer: int | None = None


def descended(recipe: Recipe, parameters: Parameters, parents: Ints) -> Parameters:
    """Copies of the states `parents`. Twins share what led to their parent."""
    shares = 1 / np.bincount(parents)[parents]
    moves = parameters["transmat"][np.ix_(parents, parents)] * shares + TUNING.least_new_move
    start = parameters["startprob"][parents] * shares + TUNING.least_new_move
    chain = {"startprob": start / start.sum(), "transmat": moves / moves.sum(axis=1, keepdims=True)}
    return parameters | chain | {name: parameters[name][parents] for name in recipe.family.letters.values()}


def penalty(recipe: Recipe, parameters: Parameters, n_samples: int) -> float:
    """The Bayesian information criterion's, in nats."""
    r = len(parameters["startprob"])
    n_free = r * min(r, TUNING.moves_charged) + recipe.family.n_free(parameters)
    return float(0.5 * n_free * np.log(n_samples))


def smoothed(recipe: Recipe, parameters: Parameters, rows: Floats, starts: Flags) -> tuple[float, Floats]:
    """The log-likelihood and beliefs of rows that may begin in any state."""
    r, emit = len(parameters["startprob"]), recipe.family.emissions(parameters, "").emit
    return Chain(np.full(r, 1 / r), parameters["transmat"]).smooth(emit, rows, starts)


def best(trials: Iterable[Trial]) -> Trial | None:
    return max(trials, key=lambda trial: trial.merit, default=None)


def case_of(learner: Stepwise, rows: Floats, starts: Flags) -> Parameters:
    """All that a review depends on, as arrays that later learning leaves alone."""
    case = {"rows": rows, "starts": starts, "n_learned": np.array(learner.n_learned)}
    return case | {"evidence": learner.evidence()} | nested("parameters", learner.parameters())


class Review:
    """What a case's rows say of its states. Those that the rows do not show are left as they are."""

    def __init__(self, recipe: Recipe, case: Parameters) -> None:
        self._recipe, self._rows, self._starts = recipe, case["rows"], case["starts"]
        self._old, self._evidence = under("parameters", case), case["evidence"]
        self.rng = np.random.default_rng(int(case["n_learned"]))
        counts = smoothed(recipe, self._old, self._rows, self._starts)[1].sum(axis=0)
        self._is_shown = counts >= min(TUNING.retire_weight, counts.max())
        self.is_spent = ~self._is_shown & (self._evidence < TUNING.retire_weight)
        # The window may speak for a state if it shows many samples of it, or most that there ever were.
        self._is_judged = counts >= np.minimum(TUNING.judged_samples, self._evidence / 2)
        shown = np.flatnonzero(self._is_shown)
        self.present = self._tried(descended(recipe, self._old, shown), shown)

    def penalty(self, trial: Trial) -> float:
        return penalty(self._recipe, trial.parameters, len(self._rows))

    def _tried(self, parameters: Parameters, parents: Ints, beliefs: Floats | None = None) -> Trial:
        learner = Stepwise(self._recipe, parameters, rows=self._rows)
        if beliefs is not None:
            learner.imitate(self._rows, beliefs)
        learner.rehearse(self._rows, self._starts, TUNING.trial_passes)
        parameters = learner.parameters()
        log_likelihood, beliefs = smoothed(self._recipe, parameters, self._rows, self._starts)
        merit = log_likelihood - penalty(self._recipe, parameters, len(self._rows))
        return Trial(parameters, parents, beliefs, merit)

    def splits(self, trial: Trial, states: Iterable[int], n_ways: int | None = None) -> Iterator[Trial]:
        recipe, r, labels = self._recipe, len(trial.parents), trial.beliefs.argmax(axis=1)
        for state in states:
            rows = self._rows[labels == state]
            if len(rows) >= 2 * TUNING.birth_samples:
                twins = np.append(np.arange(r), state)
                parent = descended(recipe, trial.parameters, np.array([state]))
                for halves in recipe.family.splits(parent, rows, self.rng)[:n_ways]:
                    start = descended(recipe, trial.parameters, twins)
                    for name in recipe.family.letters.values():
                        start[name][[state, r]] = halves[name]
                    yield self._tried(start, trial.parents[twins])

    def merges(self, n_trials: int) -> Iterator[Trial]:
        """Of the pairs whose emissions would most readily take each other's samples."""
        parameters, parents, beliefs, _ = self.present
        r, emit = len(parents), self._recipe.family.emissions(parameters, "").emit
        claims = np.maximum(log_densities(emit, self._rows, r), -1e300)
        claims = np.exp(claims - claims.max(axis=1, keepdims=True))
        shared = beliefs.T @ claims / (beliefs.sum(axis=0)[:, None] + 1e-9)
        judged = np.flatnonzero(self._is_judged[parents]).tolist()
        pairs = [(i, j) for i in judged for j in judged if i < j]
        for pair in sorted(pairs, key=lambda pair: -shared[pair] - shared[pair[::-1]])[:n_trials]:
            gone, heir = sorted(pair, key=lambda state: self._evidence[parents[state]])
            kept, joined = np.delete(np.arange(r), gone), beliefs.copy()
            joined[:, heir] += joined[:, gone]
            yield self._tried(descended(self._recipe, parameters, kept), parents[kept], joined[:, kept])

    def change(self, trial: Trial, retired: Ints) -> Change:
        """`trial`, and the states that the window does not show, but for `retired`."""
        r = len(trial.parents)
        parents = np.append(trial.parents, np.setdiff1d(np.flatnonzero(~self._is_shown), retired))
        new = descended(self._recipe, self._old, parents)
        moves = new["transmat"][:r, :r]
        moves[:] = trial.parameters["transmat"] * moves.sum(axis=1, keepdims=True)
        is_twin = np.bincount(parents)[trial.parents] > 1
        refitted = np.flatnonzero(self._is_judged[trial.parents] | is_twin)
        for name in self._recipe.family.letters.values():
            new[name][refitted] = trial.parameters[name][refitted]
        evidence = self._evidence[parents]
        evidence[refitted] = trial.beliefs.sum(axis=0)[refitted]
        # Of two twins, the one that the window shows earlier is the old state, and the other is new.
        earliness = np.linspace(1.0, 0.0, len(trial.beliefs)) ** 2 @ trial.beliefs
        newcomer = min(np.flatnonzero(is_twin).tolist(), key=lambda state: earliness[state], default=None)
        return Change(new, parents, evidence, newcomer)

    def swap(self, least_gain: float = 0.0) -> Iterator[Change | None]:
        """Merge a pair, or retire a spent state, and split another, if that gains so many nats a sample.

        Yields None between trials, so that a caller can pause, and last the change if there is one.
        """
        yield None
        retired = np.flatnonzero(self.is_spent)[:1]
        smaller = self.present if len(retired) else best(self.merges(1))
        if smaller is None:
            return
        yield None
        broadest = self._recipe.family.suspects(smaller.parameters)[0]
        trials = []
        for trial in self.splits(smaller, broadest[: TUNING.trials], n_ways=1):
            trials.append(trial)
            yield None
        swapped = best(trials)
        if swapped is None or swapped.merit <= self.present.merit + least_gain * len(self._rows):
            return
        new, parents, evidence, newcomer = self.change(swapped, retired)
        places = parents.copy()  # Every state keeps its index, and the newcomer takes the one set free.
        places[newcomer] = np.setdiff1d(np.arange(len(parents)), parents)[0]
        order = np.argsort(places)
        yield Change(descended(self._recipe, new, order), parents[order], evidence[order])
