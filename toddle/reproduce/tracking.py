"""Section 3.4: a constant step follows a model that drifts, where a falling step gives up."""

from typing import Any

import numpy as np

from brain.hmm.lanes import Floats
from toddle.reproduce.experiment import Options, Report, new_figure
from toddle.reproduce.sources import two_state_start, two_states

N_SAMPLES = 200_000
PERIOD = 100_000
READ_EVERY = 200
SETTLING = 20_000
LEARNERS: dict[str, tuple[str, dict[str, Any]]] = {
    "RMLE, step 0.1/√n": ("", {"method": "rmle"}),
    "RMLE, constant step 0.003": ("suggested", {"method": "rmle", "step_size": 0.003, "step_decay": 0}),
    "Toddle's default": ("", {}),
    "Default, half_life=500": ("", {"half_life": 500}),
}


def true_means() -> Floats:
    """``[sample, state]``: those of section 3.3, swaying together by one either way."""
    return np.asarray(two_states().means_.T + np.sin(2 * np.pi * np.arange(N_SAMPLES) / PERIOD)[:, None])


def followed(seed: int, **options: Any) -> Floats:
    """The estimated means after every `READ_EVERY` samples, lower first."""
    source, model = two_states(), two_state_start(**options)
    X, states = source.sample(N_SAMPLES, seed)
    X = X - source.means_[states] + np.take_along_axis(true_means(), states[:, None], axis=1)
    return np.sort([model.partial_fit(part).means_[:, 0] for part in X.reshape(-1, READ_EVERY)])


def error(means: Floats) -> float:
    """The root mean square, once the start is behind."""
    errors = means - true_means()[READ_EVERY - 1 :: READ_EVERY]
    return float(np.sqrt(np.mean(errors[SETTLING // READ_EVERY :] ** 2)))


def run(options: Options) -> Report:
    seeds, figure, rows = options.seeds(5), new_figure(11, 6.5), []
    panels = figure.subplots(2, 2, sharex=True, sharey=True).flat
    for axes, (name, (paper, learner)) in zip(panels, LEARNERS.items(), strict=True):
        runs = [followed(seed, **learner) for seed in seeds]
        rows.append([name, paper, f"{np.mean([error(means) for means in runs]):.3f}"])
        axes.plot(true_means(), color="0.8", linewidth=4)
        axes.plot(READ_EVERY * np.arange(1, len(runs[0]) + 1), runs[0], linewidth=1)
        axes.set(title=name, xlabel="samples", ylabel="means (truth in grey)")
        axes.locator_params(axis="x", nbins=4)
        axes.label_outer()
    return Report(
        f"Tracking means that sway by ±1 every {PERIOD:,} samples, over {len(seeds)} runs",
        ["Learner", "Paper", "Error of the means (RMS)"],
        rows,
        ["The paper suggests a constant step for tracking, and leaves the figures to its author's thesis."],
        figure,
    )
