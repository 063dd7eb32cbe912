"""Learners that rearrange their states, which no small step can do."""

from collections.abc import Iterator

import numpy as np

from brain.hmm.family import Parameters, Recipe
from brain.hmm.inference import log_densities
from brain.hmm.lanes import Flags, Floats
from brain.hmm.settings import TUNING
from brain.hmm.stepwise import Stepwise
from brain.hmm.storage import nested, under
from brain.hmm.window import Change, Review, best, case_of, descended, penalty, smoothed

_STRETCH = 250


class _Rearranging:
    """A `Stepwise` learner, and a window of its latest samples."""

    def __init__(self, recipe: Recipe, parameters: Parameters, inner: Stepwise) -> None:
        self._recipe, self._inner = recipe, inner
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

    def _window_size(self) -> int:
        return max(TUNING.window, TUNING.window_per_state * self._inner.chain.n_states)

    def _remember(self, rows: Floats, starts: Flags, size: int) -> None:
        self._rows = np.vstack([self._rows.reshape(-1, rows.shape[1]), rows])[-size:]
        self._starts = np.append(self._starts, starts)[-size:]
        self._starts[0] = True

    def _make(self, change: Change) -> None:
        belief = np.exp(self.log_belief[change.parents]) + TUNING.least_new_move
        self._inner = Stepwise(self._recipe, change.parameters, change.evidence, self._rows, self.n_learned)
        self.carry_on(np.log(belief / belief.sum()))

    def origin(self) -> Parameters:
        return self._inner.origin() | {"window": self._rows, "window_starts": self._starts}


class Growing(_Rearranging):
    """Finds the number of states: `n_components="auto"`.

    A state is born when several samples are strangers to every state. Now and then a few splits and merges
    are tried, and the best is made if it improves the window's Bayesian information criterion. A state that
    is all but forgotten retires.
    """

    def __init__(self, recipe: Recipe, parameters: Parameters, evidence: Floats | None = None) -> None:
        super().__init__(recipe, parameters, Stepwise(recipe, parameters, evidence))
        self._ids = parameters.get("state_ids", np.arange(len(parameters["startprob"]))).copy()
        self._next_id = int(parameters.get("next_id", self._ids.max() + 1))
        self._clock = np.array([self.n_learned] * 2)  # The samples learned at the last change, and review.

    def block_length(self) -> int:
        return min(self._inner.block_length(), TUNING.longest_growing_block)

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None:
        rows = self._inner.emissions.screen(rows)
        for_emissions = min(
            TUNING.window_per_parameter * self._inner.emissions.n_per_state, TUNING.long_window
        )
        self._remember(rows, starts, max(self._window_size(), for_emissions))
        is_strange = self._inner.emissions.strangers(rows)
        if len(self._ids) < self._recipe.max_states and is_strange.any():
            if is_strange.sum() >= TUNING.birth_samples and self._give_birth(rows[is_strange]):
                is_strange = self._inner.emissions.strangers(rows)
            # Strangers would drag a state away from what it stands for. They wait in the window for a split.
            if is_strange.sum() < TUNING.birth_samples:
                rows = np.where(is_strange[:, None], np.nan, rows)
        self._inner.learn_screened(rows, starts, has_start)
        since_change, since_review = self.n_learned - self._clock
        pause = min(TUNING.review_pause * since_change, TUNING.longest_pause)
        if since_review >= max(pause, len(self._rows) * TUNING.review_turnover):
            self.review()

    def review(self, n_trials: int = TUNING.trials) -> bool:
        """Make the best change that can be found, if any. Returns whether there was one."""
        self._clock[1] = self.n_learned
        review = Review(self._recipe, case_of(self._inner, self._rows, self._starts))
        present = review.present
        trials = [present]
        for merged in review.merges(n_trials):
            # Only part of the saving counts, so that a close call does not split and merge by turns.
            saving = review.penalty(present) - review.penalty(merged)
            trials.append(merged._replace(merit=merged.merit - TUNING.merge_reluctance * saving))
        if len(self._ids) < self._recipe.max_states:
            sizes = present.beliefs.sum(axis=0)
            trials += review.splits(present, np.argsort(-sizes * review.rng.random(len(sizes)))[:n_trials])
        chosen = best(trials) or present
        if chosen is present and not review.is_spent.any():
            return False
        self._make(review.change(chosen, np.flatnonzero(review.is_spent)))
        return True

    def _give_birth(self, strangers: Floats) -> bool:
        recipe, r, old = self._recipe, len(self._ids), self._inner.parameters()
        seed = recipe.family.seed(strangers, 1, None, np.random.default_rng(self.n_learned))
        before = log_densities(self._inner.emissions.emit, strangers, r)
        parents = np.append(np.arange(r), before.sum(axis=0).argmax())
        new = descended(recipe, old, parents)
        for name in recipe.family.letters.values():
            new[name][r] = seed[name][0]
        after = log_densities(recipe.family.emissions(new, "").emit, strangers, r + 1)[:, r]
        cost = penalty(recipe, new, len(self._rows)) - penalty(recipe, old, len(self._rows))
        if (after - before.max(axis=1)).sum() <= cost:
            return False
        self._make(Change(new, parents, np.append(self._inner.evidence(), TUNING.start_weight), r))
        return True

    def _make(self, change: Change) -> None:
        super()._make(change)
        self._ids = self._ids[change.parents]
        if change.newcomer is not None:
            self._ids[change.newcomer] = self._next_id
            self._next_id += 1
        self._clock[0] = self.n_learned

    def _identities(self) -> Parameters:
        return {"state_ids": self._ids.copy(), "next_id": np.array(self._next_id)}

    def parameters(self) -> Parameters:
        return self._inner.parameters() | self._identities()

    def memory(self) -> Parameters:
        return self._inner.memory() | {"clock": self._clock}

    def origin(self) -> Parameters:
        return super().origin() | self._identities()


