"""What the learners ask of a kind of emission."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.settings import StepRule

# "startprob" and "transmat", then "means" and "covars", or "emissionprob" and "alphabets".
# A model of automatic order adds "state_ids" and "next_id".
Parameters = dict[str, NDArray[Any]]

RECENT, AVERAGE = 0, 1


class Emissions(Protocol):
    """One model's emissions, laid out for its kernels."""

    @property
    def least_block(self) -> int:
        """The fewest samples that are worth the cost of an update."""

    @property
    def n_per_state(self) -> int:
        """The numbers that describe one state."""

    def emit(self, rows: Floats, out: Floats) -> None:
        """Write log-densities to the first rows of ``out[sample, lane]``."""

    def begin(self, weights: Floats, rows: Floats | None) -> None:
        """Prepare to learn data like `rows`, from tallies worth ``weights[RECENT or AVERAGE, state]``."""

    def screen(self, rows: Floats) -> Floats:
        """Take the measure of a new block, and return it as it should be learned."""

    def strangers(self, rows: Floats) -> Flags:
        """Which rows are far from every state."""

    def collect(self, rows: Floats, beliefs: Floats) -> None:
        """Add the rows just emitted to the statistics, weighted by ``beliefs[sample, lane]``."""

    def shortcut(self, rows: Floats, outgoing: Floats, log_belief: Floats, transitions: Floats) -> bool:
        """Do the whole E-step for more of one sequence, if there is a quicker way. Returns whether it did."""

    def update(self, keep_recent: float, keep_average: float) -> None:
        """Move the statistics into the tallies, and the parameters to the recent tally."""

    def maximise(self) -> None:
        """Move the parameters to the best fit of the statistics alone, under the user's priors."""

    def parameters(self, tally: int | None = None) -> Parameters:
        """The parameters in use, or those that a tally implies."""

    def memory(self) -> Parameters:
        """The live arrays that learning changes."""


class Family(Protocol):
    """A kind of emission, with the user's options for it."""

    @property
    def letters(self) -> dict[str, str]:
        """The parameter that each letter of `params` and `init_params` stands for."""

    def warm_up(self, n_states: int, n_columns: int) -> tuple[int, int]:
        """How many samples to choose a start from, and with how many passes of EM."""

    def checked(self, given: Parameters, n_states: int) -> Parameters:
        """Those of the family's parameters that are in `given`, validated and in their standard shapes."""

    def seed(self, rows: Floats, n_states: int, labels: Ints | None, rng: np.random.Generator) -> Parameters:
        """A start for EM. `labels`, if any, are a first guess of each row's state."""

    def suspects(self, parameters: Parameters) -> tuple[Ints, bool]:
        """The states, broadest first, and whether one may straddle two clusters while two share one."""

    def splits(self, state: Parameters, rows: Floats, rng: np.random.Generator) -> list[Parameters]:
        """Ways to make two states of the one `state`, which explains `rows`."""

    def emissions(self, parameters: Parameters, learned: str) -> Emissions:
        """`learned` holds the letters of the parameters that may change."""

    def widened(self, parameters: Parameters, rows: Floats) -> Parameters:
        """`parameters` with room for everything in `rows`: the same object, if they have it already."""

    def draw(self, parameters: Parameters, states: Ints, rng: Any) -> NDArray[Any]:
        """One sample from each of `states`."""

    def n_free(self, parameters: Parameters) -> int:
        """The number of free emission parameters."""


@dataclass(frozen=True)
class Recipe:
    """A model's options, as its learners need them. `n_states` is None when the order is automatic."""

    family: Family
    n_states: int | None
    max_states: int
    method: str
    rule: StepRule
    learned: str
    left_to_right: bool


def require_probabilities(name: str, table: Floats, shape: tuple[int, ...]) -> Floats:
    if table.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {table.shape}")
    sums = table.sum(axis=-1)
    if not (table.min() >= 0 and np.abs(sums - 1).max() < 2e-5):
        raise ValueError(f"{name} must be non-negative and sum to 1 along its last axis (sums: {sums})")
    return table
