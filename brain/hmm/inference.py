"""Filtering, smoothing and Viterbi decoding on arrays of log-likelihoods. Nothing here knows an emission.

>>> start, moves = [0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]]
>>> log_density = np.log([[0.1, 0.6], [0.4, 0.3], [0.5, 0.1]])
>>> viterbi(log_density, start, moves)[1]
array([1, 0, 0])
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm import chain_kernels
from brain.hmm.lanes import LANES, Flags, Floats, Ints, from_tiles, padded, to_tiles, zeros

# Writes the log-densities of some samples to the first rows of a [sample, lane] array, -inf in spare lanes.
Emit = Callable[[Floats, Floats], None]

_NO_TRANSITIONS = np.zeros((0, 0, LANES))
_CACHED_VALUES = 16_384


def sequence_starts(n_samples: int, lengths: ArrayLike | None = None) -> Flags:
    """Mark the first sample of each sequence."""
    starts = np.zeros(n_samples, dtype=np.bool_)
    if lengths is None:
        starts[:1] = True
        return starts
    sizes = np.atleast_1d(lengths)
    if sizes.ndim != 1 or (sizes < 0).any() or (sizes % 1).any() or sizes.sum() != n_samples:
        raise ValueError(f"lengths must be whole numbers that sum to the {n_samples} samples, not {sizes}")
    starts[(np.cumsum(sizes) - sizes)[sizes > 0].astype(np.int64)] = True
    return starts


class Chain:
    """A Markov chain laid out for the kernels, with their scratch memory.

    Methods that take `log_belief` continue from it, and leave in it the belief after their last sample.
    """

    def __init__(self, startprob: Floats, transmat: Floats) -> None:
        self.n_states = len(startprob)
        self.n_lanes = padded(self.n_states)
        self.log_start = np.full(self.n_lanes, -np.inf)
        self.set_start(startprob)
        self.set_transmat(transmat)
        self.chunk_rows = max(256, _CACHED_VALUES // self.n_lanes)
        self._capacity = -1
        self._in_logs = False

    def set_start(self, startprob: Floats) -> None:
        with np.errstate(divide="ignore"):
            self.log_start[: self.n_states] = np.log(startprob)

    def set_transmat(self, transmat: Floats) -> None:
        self.outgoing = to_tiles(transmat, self.n_lanes)
        self.incoming = to_tiles(transmat.T, self.n_lanes)

    def with_own_scratch(self) -> "Chain":
        """The same chain, for a caller that may run beside others."""
        twin = object.__new__(Chain)
        vars(twin).update(vars(self), _capacity=-1)
        return twin

    def transmat(self) -> Floats:
        return np.ascontiguousarray(from_tiles(self.outgoing, self.n_states)[:, : self.n_states])

    def new_belief(self) -> Floats:
        return self.log_start.copy()

    def _reserve(self, n_rows: int) -> None:
        if n_rows > self._capacity:
            self._capacity = n_rows = n_rows + min(n_rows // 2, self.chunk_rows)
            # Rows a power of two apart would compete for the same few lines of cache.
            width = self.n_lanes + (LANES if self.n_lanes % 64 == 0 else 0)
            self._density, self._filtered, self._scaled = (zeros(n_rows + 1, width) for _ in range(3))
            self._scales = np.empty(n_rows + 1)

    def forward(self, emit: Emit, rows: Floats, starts: Flags, log_belief: Floats) -> float:
        """Filter `rows` in one piece, and return their log-likelihood."""
        self._reserve(len(rows))
        emit(rows, self._density)
        log_likelihood = chain_kernels.forward(
            self._density,
            starts,
            self.log_start,
            self.incoming,
            self.n_states,
            log_belief,
            self._filtered,
            self._scaled,
            self._scales,
        )
        self._in_logs = math.isnan(log_likelihood)
        if self._in_logs:
            return chain_kernels.forward_in_logs(
                self._density,
                starts,
                self.log_start,
                self.transmat(),
                log_belief,
                self._filtered,
                self._scaled,
            )
        return log_likelihood

    def backward(self, starts: Flags, transitions: Floats = _NO_TRANSITIONS) -> Floats:
        """After `forward`: scratch whose first rows are the smoothed beliefs. Adds to tiled `transitions`."""
        if self._in_logs:
            counts = np.zeros((self.n_states, self.n_states))
            self._density[: len(starts)] = 0.0
            chain_kernels.backward_in_logs(
                starts, self.transmat(), self._filtered, self._scaled, self._density, counts
            )
            if len(transitions):
                transitions += to_tiles(counts, self.n_lanes)
        else:
            chain_kernels.backward(
                starts,
                self.outgoing,
                self.n_states,
                self._filtered,
                self._scaled,
                self._scales,
                self._density,
                transitions,
            )
        return self._density

    def filter(
        self, emit: Emit, rows: Floats, starts: Flags, log_belief: Floats, out: Floats | None = None
    ) -> float:
        """The log-likelihood of any number of rows, in constant memory. Filtered beliefs go to `out`."""
        log_likelihood = 0.0
        for first in range(0, len(rows), self.chunk_rows):
            part = slice(first, first + self.chunk_rows)
            log_likelihood += self.forward(emit, rows[part], starts[part], log_belief)
            if out is not None:
                after = slice(1, len(out[part]) + 1)
                beliefs = self._filtered[after, : self.n_states]
                out[part] = np.exp(beliefs) if self._in_logs else beliefs * self._scales[after, None]
        return log_likelihood

    def whole_sequences(self, starts: Flags) -> list[slice]:
        """Cut the samples into pieces of about `chunk_rows`, only where a sequence begins."""
        firsts = np.flatnonzero(starts)
        cuts = firsts[np.unique(firsts // self.chunk_rows, return_index=True)[1]].tolist()
        return [slice(first, last) for first, last in zip(cuts, [*cuts[1:], len(starts)], strict=True)]

    def smooth(
        self, emit: Emit, rows: Floats, starts: Flags, transitions: Floats = _NO_TRANSITIONS
    ) -> tuple[float, Floats]:
        """The log-likelihood, and each sample's belief given its whole sequence."""
        log_likelihood, smoothed = 0.0, np.empty((len(rows), self.n_states))
        for part in self.whole_sequences(starts):
            log_likelihood += self.forward(emit, rows[part], starts[part], self.new_belief())
            smoothed[part] = self.backward(starts[part], transitions)[: len(rows[part]), : self.n_states]
        return log_likelihood, smoothed

    def viterbi(self, emit: Emit, rows: Floats, starts: Flags) -> tuple[float, Ints]:
        """The likeliest path's log-probability, and the path."""
        with np.errstate(divide="ignore"):
            log_incoming = np.log(self.incoming, out=zeros(*self.incoming.shape))
        best = zeros(4, self.n_lanes)
        came_from = np.empty((len(rows), self.n_states), dtype=np.uint16)
        self._reserve(min(len(rows), self.chunk_rows))
        for first in range(0, len(rows), self.chunk_rows):
            part = slice(first, first + self.chunk_rows)
            emit(rows[part], self._density)
            chain_kernels.viterbi_forward(
                self._density, starts[part], self.log_start, log_incoming, best, came_from[part]
            )
        end = int(best[0, : self.n_states].argmax())
        path = np.empty(len(rows), dtype=np.int64)
        chain_kernels.viterbi_backward(came_from, end, path)
        return float(best[0, end] + best[3, 0]), path