class Mending(_Rearranging):
    """A fixed number of states, whose start was chosen from the first samples alone.

    Those may have missed a cluster, so that two states share one while another straddles two. At ever longer
    intervals, if a state looks too broad, this fills a window and tries to merge a pair and split that state.
    The first window may be untypical, so the change must win on a second. The trials run while that fills.
    """

    def __init__(self, recipe: Recipe, parameters: Parameters, inner: Stepwise) -> None:
        super().__init__(recipe, parameters, inner)
        self._next_look = np.array(parameters.get("next_look", 2 * inner.n_learned))
        self._open(under("case", parameters))

    def _open(self, case: Parameters) -> None:
        def trials() -> Iterator[Change | None]:
            yield from Review(self._recipe, case).swap()

        self._case, self._trials = case, trials() if case else iter(())
        self._change: Change | None = None

    def work_ahead(self) -> None:
        """Run one trial. When they run changes nothing but how long each call takes."""
        self._change = next(self._trials, self._change)

    def block_length(self) -> int:
        return self._inner.block_length()

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None:
        inner = self._inner
        rows = inner.emissions.screen(rows)
        inner.learn_screened(rows, starts, has_start)
        if inner.n_learned < int(self._next_look):
            return
        if self._case or len(self._rows) or self._recipe.family.suspects(inner.parameters())[1]:
            size = max(
                self._window_size() * TUNING.mending_features // max(rows.shape[1], TUNING.mending_features),
                TUNING.warm_up_per_state * inner.chain.n_states,
            )
            self._remember(rows, starts, size)
            if len(self._rows) < size:
                return
            has_mended = bool(self._case) and self._mend()
            self._open({} if self._case else case_of(inner, self._rows, self._starts))
            self._rows, self._starts = self._rows[:0].copy(), self._starts[:0].copy()
            if has_mended or self._case:
                return
        self._next_look[...] = inner.n_learned * TUNING.mending_growth

    def _mend(self) -> bool:
        *_, change = self._change, *self._trials
        if change is None:
            return False
        old = self.parameters()
        if "alphabets" in old:  # They may have grown since the first window.
            new = self._recipe.family.widened(change.parameters, old["alphabets"][None] - 1.0)
            change = change._replace(parameters=new)
        new_score, old_score = (
            smoothed(self._recipe, model, self._rows, self._starts)[0] for model in (change.parameters, old)
        )
        if new_score - old_score <= TUNING.mending_gain * len(self._rows):
            return False
        self._make(change)
        return True

    def parameters(self) -> Parameters:
        return self._inner.parameters()

    def memory(self) -> Parameters:
        return self._inner.memory()

    def origin(self) -> Parameters:
        return super().origin() | {"next_look": self._next_look} | nested("case", self._case)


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


def mended(recipe: Recipe, start: Parameters, rows: Floats, starts: Flags) -> Parameters:
    """`start`, after every merge and split that helps on stretches from all over `rows`."""
    stretch = np.arange(len(rows)) // _STRETCH
    is_taken = stretch % (1 + len(rows) // TUNING.rows_to_mend) == 0
    rows, starts = rows[is_taken], (starts | (np.diff(stretch, prepend=-1) > 0))[is_taken]
    parameters = start
    for _ in start["startprob"]:
        learner = Stepwise(recipe, parameters, rows=rows)
        learner.rehearse(rows, starts, TUNING.trial_passes)
        if not recipe.family.suspects(learner.parameters())[1]:
            break
        *_, change = Review(recipe, case_of(learner, rows, starts)).swap(TUNING.mending_gain)
        if change is None:
            break
        parameters = change.parameters
    return parameters
