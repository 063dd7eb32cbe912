"""Finds the number of states while learning: `n_components="auto"`.

A state is born when several samples are strangers to every state. Now and then a few splits and merges are
tried on a window of recent samples, and kept if they improve the Bayesian information criterion. States that
the window does not show are left alone, until they are all but forgotten and retire.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brain.hmm.family import Parameters, Recipe
from brain.hmm.inference import Chain, log_densities
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.settings import TUNING
from brain.hmm.stepwise import Stepwise


class _Trial(NamedTuple):
    """A model of the window. State k stems from the learner's state ``parents[k]``."""

    parameters: Parameters
    parents: Ints
    beliefs: Floats
    merit: float


class Growing:
    """A `Stepwise` learner whose states come and go."""

    def __init__(self, recipe: Recipe, parameters: Parameters, evidence: Floats | None = None) -> None:
        self._recipe = recipe
        self._inner = Stepwise(recipe, parameters, evidence)
        self._ids = parameters.get("state_ids", np.arange(len(parameters["startprob"]))).copy()
        next_id = int(parameters.get("next_id", self._ids.max() + 1))
        # The next state's id, and the samples learned at the last change and at the last review.
        self._counters = np.array([next_id, self.n_learned, self.n_learned])
        self._rows = parameters.get("window", np.empty((0, 0)))
        self._starts = parameters.get("window_starts", np.empty(0, dtype=np.bool_))

    @property
    def n_learned(self) -> int:
        return self._inner.n_learned

    @n_learned.setter
    def n_learned(self, value: int) -> None:
        self._inner.n_learned = value

    @property
    def log_belief(self) -> Floats:
        return self._inner.log_belief

    def carry_on(self, log_belief: Floats) -> None:
        self._inner.carry_on(log_belief)

    def block_length(self) -> int:
        return min(self._inner.block_length(), TUNING.longest_growing_block)

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None:
        rows = self._inner.emissions.screen(rows)
        self.remember(rows, starts)
        is_strange = self._inner.emissions.strangers(rows)
        if len(self._ids) < self._recipe.max_states and is_strange.any():
            if is_strange.sum() >= TUNING.birth_samples and self._give_birth(rows[is_strange]):
                is_strange = self._inner.emissions.strangers(rows)
            # Strangers would drag a state away from what it stands for. They wait in the window for a split.
            if is_strange.sum() < TUNING.birth_samples:
                rows = np.where(is_strange[:, None], np.nan, rows)
        self._inner.learn_screened(rows, starts, has_start)
        _, changed_at, reviewed_at = self._counters
        pause = min(TUNING.review_pause * (self.n_learned - changed_at), TUNING.longest_pause)
        if self.n_learned - reviewed_at >= max(pause, min(self.n_learned / 4, TUNING.window / 8)):
            self.review()

    def remember(self, rows: Floats, starts: Flags) -> None:
        size = max(TUNING.window, TUNING.window_per_state * len(self._ids))
        self._rows = np.vstack([self._rows.reshape(-1, rows.shape[1]), rows])[-size:]
        self._starts = np.append(self._starts, starts)[-size:]
        self._starts[0] = True

    def review(self, n_trials: int = TUNING.trials) -> bool:
        """Make the best change that can be found, if any. Returns whether there was one."""
        self._counters[2] = self.n_learned
        old, evidence = self._inner.parameters(), self._inner.evidence()
        counts = self._beliefs(old)[1].sum(axis=0)
        is_shown = counts >= min(TUNING.retire_weight, counts.max())
        if (is_spent := ~is_shown & (evidence < TUNING.retire_weight)).any():
            kept = np.flatnonzero(~is_spent)
            self._become(self._descended(old, kept), kept, evidence[kept])
            return True
        shown = np.flatnonzero(is_shown)
        present = self._tried(self._descended(old, shown), shown)
        # The window may speak for a state if it shows many samples of it, or most that there ever were.
        is_judged = counts >= np.minimum(TUNING.judged_samples, evidence / 2)
        trials = [*self._merges(present, n_trials, is_judged, evidence), *self._splits(present, n_trials)]
        best = max(trials, key=lambda trial: trial.merit, default=present)
        if best.merit <= present.merit:
            return False
        self._adopt(best, old, evidence, np.flatnonzero(~is_shown), is_judged)
        return True

    def _beliefs(self, parameters: Parameters) -> tuple[float, Floats]:
        r = len(parameters["startprob"])
        emit = self._recipe.family.emissions(parameters, "").emit
        return Chain(np.full(r, 1 / r), parameters["transmat"]).smooth(emit, self._rows, self._starts)

    def _penalty(self, parameters: Parameters) -> float:
        n_free = len(parameters["startprob"]) ** 2 + self._recipe.family.n_free(parameters)
        return float(0.5 * n_free * np.log(len(self._rows)))

    def _tried(self, parameters: Parameters, parents: Ints, beliefs: Floats | None = None) -> _Trial:
        learner = Stepwise(self._recipe, parameters, rows=self._rows)
        if beliefs is not None:
            learner.imitate(self._rows, beliefs)
        learner.rehearse(self._rows, self._starts, TUNING.trial_passes)
        parameters = learner.parameters()
        log_likelihood, beliefs = self._beliefs(parameters)
        return _Trial(parameters, parents, beliefs, log_likelihood - self._penalty(parameters))

    def _descended(self, parameters: Parameters, parents: Ints) -> Parameters:
        """Copies of the states `parents`. Twins share what led to their parent."""
        shares = 1 / np.bincount(parents)[parents]
        moves = parameters["transmat"][np.ix_(parents, parents)] * shares + TUNING.least_new_move
        start = parameters["startprob"][parents] * shares + TUNING.least_new_move
        chain = {"startprob": start / start.sum(), "transmat": moves / moves.sum(axis=1, keepdims=True)}
        return (
            parameters
            | chain
            | {name: parameters[name][parents] for name in self._recipe.family.letters.values()}
        )

    def _splits(self, present: _Trial, n_trials: int) -> Iterator[_Trial]:
        if len(self._ids) >= self._recipe.max_states:
            return
        family, r = self._recipe.family, len(present.parents)
        rng = np.random.default_rng(self._counters)
        labels = present.beliefs.argmax(axis=1)
        counts = np.bincount(labels, minlength=r)
        for state in np.argsort(-counts * rng.random(r))[:n_trials]:
            if counts[state] < 2 * TUNING.birth_samples:
                continue
            twins = np.append(np.arange(r), state)
            parent = self._descended(present.parameters, np.array([state]))
            for halves in family.splits(parent, self._rows[labels == state], rng):
                start = self._descended(present.parameters, twins)
                for name in family.letters.values():
                    start[name][[state, r]] = halves[name]
                yield self._tried(start, present.parents[twins])

    def _merges(self, present: _Trial, n_trials: int, is_judged: Flags, evidence: Floats) -> Iterator[_Trial]:
        r = len(present.parents)
        emit = self._recipe.family.emissions(present.parameters, "").emit
        claims = log_densities(emit, self._rows, r)
        claims = np.exp(np.maximum(claims, -1e300) - np.maximum(claims.max(axis=1, keepdims=True), -1e300))
        shared = present.beliefs.T @ claims / (present.beliefs.sum(axis=0)[:, None] + 1e-9)
        judged = is_judged[present.parents]
        pairs = [(i, j) for i in range(r) for j in range(i) if judged[i] and judged[j]]
        for pair in sorted(pairs, key=lambda pair: -shared[pair] - shared[pair[::-1]])[:n_trials]:
            gone, heir = sorted(pair, key=lambda state: evidence[present.parents[state]])
            kept = np.delete(np.arange(r), gone)
            beliefs = present.beliefs.copy()
            beliefs[:, heir] += beliefs[:, gone]
            trial = self._tried(
                self._descended(present.parameters, kept), present.parents[kept], beliefs[:, kept]
            )
            # Only part of the saving counts, so that a close call does not split and merge by turns.
            saving = self._penalty(present.parameters) - self._penalty(trial.parameters)
            yield trial._replace(merit=trial.merit - TUNING.merge_reluctance * saving)

    def _adopt(
        self, trial: _Trial, old: Parameters, evidence: Floats, absent: Ints, is_judged: Flags
    ) -> None:
        r, parents = len(trial.parents), np.append(trial.parents, absent)
        new = self._descended(old, parents)
        moves = new["transmat"][:r, :r]
        moves[:] = trial.parameters["transmat"] * moves.sum(axis=1, keepdims=True)
        is_twin = np.bincount(parents)[trial.parents] > 1
        refitted = np.flatnonzero(is_judged[trial.parents] | is_twin)
        for name in self._recipe.family.letters.values():
            new[name][refitted] = trial.parameters[name][refitted]
        evidence = evidence[parents]
        evidence[refitted] = trial.beliefs.sum(axis=0)[refitted]
        # Of two twins, the one that the window shows earlier is the old state, and the other is new.
        earliness = np.linspace(1.0, 0.0, len(trial.beliefs)) ** 2 @ trial.beliefs
        newcomer = min(np.flatnonzero(is_twin).tolist(), key=lambda state: earliness[state], default=None)
        self._become(new, parents, evidence, newcomer)
        self.carry_on(np.log(np.append(trial.beliefs[-1], np.zeros(len(absent))) + 1e-30))

    def _give_birth(self, strangers: Floats) -> bool:
        family, old = self._recipe.family, self._inner.parameters()
        r, seed = len(self._ids), family.seed(strangers, 1, None, np.random.default_rng(self.n_learned))
        before = log_densities(self._inner.emissions.emit, strangers, r)
        parents = np.append(np.arange(r), before.sum(axis=0).argmax())
        new = self._descended(old, parents)
        for name in family.letters.values():
            new[name][r] = seed[name][0]
        after = log_densities(family.emissions(new, "").emit, strangers, r + 1)[:, r]
        if (after - before.max(axis=1)).sum() <= self._penalty(new) - self._penalty(old):
            return False
        self._become(new, parents, np.append(self._inner.evidence(), TUNING.start_weight), r)
        return True

    def _become(self, new: Parameters, parents: Ints, evidence: Floats, newcomer: int | None = None) -> None:
        belief = np.exp(self._inner.log_belief[parents]) + 1e-30
        self._inner = Stepwise(self._recipe, new, evidence, self._rows, self.n_learned)
        self.carry_on(np.log(belief / belief.sum()))
        self._ids = self._ids[parents]
        if newcomer is not None:
            self._ids[newcomer] = self._counters[0]
            self._counters[0] += 1
        self._counters[1] = self.n_learned

    def _identities(self) -> Parameters:
        return {"state_ids": self._ids.copy(), "next_id": np.array(self._counters[0])}

    def parameters(self) -> Parameters:
        return self._inner.parameters() | self._identities()

    def memory(self) -> Parameters:
        return self._inner.memory() | {"counters": self._counters}

    def origin(self) -> Parameters:
        return (
            self._inner.origin() | self._identities() | {"window": self._rows, "window_starts": self._starts}
        )


def with_best_order(recipe: Recipe, start: Parameters, rows: Floats, starts: Flags) -> Parameters:
    """For batch EM: learn `rows` online from `start`, then review until nothing changes."""
    learner, at = Growing(recipe, start), 0
    while at < len(rows):
        block = slice(at, at + max(learner.block_length(), TUNING.warm_up_per_state))
        learner.learn(rows[block], starts[block], bool(starts[block].any()))
        at = block.stop
    for _ in range(recipe.max_states):
        if not learner.review(TUNING.final_trials):
            break
    return learner.parameters()
