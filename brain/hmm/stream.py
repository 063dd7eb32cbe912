"""Cuts samples into a learner's blocks, so that what it learns does not depend on how they arrived."""

from typing import Protocol

import numpy as np

from brain.hmm import seeding
from brain.hmm.family import Parameters, Recipe
from brain.hmm.lanes import Flags, Floats
from brain.hmm.settings import TUNING
from brain.hmm.stepwise import Stepwise


class Learner(Protocol):
    @property
    def n_learned(self) -> int: ...

    @property
    def log_belief(self) -> Floats:
        """The filter after the last block."""

    def block_length(self) -> int:
        """How many samples the next block must hold; 0 if any number will do."""

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None: ...

    def parameters(self) -> Parameters: ...

    def to_arrays(self) -> Parameters: ...


def _learner_class(recipe: Recipe) -> type[Stepwise]:
    return Stepwise


def nested(prefix: str, arrays: Parameters) -> Parameters:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Parameters) -> Parameters:
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


class Stream:
    """Feeds a learner. If `given` lacks emissions, the first block is held back to choose a start.

    `version` rises whenever `parameters()` may have changed.
    """

    def __init__(
        self, recipe: Recipe, given: Parameters, n_columns: int, seed: int, evidence: Floats | None = None
    ) -> None:
        self._recipe, self._given, self._seed = recipe, given, seed
        self.learner: Learner | None = None
        if seeding.has_emissions(recipe, given):
            self.learner = _learner_class(recipe)(recipe, seeding.with_chain(recipe, given), evidence)
        self.version = 0
        self.is_at_start = True
        self.n_waiting = 0
        self._has_start = False
        self._rows, self._starts = np.empty((0, n_columns)), np.zeros(0, dtype=np.bool_)
        self._next_block()

    def _next_block(self) -> None:
        if self.learner is None:
            n_states = seeding.count_states(self._recipe, self._given)
            self._block = max(TUNING.min_warm_up, TUNING.warm_up_per_state * n_states)
        else:
            self._block = self.learner.block_length()
        if self._block > len(self._rows):
            self._rows = np.empty((2 * self._block, self._rows.shape[1]))
            self._starts = np.zeros(2 * self._block, dtype=np.bool_)

    @property
    def n_seen(self) -> int:
        return self.n_waiting + (self.learner.n_learned if self.learner else 0)

    def waiting(self) -> tuple[Floats, Flags]:
        """The samples of the unfinished block."""
        return self._rows[: self.n_waiting], self._starts[: self.n_waiting]

    def feed(self, rows: Floats) -> None:
        at, n = 0, len(rows)
        while at < n:
            if not self._block:
                starts = np.zeros(n - at, dtype=np.bool_)
                starts[0] = self._has_start = self.is_at_start
                self.is_at_start = False
                self._learn(rows[at:], starts)
                return
            if self.is_at_start:
                self._starts[self.n_waiting] = self._has_start = True
                self.is_at_start = False
            filled, block = self.n_waiting, self._block
            taken = min(block - filled, n - at)
            if taken == block:
                self._learn(rows[at : at + block], self._starts[:block])
            else:
                self._rows[filled : filled + taken] = rows[at : at + taken]
                self.n_waiting += taken
                if self.n_waiting == block:
                    self._learn(*self.waiting())
                elif self.learner is None and _rung(self.n_waiting) > filled:
                    self.version += 1
            at += taken

    def replay(self, rows: Floats, starts: Flags) -> None:
        """`feed`, beginning a new sequence at each of `starts`."""
        first, *others = np.split(rows, np.flatnonzero(starts))
        self.feed(first)
        for sequence in others:
            self.is_at_start = True
            self.feed(sequence)

    def _learn(self, rows: Floats, starts: Flags) -> None:
        if self.learner is None:
            self.learner = self._warmed_up(rows, starts)
        else:
            self.learner.learn(rows, starts, self._has_start)
        if self._has_start:
            self._starts[:] = self._has_start = False
        self.n_waiting = 0
        self.version += 1
        self._next_block()

    def _warmed_up(self, rows: Floats, starts: Flags) -> Stepwise:
        start = seeding.seeded(self._recipe, self._given, rows, starts, np.random.default_rng(self._seed))
        learner = Stepwise(self._recipe, start, rows=rows)
        learner.rehearse(rows, starts, TUNING.warm_up_passes)
        return learner

    def parameters(self) -> Parameters:
        rows, starts = self.waiting()
        n = _rung(self.n_waiting)
        learner = self.learner or self._warmed_up(rows[:n], starts[:n])
        return self._recipe.family.widened(learner.parameters(), rows)

    def to_arrays(self) -> Parameters:
        rows, starts = self.waiting()
        arrays = {"rows": rows, "starts": starts, "seed": np.array(self._seed)}
        arrays["is_at_start"] = np.array(self.is_at_start)
        return arrays | (
            nested("learner", self.learner.to_arrays()) if self.learner else nested("given", self._given)
        )

    @classmethod
    def from_arrays(cls, recipe: Recipe, arrays: Parameters) -> "Stream":
        stream = cls(recipe, under("given", arrays), arrays["rows"].shape[1], int(arrays["seed"]))
        if saved := under("learner", arrays):
            stream.learner = _learner_class(recipe).from_arrays(recipe, saved)
            stream._next_block()
        stream.is_at_start = False
        stream.replay(arrays["rows"], arrays["starts"])
        stream.is_at_start = bool(arrays["is_at_start"])
        return stream


def _rung(n: int) -> int:
    """`n` rounded down to three significant bits: a model that is still warming up is refitted this often."""
    spare_bits = max(n.bit_length() - 3, 0)
    return n >> spare_bits << spare_bits
