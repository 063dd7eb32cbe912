"""A growing bank of left-to-right Gaussian HMMs, all scored in one matrix product.

A path may skip a state, and may start late or end early at a cost, as when a word is clipped. Before and
after it lies clutter: frames that belong to no model, each at a cost that the caller gives.
Each state's variances are shrunk towards those of the whole bank, so one example makes a usable model.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brain.jit import kernel

Frames = NDArray[np.float32]

LOG_SKIP = -8.0
LOG_CLIPPED = -6.0  # For each state that is left out at either end.
CLUTTER = -1
_FEWEST_STATES, _MOST_STATES = 4, 48
_ALIGNMENTS = 3
_STATE_PRIOR_FRAMES = 30.0
_BANK_PRIOR_FRAMES = 200.0


class Statistics(NamedTuple):
    """What one model has seen. Each array has a row per state."""

    frames: Frames
    """One column: the frames spent in the state."""
    visits: Frames
    """One column: the examples that passed through it."""
    means: Frames
    scatter: Frames
    """Squared deviations from the mean, summed."""


class Example(NamedTuple):
    frames: Frames
    clutter_cost: Frames
    """For each frame: how far, in nats, taking it for clutter trails its likeliest state."""


class _Parameters(NamedTuple):
    weights: Frames  # [x², x, 1] @ weights is each state's log-density.
    log_stay: Frames
    log_leave: Frames
    bounds: NDArray[np.int64]  # Model i has states bounds[i] to bounds[i + 1].


class Bank:
    def __init__(self, inborn_variances: Frames, frames_per_state: float) -> None:
        self.models: dict[int, Statistics] = {}
        self._inborn_variances = inborn_variances
        self._frames_per_state = frames_per_state
        self._tied_scatter, self._tied_frames = np.zeros(len(inborn_variances)), 0.0
        self._parameters_of = lru_cache(2)(self._join)

    def put(self, model: int, statistics: Statistics | None) -> None:
        """Set a model, or with None remove it."""
        for sign, each in (-1, self.models.pop(model, None)), (+1, statistics):
            if each is not None:
                scatter, evidence = _repeated(each)
                self._tied_scatter += sign * scatter.sum(axis=0, dtype=np.float64)
                self._tied_frames += sign * float(evidence.sum())
        if statistics is not None:
            self.models[model] = statistics
        self._parameters_of.cache_clear()

    def estimate(self, examples: Sequence[Example]) -> Statistics:
        """Viterbi training, from an even split of each example."""
        lengths = [len(example.frames) for example in examples]
        n_states = round(sorted(lengths)[len(lengths) // 2] / self._frames_per_state)
        n_states = min(max(n_states, _FEWEST_STATES), _MOST_STATES)
        frames, clutter_cost = (np.concatenate(part) for part in zip(*examples, strict=True))
        expanded = _expand(frames)
        ends = np.cumsum([0, *lengths])
        path = np.concatenate([np.arange(length) * n_states // length for length in lengths])
        for _ in range(_ALIGNMENTS):
            model = _gather(expanded, path, ends, n_states)
            scatter, evidence = _repeated(model)
            own = _parameters([model], self._tied(scatter.sum(axis=0), float(evidence.sum())))
            _align(*_densities(expanded, clutter_cost, own), own.log_stay, own.log_leave, ends, path)
        return _gather(expanded, path, ends, n_states)

    def log_likelihoods(self, example: Example, models: Sequence[int]) -> NDArray[np.float64]:
        """Of the best path through each of these models."""
        bank = self._parameters_of(tuple(models))
        densities = _densities(_expand(example.frames), example.clutter_cost, bank)
        return _score(*densities, bank.log_stay, bank.log_leave, bank.bounds)

    def locate(self, example: Example, models: Sequence[int]) -> tuple[int, NDArray[np.int64]]:
        """The likeliest of these models, and the frames that its best path does not take for clutter."""
        bank, path = self._parameters_of(tuple(models)), np.empty(len(example.frames), np.int64)
        log_density, log_clutter = _densities(_expand(example.frames), example.clutter_cost, bank)
        best = int(_score(log_density, log_clutter, bank.log_stay, bank.log_leave, bank.bounds).argmax())
        states = slice(*bank.bounds[best : best + 2])
        own, ends = np.ascontiguousarray(log_density[:, states]), np.array([0, len(path)])
        _align(own, log_clutter, bank.log_stay[states], bank.log_leave[states], ends, path)
        return models[best], np.flatnonzero(path != CLUTTER)

    def _tied(self, scatter: NDArray[np.floating], frames: float) -> Frames:
        tied = (scatter + _BANK_PRIOR_FRAMES * self._inborn_variances) / (frames + _BANK_PRIOR_FRAMES)
        return np.asarray(tied, np.float32)

    def _join(self, models: tuple[int, ...]) -> _Parameters:
        tied = self._tied(self._tied_scatter, self._tied_frames)
        return _parameters([self.models[model] for model in models], tied)


def _densities(expanded: Frames, clutter_cost: Frames, bank: _Parameters) -> tuple[Frames, Frames]:
    """Of each frame: under each state, and as clutter."""
    log_density = expanded @ bank.weights
    return log_density, log_density.max(axis=1) - clutter_cost


def _expand(frames: Frames) -> Frames:
    return np.hstack((frames * frames, frames, np.ones((len(frames), 1), np.float32)))


def _gather(expanded: Frames, path: NDArray[np.int64], ends: NDArray[np.int64], n_states: int) -> Statistics:
    n_features = expanded.shape[1] // 2
    sums = np.eye(n_states + 1, n_states, dtype=np.float32)[path].T @ expanded
    squares, totals, frames = sums[:, :n_features], sums[:, n_features:-1], sums[:, -1:]
    # A state that every path skips rests on the word's mean.
    means = (totals + 1e-3 * totals.sum(axis=0) / frames.sum()) / (frames + 1e-3)
    entered = np.diff(path, prepend=-1) != 0
    entered[ends[:-1]] = True
    visits = np.bincount(path[entered & (path != CLUTTER)], minlength=n_states).astype(np.float32)[:, None]
    return Statistics(frames, visits, means, np.maximum(squares - totals * means, 0))


def _repeated(model: Statistics) -> tuple[Frames, Frames]:
    """Each state's scatter, and the frames that it is evidence of.

    Frames of one visit share its speaker and its moment: only further visits show how a state varies.
    """
    repeated = (model.visits > 1).astype(np.float32)
    return repeated * model.scatter, repeated * model.frames * (1 - 1 / np.maximum(model.visits, 1))


def _parameters(models: Sequence[Statistics], tied: Frames) -> _Parameters:
    joined = Statistics(*(np.concatenate(part) for part in zip(*models, strict=True)))
    (frames, visits, means, _), (scatter, evidence) = joined, _repeated(joined)
    variances = (scatter + _STATE_PRIOR_FRAMES * tied) / (evidence + _STATE_PRIOR_FRAMES)
    constant = -0.5 * (means * means / variances + np.log(2 * np.pi * variances)).sum(axis=1, keepdims=True)
    leave = ((visits + 1) / (frames + 3)).ravel()
    return _Parameters(
        np.hstack((-0.5 / variances, means / variances, constant), dtype=np.float32).T,
        np.log1p(-leave),
        np.log(leave),
        np.cumsum([0, *(len(model.frames) for model in models)]),
    )


@kernel
def _best_path(
    log_density: Frames,
    log_clutter: Frames,
    log_stay: Frames,
    log_leave: Frames,
    first: int,
    last: int,
    steps: NDArray[np.int8],
) -> tuple[float, int, int]:
    """Viterbi over states `first` to `last`: the best log-probability, and the frame and state where it ends.

    best[t, j] = log_density[t, j] + max(stay in j, come from j - 1, skip from j - 2, enter after clutter).
    `steps` records which.
    """
    n_states = last - first
    best = np.full(n_states, -1e30)
    all_clutter, ended, end_frame, end_state = 0.0, -1e30, 0, 0
    for t in range(len(log_density)):
        ended += log_clutter[t]
        for j in range(n_states - 1, -1, -1):
            score, step = best[j] + log_stay[first + j], 0
            for back in range(1, min(j, 2) + 1):
                arriving = best[j - back] + log_leave[first + j - back] + (back - 1) * LOG_SKIP
                if arriving > score:
                    score, step = arriving, back
            if all_clutter + j * LOG_CLIPPED > score:
                score, step = all_clutter + j * LOG_CLIPPED, CLUTTER
            best[j], steps[t, j] = score + log_density[t, first + j], step
            if best[j] + (n_states - 1 - j) * LOG_CLIPPED > ended:
                ended, end_frame, end_state = best[j] + (n_states - 1 - j) * LOG_CLIPPED, t, j
        all_clutter += log_clutter[t]
    return ended, end_frame, end_state


@kernel
def _score(
    log_density: Frames, log_clutter: Frames, log_stay: Frames, log_leave: Frames, bounds: NDArray[np.int64]
) -> NDArray[np.float64]:
    scores = np.empty(len(bounds) - 1)
    steps = np.empty((len(log_density), _MOST_STATES), np.int8)
    for model in range(len(scores)):
        first, last = bounds[model], bounds[model + 1]
        scores[model] = _best_path(log_density, log_clutter, log_stay, log_leave, first, last, steps)[0]
    return scores


@kernel
def _align(
    log_density: Frames,
    log_clutter: Frames,
    log_stay: Frames,
    log_leave: Frames,
    ends: NDArray[np.int64],
    path: NDArray[np.int64],
) -> None:
    """Overwrite `path` with each example's best states."""
    steps = np.empty((len(log_density), _MOST_STATES), np.int8)
    for example in range(len(ends) - 1):
        start, end = ends[example], ends[example + 1]
        _, end_frame, state = _best_path(
            log_density[start:end], log_clutter[start:end], log_stay, log_leave, ends[0], len(log_stay), steps
        )
        for t in range(end - start - 1, -1, -1):
            path[start + t] = CLUTTER if t > end_frame else state
            if t <= end_frame and state != CLUTTER:
                state = CLUTTER if steps[t, state] == CLUTTER else state - steps[t, state]
