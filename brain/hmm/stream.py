"""Cuts samples into a learner's blocks, so that what it learns does not depend on how they arrived."""

from typing import Protocol

import numpy as np

from brain.hmm import seeding
from brain.hmm.family import Parameters, Recipe
from brain.hmm.lanes import Flags, Floats
from brain.hmm.order import Growing, Mending, mended
from brain.hmm.rmle import Rmle
from brain.hmm.settings import TUNING
from brain.hmm.stepwise import Stepwise
from brain.hmm.storage import nested, under


class Learner(Protocol):
    n_learned: int

    @property
    def log_belief(self) -> Floats:
        """The filter after the last block."""

    def carry_on(self, log_belief: Floats) -> None:
        """Continue a sequence that another learner filtered so far."""

    def block_length(self) -> int:
        """How many samples the next block must hold; 0 if any number will do."""

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None: ...

    def parameters(self) -> Parameters:
        """The estimates that users see."""

    def origin(self) -> Parameters:
        """The parameters to build a twin from. Copying `memory` into it completes it."""

    def memory(self) -> Parameters:
        """The live arrays that learning changes."""


def _new_learner(recipe: Recipe, parameters: Parameters, evidence: Floats | None = None) -> Learner:
    if recipe.method == "rmle":
        return Rmle(recipe, parameters, evidence)
    if recipe.n_states is None:
        return Growing(recipe, parameters, evidence)
    learner = Stepwise(recipe, parameters, evidence)
    return Mending(recipe, parameters, learner) if "next_look" in parameters else learner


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
            self.learner = _new_learner(recipe, seeding.with_chain(recipe, given), evidence)
        self.version = 0
        self.is_at_start = True
        self.n_waiting = 0
        self._has_start = False
        self._rows, self._starts = np.empty((0, n_columns)), np.zeros(0, dtype=np.bool_)
        self._next_block()

    def _next_block(self) -> None:
        if self.learner:
            self._block = self.learner.block_length()
        else:
            n_states = seeding.count_states(self._recipe, self._given)
            self._block = TUNING.warm_up_per_state * n_states
            if n_states > 1:
                self._block = max(self._block, self._recipe.family.warm_up(n_states, self._rows.shape[1])[0])
        if self._block > len(self._rows):
            self._rows = np.empty((2 * self._block, self._rows.shape[1]))
            self._starts = np.zeros(2 * self._block, dtype=np.bool_)

    @property
    def n_seen(self) -> int:
        return self.n_waiting + (self.learner.n_learned if self.learner else 0)

    def room(self) -> int:
        """How many more samples complete the block."""
        return max(self._block - self.n_waiting, 1)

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
                elif isinstance(self.learner, Mending):
                    self.learner.work_ahead()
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

    def _warmed_up(self, rows: Floats, starts: Flags) -> Learner:
        recipe = self._recipe
        start = seeding.seeded(recipe, self._given, rows, starts, np.random.default_rng(self._seed))
        is_free = seeding.is_free(recipe, self._given)
        if is_free and recipe.method == "rmle":  # It will have no later chance.
            start = mended(recipe, start, rows, starts)
        rehearsed = Stepwise(recipe, start, rows=rows)
        rehearsed.rehearse(rows, starts, recipe.family.warm_up(len(start["startprob"]), rows.shape[1])[1])
        if recipe.method == "stepwise" and recipe.n_states:
            return Mending(recipe, {}, rehearsed) if is_free else rehearsed
        learner = _new_learner(recipe, rehearsed.parameters(), rehearsed.evidence())
        learner.n_learned = len(rows)
        learner.carry_on(rehearsed.log_belief)
        return learner

    def parameters(self) -> Parameters:
        rows, starts = self.waiting()
        n = _rung(self.n_waiting)
        return self.widened((self.learner or self._warmed_up(rows[:n], starts[:n])).parameters())

    def widened(self, parameters: Parameters) -> Parameters:
        """`parameters` with room for the waiting samples: the same object, if they have it already."""
        may_grow = "e" in self._recipe.learned
        return (
            self._recipe.family.widened(parameters, self._rows[: self.n_waiting]) if may_grow else parameters
        )

    def to_arrays(self) -> Parameters:
        rows, starts = self.waiting()
        arrays = {"rows": rows, "starts": starts, "is_at_start": np.array(self.is_at_start)}
        if self.learner is None:
            return arrays | nested("origin", self._given) | {"seed": np.array(self._seed)}
        arrays["n_learned"] = np.array(self.learner.n_learned)
        return arrays | nested("origin", self.learner.origin()) | nested("memory", self.learner.memory())

    @classmethod
    def from_arrays(cls, recipe: Recipe, arrays: Parameters) -> "Stream":
        origin = under("origin", arrays)
        seeding.checked(recipe, origin)
        stream = cls(recipe, origin, arrays["rows"].shape[1], int(arrays.get("seed", 0)))
        if stream.learner:
            stream.learner.n_learned = int(arrays["n_learned"])
            for name, live in stream.learner.memory().items():
                live[...] = arrays[f"memory.{name}"]
            stream._next_block()
        stream.is_at_start = False
        stream.replay(arrays["rows"], arrays["starts"])
        stream.is_at_start = bool(arrays["is_at_start"])
        return stream


def _rung(n: int) -> int:
    """`n` rounded down to three significant bits: a model that is still warming up is refitted this often."""
    spare_bits = max(n.bit_length() - 3, 0)
    return n >> spare_bits << spare_bits
