"""Fig. 3: how many samples it takes to learn a two-state model from a poor start."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats
from toddle.reproduce.experiment import Options, Report, new_figure
from toddle.reproduce.sources import two_state_start, two_states

TOLERANCE = 0.05
N_SAMPLES = 120_000
# Brief excursions are missed if the estimates are read less often than this.
READ_EVERY = 20
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "RMLE, step 0.1/√n": ("within 40,000", {"method": "rmle"}),
    "RMLE, step 0.1/∛n": ("within 40,000", {"method": "rmle", "step_decay": 1 / 3}),
    "RMLE, step 0.1/√n, averaged": ("", {"method": "rmle", "averaging": True}),
    "Toddle's default": ("", {}),
}


def _estimates(model: GaussianHMM) -> Floats:
    """``[kind, state]``: the probability of staying, the mean and the deviation, lower mean first."""
    means = model.means_[:, 0]
    return np.array([model.transmat_.diagonal(), means, np.sqrt(model.covars_[:, 0, 0])])[:, means.argsort()]


def trajectory(seed: int, n_samples: int = N_SAMPLES, **options: Any) -> Floats:
    """The estimates after every `READ_EVERY` samples."""
    model, X = two_state_start(**options), two_states().sample(n_samples, seed)[0]
    return np.array([_estimates(model.partial_fit(part)) for part in X.reshape(-1, READ_EVERY)])


def samples_to_settle(estimates: Floats) -> float:
    """Until every error stays under `TOLERANCE`. Infinite if one is over it in the last fifth of the run."""
    errors = np.abs(estimates - _estimates(two_states())).max(axis=(1, 2))
    n_readings = np.flatnonzero(errors >= TOLERANCE).max(initial=-1) + 2
    return float(n_readings * READ_EVERY if n_readings < 0.8 * len(errors) else np.inf)


def _count(n_samples: float) -> str:
    return f"{n_samples:,.0f}" if n_samples < np.inf else "never"


def _plot(trajectories: dict[str, Floats]) -> Figure:
    figure = new_figure(3.3 * len(trajectories), 7)
    grid = figure.subplots(3, len(trajectories), sharex=True, sharey="row")
    for column, (name, estimates) in zip(grid.T, trajectories.items(), strict=True):
        samples = READ_EVERY * np.arange(1, len(estimates) + 1)
        for axes, values, truths in zip(
            column, estimates.swapaxes(0, 1), _estimates(two_states()), strict=True
        ):
            axes.semilogx(samples, values, linewidth=0.9)
            for truth in set(truths):
                axes.axhspan(truth - TOLERANCE, truth + TOLERANCE, color="0.87", zorder=0)
        column[0].set_title(name)
        column[-1].set_xlabel("samples")
    for axes, label in zip(grid[:, 0], ("probability of staying", "mean", "standard deviation"), strict=True):
        axes.set_ylabel(label)
    return figure


def run(options: Options) -> Report:
    seeds, rows, shown = options.seeds(20), [], {}
    for name, (paper, learner) in LEARNERS.items():
        runs = [trajectory(seed, **learner) for seed in seeds]
        counts = [samples_to_settle(estimates) for estimates in runs]
        rows.append([name, paper, *map(_count, (float(np.median(counts)), min(counts), max(counts)))])
        shown[name] = runs[0]
    return Report(
        f"Fig. 3: samples until every error stays under {TOLERANCE}, over {len(seeds)} runs of {N_SAMPLES:,}",
        ["Learner", "Paper", "Median", "Least", "Most"],
        rows,
        [
            "The paper's text gives the step 0.1/∛n and its caption 1/√n. It states no tolerance.",
            "The plot shows the first run; the grey bands are the truth and the tolerance.",
        ],
        _plot(shown),
    )
