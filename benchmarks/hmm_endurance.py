"""Ten million hostile samples: constant stretches, outliers of 1e9, scales from 1e-6 to 1e6, idle states.

python -m benchmarks.hmm_endurance [--samples N]
"""

import argparse
import sys
import time

import numpy as np
import psutil

from benchmarks.hmm_speed import source
from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats

SCALES = np.array([1e-6, 1e-3, 1.0, 1e3, 1e6])
CHUNK = 50_000
TRUTH = source(3, len(SCALES), "full")
MOST_GROWTH_MB = 5


def hostile(number: int) -> Floats:
    """Every tenth chunk is constant from end to end, and the others in part."""
    rng = np.random.default_rng(number)
    X: Floats = TRUTH.sample(CHUNK, rng)[0] * SCALES
    first = 0 if number % 10 == 5 else rng.integers(CHUNK)
    X[first : first + (CHUNK if number % 10 == 5 else 3000)] = X[first]
    X[rng.integers(CHUNK, size=5)] = 1e9
    X[rng.integers(CHUNK, size=20), rng.integers(len(SCALES), size=20)] = rng.choice([-1e9, 1e9, np.nan], 20)
    return X


def with_idle_states(covariance_type: str, method: str = "stepwise") -> GaussianHMM:
    """The three true means, and three that no sample comes near."""
    model = GaussianHMM(6, covariance_type, method=method)
    model.means_ = np.vstack([TRUTH.means_, TRUTH.means_ + 80]) * SCALES
    variances = np.tile(SCALES**2, (6, 1))
    covars = {"diag": variances, "spherical": variances.mean(axis=1), "tied": np.diag(SCALES**2)}
    model.covars_ = covars.get(covariance_type, variances[:, :, None] * np.eye(len(SCALES)))
    return model


def endure(model: GaussianHMM, n_samples: int) -> tuple[bool, float, float]:
    """Whether it was sound after every chunk, its correlations' least eigenvalue, and the memory gained."""
    is_sound, least_eigenvalue, megabytes = True, 1.0, []
    for number in range(n_samples // CHUNK):
        X = hostile(number)
        covars = model.partial_fit(X).covars_
        deviations = np.sqrt(np.diagonal(covars, axis1=1, axis2=2))
        correlations = covars / deviations[:, None] / deviations[:, :, None]
        least_eigenvalue = min(least_eigenvalue, np.linalg.eigvalsh(correlations).min())
        values = (
            model.startprob_,
            model.transmat_,
            model.means_,
            correlations,
            *model.score_samples(X[:2000]),
        )
        is_sound &= all(np.isfinite(value).all() for value in values) and least_eigenvalue > 1e-12
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
    return is_sound, least_eigenvalue, max(megabytes) - max(megabytes[: 1 + len(megabytes) // 5])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000_000)
    n_samples = parser.parse_args().samples
    models = {
        f"{kind}, idle states": with_idle_states(kind) for kind in ("diag", "full", "spherical", "tied")
    }
    models |= {f"{kind}, no start": GaussianHMM(6, kind, random_state=0) for kind in ("diag", "full")}
    models["full, half_life=1000"] = GaussianHMM(6, "full", half_life=1000, random_state=0)
    models["full, automatic order"] = GaussianHMM("auto", "full", max_components=16, random_state=0)
    models["diag, RMLE"] = with_idle_states("diag", "rmle")
    print("| Model | Sound throughout | Least eigenvalue | Memory gained, MB | seconds |")
    has_passed = True
    for name, model in models.items():
        began = time.process_time()
        is_sound, eigenvalue, gain_mb = endure(model, n_samples)
        seconds = time.process_time() - began
        print(f"| {name} | {is_sound} | {eigenvalue:.1e} | {gain_mb:.1f} | {seconds:.0f} |", flush=True)
        has_passed &= is_sound and gain_mb < MOST_GROWTH_MB
    sys.exit(not has_passed)


if __name__ == "__main__":
    main()
