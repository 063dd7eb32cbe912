"""Baum-Welch: batch EM to convergence."""

import sys
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm.family import Parameters, Recipe
from brain.hmm.inference import Chain
from brain.hmm.lanes import Flags, Floats, from_tiles, zeros
from brain.hmm.tables import most_probable_rows


@dataclass
class ConvergenceMonitor:
    """The log-likelihood before each pass of the last `fit`, under hmmlearn's names."""

    tol: float
    n_iter: int
    verbose: bool
    history: deque[float] = field(default_factory=deque)
    iter: int = 0

    def report(self, log_likelihood: float) -> None:
        if self.verbose:
            gain = log_likelihood - self.history[-1] if self.history else np.nan
            print(f"{self.iter + 1:10d} {log_likelihood:16.8f} {gain:+16.8f}", file=sys.stderr)
        self.history.append(log_likelihood)
        self.iter += 1

    @property
    def converged(self) -> bool:
        """As in hmmlearn, this is also true once the passes have run out."""
        has_settled = len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol
        return has_settled or self.iter >= self.n_iter


def baum_welch(
    recipe: Recipe,
    parameters: Parameters,
    rows: Floats,
    starts: Flags,
    monitor: ConvergenceMonitor,
    startprob_prior: ArrayLike = 1.0,
    transmat_prior: ArrayLike = 1.0,
) -> tuple[Parameters, Floats]:
    """The fitted parameters, and how many of the samples each state explains."""
    startprob, transmat = parameters["startprob"], parameters["transmat"]
    r = len(startprob)
    chain = Chain(startprob, transmat)
    emissions = recipe.family.emissions(parameters, recipe.learned)
    emissions.begin(np.zeros((2, r)), rows)
    parts, evidence = chain.whole_sequences(starts), np.zeros(r)
    while not monitor.converged:
        log_likelihood, firsts, tiled_moves = 0.0, np.zeros(r), zeros(*chain.outgoing.shape)
        for part in parts:
            log_likelihood += chain.forward(emissions.emit, rows[part], starts[part], chain.new_belief())
            beliefs = chain.backward(starts[part], tiled_moves)
            emissions.collect(rows[part], beliefs)
            firsts += beliefs[np.flatnonzero(starts[part]), :r].sum(axis=0)
        moves = from_tiles(tiled_moves, r)[:, :r]
        evidence = firsts + moves.sum(axis=0)
        if "s" in recipe.learned:
            startprob = most_probable_rows(firsts, startprob_prior, startprob)
        if "t" in recipe.learned:
            transmat = most_probable_rows(moves, transmat_prior, transmat)
        chain.set_start(startprob)
        chain.set_transmat(transmat)
        emissions.maximise()
        monitor.report(log_likelihood)
    return parameters | {"startprob": startprob, "transmat": transmat} | emissions.parameters(), evidence
