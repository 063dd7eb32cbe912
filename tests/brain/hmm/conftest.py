import numpy as np
import pytest

from brain.hmm.categorical import CategoricalHMM
from brain.hmm.gaussian import GaussianHMM


def _source(kind, n_states=3, n_columns=2, seed=0, separation=3.0, stay=0.8, **options):
    """A model with all its parameters set. `kind` is a covariance type, or "categorical"."""
    rng = np.random.default_rng(seed)
    if kind == "categorical":
        model = CategoricalHMM(n_states, **options)
        tables = [rng.dirichlet(np.full(4 + stream, 0.7), n_states) + 0.02 for stream in range(n_columns)]
        model.emissionprob_ = [table / table.sum(axis=1, keepdims=True) for table in tables]
    else:
        model = GaussianHMM(n_states, kind, **options)
        model.means_ = separation * rng.standard_normal((n_states, n_columns))
        factors = np.eye(n_columns) + 0.2 * rng.standard_normal((n_states, n_columns, n_columns))
        full = factors @ factors.transpose(0, 2, 1)
        variances = rng.uniform(0.5, 1.5, (n_states, n_columns))
        model.covars_ = {"diag": variances, "spherical": variances[:, 0], "full": full, "tied": full[0]}[kind]
    model.startprob_ = rng.dirichlet(np.full(n_states, 3.0))
    model.transmat_ = stay * np.eye(n_states) + (1 - stay) * rng.dirichlet(np.full(n_states, 3.0), n_states)
    return model


@pytest.fixture(scope="session")
def source():
    return _source


@pytest.fixture(scope="session")
def same():
    """Whether two models would save the same bits."""

    def compare(one, other):
        these, those = one.to_arrays(), other.to_arrays()
        return these.keys() == those.keys() and all(these[k].tobytes() == those[k].tobytes() for k in these)

    return compare
