"""The ways an HMM learns: in batch, from a stream, and one sample at a time."""

import logging
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm import seeding
from brain.hmm.batch import baum_welch
from brain.hmm.family import Parameters
from brain.hmm.inference import Chain, Emit, sequence_starts
from brain.hmm.lanes import Floats, Ints
from brain.hmm.model import Model, generator
from brain.hmm.order import mended, with_best_order
from brain.hmm.samples import as_floats
from brain.hmm.settings import TUNING
from brain.hmm.stream import Stream

_log = logging.getLogger(__name__)


class LearningModel(Model):
    def fit(self, X: Any, lengths: ArrayLike | None = None) -> Self:
        """Batch EM. The parameters in `init_params` start afresh, and the rest from where they are."""
        recipe, present = self._recipe(), self._current()
        names = {"s": "startprob", "t": "transmat"} | recipe.family.letters
        replaced = [name for key, name in names.items() if key in self.init_params and name in present]
        given = {name: array for name, array in present.items() if name not in replaced}
        if not seeding.has_emissions(recipe, given):
            given.pop("state_ids", None)
        if replaced and self._evidence is None and not self._stream:
            _log.warning(
                "%s will be overwritten, as init_params is %r", "_, ".join(replaced) + "_", self.init_params
            )
        rows, starts = self._sequences(X, lengths, self._count_columns(given))
        given = seeding.checked(recipe, self._fitted_to(given, rows.shape[1]))
        rng = np.random.default_rng(self._new_seed())
        start = recipe.family.widened(seeding.seeded(recipe, given, rows, starts, rng), rows)
        if recipe.n_states is None:
            start = with_best_order(recipe, start, rows, starts)
        elif seeding.is_free(recipe, given) and self.n_iter > TUNING.trial_passes:  # Few passes mean few.
            start = mended(recipe, start, rows, starts)
        monitor = self.monitor_
        monitor.tol, monitor.n_iter, monitor.verbose, monitor.iter = self.tol, self.n_iter, self.verbose, 0
        monitor.history.clear()
        fitted = baum_welch(recipe, start, rows, starts, monitor, self.startprob_prior, self.transmat_prior)
        self._forget()
        self._parameters, self._evidence = fitted
        self._n_columns = rows.shape[1]
        return self

    def _fitted_to(self, given: Parameters, n_columns: int) -> Parameters:
        """`given`, with whatever in it was waiting to learn the number of columns."""
        return given

    def _new_seed(self) -> int:
        return int(generator(self.random_state).random() * 2**53)

    def _open_stream(self, X: Any) -> tuple[Stream, Floats]:
        if self._is_lent or self._stream is None or self._snapshot == {}:
            self._current()
            self._is_lent = False
        rows = self._rows(X, self._n_columns)
        if self._stream is None:
            recipe = self._recipe()
            given = seeding.checked(recipe, self._fitted_to(self._parameters, rows.shape[1]))
            stream = Stream(recipe, given, rows.shape[1], self._new_seed(), self._evidence)
            if not len(rows):
                return stream, rows
            self._stream, self._version, self._n_columns = stream, 0, rows.shape[1]
            self._parameters = seeding.with_chain(recipe, given) if stream.learner else given
            self._snapshot = self._scorer = None
        return self._stream, rows

    def partial_fit(self, X: Any, lengths: ArrayLike | None = None) -> Self:
        """Learn from more of the current sequence, or, given `lengths`, from whole sequences."""
        starts = None if lengths is None else sequence_starts(len(self.as_rows(X)), lengths)
        stream, rows = self._open_stream(X)
        if starts is None:
            stream.feed(rows)
        else:
            stream.replay(rows, starts)
            stream.is_at_start = True
        return self

    def reset_sequence(self) -> Self:
        """End the current sequence: the next sample begins a new one."""
        if self._stream:
            self._stream.is_at_start = True
        return self

    def step(self, x: Any) -> tuple[Floats, float]:
        """Filter one sample, then learn it. Returns the posterior, and the log-likelihood of its prediction.

        A model with no parameters has predicted nothing, so its very first sample is learned first.
        """
        stream, row = self._open_stream(as_floats(x).reshape(1, -1))
        is_blank = stream.learner is None and not stream.n_waiting
        if is_blank:
            stream.feed(row)
        _, chain, emit = self._ready()
        belief = self._belief(chain, emit)
        log_likelihood = chain.forward(emit, row, np.array([stream.is_at_start or is_blank]), belief)
        if not is_blank:
            stream.feed(row)
        self._filtered = stream.n_waiting, belief
        return np.exp(belief[: chain.n_states]), log_likelihood

    def classify_and_learn(self, X: Any) -> Ints:
        """`step` through X, and return the id of each sample's likeliest state.

        While the model is still choosing its start, its states mean nothing yet: the id is then -1.
        """
        stream, rows = self._open_stream(X)
        ids, at = np.full(len(rows), -1), 0
        if stream.learner is None:
            present = np.flatnonzero(~np.isnan(rows).all(axis=1))[: stream.room()]
            stream.feed(rows[present])
            at = present[-1] + 1 if stream.learner else len(rows)
        while at < len(rows):
            part = slice(at, at + stream.room())
            _, chain, emit = self._ready()
            belief, filtered = self._belief(chain, emit), np.empty((len(rows[part]), chain.n_states))
            starts = sequence_starts(len(filtered)) & stream.is_at_start
            chain.filter(emit, rows[part], starts, belief, filtered)
            ids[part], at = self.state_ids_[filtered.argmax(axis=1)], part.stop
            stream.feed(rows[part])
            self._filtered = stream.n_waiting, belief
        return ids

    def _belief(self, chain: Chain, emit: Emit) -> Floats:
        """The log-belief after the stream's last sample."""
        stream = self._stream
        assert stream is not None
        if self._filtered is None:
            self._filtered = 0, chain.new_belief()
            if stream.learner:
                self._filtered[1][: chain.n_states] = stream.learner.log_belief[: chain.n_states]
        n_done, belief = self._filtered[0], self._filtered[1].copy()
        if n_done < stream.n_waiting:
            rows, starts = stream.waiting()
            chain.filter(emit, rows[n_done:], starts[n_done:], belief)
        return belief
