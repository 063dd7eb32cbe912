"""What an experiment is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Options:
    data: Path | None = None  # A folder or a file, for experiments that need one.
    seed: int = 0
    runs: int | None = None  # None leaves the number of repeats to the experiment.

    def seeds(self, usual_runs: int) -> range:
        return range(self.seed, self.seed + (self.runs or usual_runs))


@dataclass(frozen=True)
class Report:
    """A table that sets our figures beside the paper's, what to make of it, and a plot."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    figure: Figure | None = None


def new_figure(width_in: float, height_in: float) -> Figure:
    """A figure that needs no display."""
    return Figure(figsize=(width_in, height_in), dpi=110, layout="constrained")