def log_densities(emit: Emit, rows: Floats, n_states: int) -> Floats:
    """What `emit` makes of `rows`, as ``[sample, state]``."""
    lanes = np.empty((len(rows), padded(n_states)))
    emit(rows, lanes)
    return lanes[:, :n_states]


def _copy_density(log_density: Floats, out: Floats) -> None:
    """The `Emit` of samples that are log-densities already."""
    n_samples, n_states = log_density.shape
    out[:n_samples, :n_states] = log_density
    out[:n_samples, n_states:] = -np.inf


def _prepare(
    log_density: ArrayLike, startprob: ArrayLike, transmat: ArrayLike
) -> tuple[Chain, Floats, Flags]:
    rows, start, moves = (np.asarray(array, dtype=np.float64) for array in (log_density, startprob, transmat))
    if rows.ndim != 2 or not rows.size or start.shape != rows.shape[1:] or moves.shape != start.shape * 2:
        raise ValueError(
            "expected shapes (samples, states), (states,) and (states, states), "
            f"got {rows.shape}, {start.shape} and {moves.shape}"
        )
    if not rows.max() < np.inf:
        raise ValueError("log-densities must not be NaN or +inf")
    return Chain(start, moves), rows, sequence_starts(len(rows))


class Posteriors(NamedTuple):
    log_likelihood: float
    smoothed: Floats  # [sample, state]
    transitions: Floats  # [from, to]: the expected number of each move


def forward(log_density: ArrayLike, startprob: ArrayLike, transmat: ArrayLike) -> tuple[float, Floats]:
    """The log-likelihood of one sequence of ``[sample, state]`` log-densities, and its filtered beliefs."""
    chain, rows, starts = _prepare(log_density, startprob, transmat)
    filtered = np.empty(rows.shape)
    return chain.filter(_copy_density, rows, starts, chain.new_belief(), filtered), filtered


def forward_backward(log_density: ArrayLike, startprob: ArrayLike, transmat: ArrayLike) -> Posteriors:
    """Smooth one sequence of ``[sample, state]`` log-densities."""
    chain, rows, starts = _prepare(log_density, startprob, transmat)
    counts = zeros(*chain.outgoing.shape)
    log_likelihood, smoothed = chain.smooth(_copy_density, rows, starts, counts)
    return Posteriors(log_likelihood, smoothed, from_tiles(counts, chain.n_states)[:, : chain.n_states])


def viterbi(log_density: ArrayLike, startprob: ArrayLike, transmat: ArrayLike) -> tuple[float, Ints]:
    """The log-probability of the likeliest path through ``[sample, state]`` log-densities, and the path."""
    chain, rows, starts = _prepare(log_density, startprob, transmat)
    return chain.viterbi(_copy_density, rows, starts)


def stationary_distribution(transmat: Floats) -> Floats:
    """The share of time spent in each state in the long run. Closed classes of states each get some."""
    n_states = len(transmat)
    equations = np.vstack([transmat.T - np.eye(n_states), np.ones(n_states)])
    shares = np.maximum(np.linalg.lstsq(equations, np.eye(n_states + 1)[-1])[0], 0.0)
    return np.asarray(shares / shares.sum())
