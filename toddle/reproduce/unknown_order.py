"""Fig. 4 and 5: learning a four-state source without being told that it has four."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats
from toddle.reproduce.experiment import Options, Report, new_figure
from toddle.reproduce.sources import four_states

PAPER_STAGES = (0, 1_000, 33_000, 208_000)
AUTO_STAGES = (100, 300, 1_000, 20_000)
TOLERANCE = 0.15
ACTIVE_SHARE = 0.05
_RADIUS_OF_80_PERCENT = np.sqrt(-2 * np.log(0.2))


def _active_means(model: GaussianHMM) -> Floats:
    return model.means_[model.get_stationary_distribution() > ACTIVE_SHARE]


def worst_miss(means: Floats) -> float:
    """How far the worst-served true mean is from any of `means`."""
    return float(np.linalg.norm(four_states().means_[:, None] - means, axis=2).min(axis=1).max())


def automatic(seed: int) -> GaussianHMM:
    return GaussianHMM("auto", "full", random_state=seed).partial_fit(
        four_states().sample(AUTO_STAGES[-1], seed)[0]
    )


def _draw(axes: Axes, model: GaussianHMM, colour: str) -> None:
    angles = np.linspace(0, 2 * np.pi, 60)
    circle = _RADIUS_OF_80_PERCENT * np.column_stack([np.cos(angles), np.sin(angles)])
    shares = model.get_stationary_distribution()
    for mean, covar, share in zip(model.means_, model.covars_, shares, strict=True):
        shade = min(1.0, 0.12 + 3.5 * share)
        axes.add_patch(
            Polygon(mean + circle @ np.linalg.cholesky(covar).T, fill=False, color=colour, alpha=shade)
        )
        axes.plot(*mean, "+", color=colour, alpha=shade)


def run(options: Options) -> Report:
    source, figure, rows = four_states(), new_figure(13, 10), []
    X = source.sample(PAPER_STAGES[-1], options.seed)[0]
    unseen = source.sample(20_000, options.seed + 1)[0]
    rule = {"step_size": 0.001, "step_decay": 0, "averaging": True, "history": 1000}
    learners = {
        "Grid, RMLE": (
            GaussianHMM(16, "full", method="rmle").set_params(**rule).cover([-10, -10], 10),
            PAPER_STAGES,
        ),
        "Grid, default": (GaussianHMM(16, "full").cover([-10, -10], 10), PAPER_STAGES),
        "Automatic": (GaussianHMM("auto", "full", random_state=options.seed), AUTO_STAGES),
    }
    for panels, (name, (model, stages)) in zip(figure.subplots(3, 4), learners.items(), strict=True):
        for axes, n_samples in zip(panels, stages, strict=True):
            model.partial_fit(X[model.n_samples_seen_ : n_samples])
            _draw(axes, source, "tab:red")
            _draw(axes, model, "tab:blue")
            axes.set(title=f"{name}: {n_samples:,} samples", xlim=(-11, 11), ylim=(-11, 11), aspect="equal")
            if n_samples >= 1_000:
                paper = "generally converged" if (name, n_samples) == ("Grid, RMLE", 208_000) else ""
                active = _active_means(model)
                loss = (source.score(unseen) - model.score(unseen)) / len(unseen)
                states = f"{len(active)} of {model.n_components_}"
                rows.append(
                    [name, f"{n_samples:,}", paper, states, f"{worst_miss(active):.2f}", f"{loss:.3f}"]
                )
    models = [automatic(seed) for seed in options.seeds(20)]
    n_right = sum(model.n_components_ == 4 and worst_miss(model.means_) < TOLERANCE for model in models)
    return Report(
        "Fig. 4 and 5: a source with four states",
        ["Learner", "Samples", "Paper", "Active states", "Worst mean's error", "Loss"],
        rows,
        [
            f"A state is active if it holds over {ACTIVE_SHARE:.0%} of the stationary distribution.",
            "Loss is how far the log-likelihood of a new sample falls short of the source's.",
            f"Automatic order had exactly 4 states, each mean within {TOLERANCE}, after {AUTO_STAGES[-1]:,} "
            f"samples in {n_right} of {len(models)} runs.",
            "In the plot the source is red, contours hold 80%, and likelier states are darker.",
        ],
        figure,
    )
