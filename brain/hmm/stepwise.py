"""The default learner: stepwise EM over short blocks.

A forward-backward pass over a block gives the same score as Eq. 20 summed over it, for O(r^2) a sample
instead of O(r^2 p). Fading the expected statistics into a tally, and reading the parameters off that, is a
step along the natural gradient. A second tally, which fades far more slowly, is the average that users see.
"""

import math

import numpy as np

from brain.hmm import chain_kernels
from brain.hmm.family import AVERAGE, RECENT, Parameters, Recipe
from brain.hmm.inference import Chain
from brain.hmm.lanes import LANES, Flags, Floats, from_tiles, zeros
from brain.hmm.settings import TUNING
from brain.hmm.tables import TableTally


class Stepwise:
    """Learns from `parameters`, which are worth ``evidence[state]`` samples, or little if that is None."""

    def __init__(
        self,
        recipe: Recipe,
        parameters: Parameters,
        evidence: Floats | None = None,
        rows: Floats | None = None,
        n_learned: int | None = None,
    ) -> None:
        self._recipe, rule = recipe, recipe.rule
        n_states = len(parameters["startprob"])
        self.n_learned = n_learned or (0 if evidence is None else round(evidence.sum()))
        self._least_block = max(TUNING.min_block, TUNING.block_per_state * n_states)
        self._decay = TUNING.step_decay if rule.decay is None else rule.decay
        # By default the memory, 1 / step, is a geometric blend of the model's size and the samples seen.
        n_features = parameters["means"].shape[1] if "means" in parameters else 1
        self._size = rule.size or (self._least_block * n_features) ** (self._decay - 1)
        self._least_step = rule.least_step
        self._shown = AVERAGE if (self._decay > 0 if rule.averaging is None else rule.averaging) else RECENT

        weights = np.full((2, n_states), TUNING.start_weight)
        if evidence is not None:
            weights[:] = np.maximum(evidence, 1.0)
            weights[RECENT] /= max(1.0, evidence.sum() * self._step())
        self.chain = Chain(parameters["startprob"], parameters["transmat"])
        self.emissions = recipe.family.emissions(parameters, recipe.learned)
        self.emissions.begin(weights, rows)
        self._moves = TableTally(parameters["transmat"], np.array([0, n_states]), weights, self.chain.n_lanes)
        self._startprob = parameters["startprob"].copy()
        self._start_counts = self._startprob * TUNING.start_weight
        self.log_belief = self.chain.new_belief()

    def _step(self) -> float:
        return max(self._size * math.pow(self.n_learned + self._least_block, -self._decay), self._least_step)

    def block_length(self) -> int:
        share_of_memory = min(int(TUNING.block_share / self._step()), self.chain.chunk_rows)
        return max(self._least_block, self.emissions.least_block, share_of_memory) // LANES * LANES

    def carry_on(self, log_belief: Floats) -> None:
        self.log_belief[: self.chain.n_states] = log_belief[: self.chain.n_states]

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None:
        self.learn_screened(self.emissions.screen(rows), starts, has_start)

    def learn_screened(self, rows: Floats, starts: Flags, has_start: bool) -> None:
        n, history = len(rows), self._recipe.rule.history
        fading = max(self._least_step, 1 / history if history else 0.0)
        keep_average = math.pow(self.n_learned / (self.n_learned + n), TUNING.average_power)
        keep_average = min(keep_average, math.exp(-n * fading))
        self._learn(rows, starts, has_start, math.exp(-n * self._step()), keep_average)
        self.n_learned += n

    def rehearse(self, rows: Floats, starts: Flags, n_passes: int) -> None:
        """Learn `rows` by batch EM, forgetting nearly all else."""
        rows = self.emissions.screen(rows)
        for _ in range(n_passes):
            self._learn(rows, starts, True, 0.0, 0.0)
        self.n_learned = len(rows)

    def imitate(self, rows: Floats, beliefs: Floats) -> None:
        """Fit the emissions to `rows`, taking ``beliefs[sample, state]`` as true."""
        lanes = np.empty((len(rows), self.chain.n_lanes))
        self.emissions.emit(rows, lanes)
        lanes[:] = 0.0
        lanes[:, : self.chain.n_states] = beliefs
        self.emissions.collect(rows, lanes)
        self.emissions.update(0.0, 0.0)

    def _learn(
        self, rows: Floats, starts: Flags, has_start: bool, keep_recent: float, keep_average: float
    ) -> None:
        chain, learned = self.chain, self._recipe.learned
        if has_start or not self.emissions.shortcut(
            rows, chain.outgoing, self.log_belief, self._moves.counts
        ):
            chain.forward(self.emissions.emit, rows, starts, self.log_belief)
            beliefs = chain.backward(starts, self._moves.counts)
            self.emissions.collect(rows, beliefs)
            if has_start and "s" in learned:
                self._learn_start(beliefs[np.flatnonzero(starts), : chain.n_states], keep_average)
        self.emissions.update(keep_recent, keep_average)
        self._moves.absorb(keep_recent, keep_average)
        if "t" in learned:
            self._moves.estimate(RECENT, TUNING.table_prior, chain.outgoing)
            chain_kernels.transpose(chain.outgoing, chain.incoming)

    def _learn_start(self, firsts: Floats, keep: float) -> None:
        self._start_counts[:] = keep * self._start_counts + firsts.sum(axis=0)
        # Sequences may be few, so one more is spread over every state that can begin one.
        allowed = self._startprob > 0
        counts = self._start_counts * allowed + allowed / np.count_nonzero(allowed)
        self._startprob[:] = counts / counts.sum()
        self.chain.set_start(self._startprob)

    def evidence(self) -> Floats:
        """How many samples of each state the average remembers."""
        return np.asarray(from_tiles(self._moves.tallies[AVERAGE], self.chain.n_states).sum(axis=1))

    def parameters(self) -> Parameters:
        r, moves = self.chain.n_states, self.chain.outgoing
        if "t" in self._recipe.learned:
            moves = self._moves.estimate(self._shown, TUNING.table_prior, zeros(*moves.shape))
        chain = {"startprob": self._startprob.copy(), "transmat": from_tiles(moves, r)[:, :r].copy()}
        return chain | self.emissions.parameters(self._shown)

    def memory(self) -> Parameters:
        return self.emissions.memory() | {
            "moves": self._moves.tallies,
            "start_counts": self._start_counts,
            "log_belief": self.log_belief,
        }

    def origin(self) -> Parameters:
        return {"startprob": self._startprob, "transmat": self.chain.transmat()} | self.emissions.parameters()
