import numpy as np
import pytest
from scipy.stats import multivariate_normal

from brain.hmm.gaussian import GaussianHMM
from toddle.reproduce.convergence import samples_to_settle, trajectory
from toddle.reproduce.sources import two_state_start, two_states

KINDS = ["diag", "full", "spherical", "tied", "categorical"]


def log_likelihood(phi, kind, X, startprob, alphabets=(4, 5)):
    """Eq. 7, written out afresh. `phi` is A, then the emission tables, or the means and each R."""
    r, d = len(startprob), X.shape[1]
    transmat, rest = phi[: r * r].reshape(r, r), phi[r * r :]
    b = np.ones((len(X), r))
    if kind == "categorical":
        for table, symbols in zip(np.split(rest.reshape(r, -1), alphabets[:1], axis=1), X.T, strict=True):
            b[symbols == symbols] *= table.T[symbols[symbols == symbols].astype(int)]
    else:
        factors, entries = np.zeros((r, d, d)), rest[r * d :]
        i, k = np.triu_indices(d) if kind in ("full", "tied") else np.diag_indices(d)
        factors[:, i, k] = entries.reshape(1 if kind == "tied" else r, -1)
        for t, j in np.ndindex(b.shape):
            if (seen := X[t] == X[t]).any():
                covariance = (factors[j].T @ factors[j])[np.ix_(seen, seen)]
                b[t, j] = multivariate_normal.pdf(
                    X[t, seen], rest[: r * d].reshape(r, d)[j, seen], covariance
                )
    alpha = startprob * b[0]
    for densities in b[1:]:
        alpha = alpha @ transmat * densities
    return np.log(alpha.sum())


def vectors(model):
    """phi, its average and the average score."""
    return model.to_arrays()["stream.memory.vectors"]


@pytest.mark.parametrize("kind", KINDS)
def test_score_matches_finite_differences(source, kind):
    model = source(kind, n_columns=2 if kind == "categorical" else 3, separation=1, method="rmle", params="")
    X = model.sample(8, 1)[0].astype(float)
    X[2, 0] = X[4, 1] = X[6] = np.nan
    phi, _, mean_score = vectors(model.partial_fit(X))

    def at(point):
        return log_likelihood(point, kind, X, model.startprob_)

    assert at(phi) == pytest.approx(model.score(X))
    slopes = [(at(phi + nudge) - at(phi - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(phi))]
    np.testing.assert_allclose(len(X) * mean_score, slopes, rtol=1e-5, atol=1e-6)


def by_the_paper(ys, size, decay, history):
    """Eq. 12-25 in the paper's own matrices, for two states, while no bound is touched."""
    phi = np.array([0.5, 0.5, 0.5, 0.5, -0.75, -0.5, 1, 1])
    u, w, mean_phi, mean_score = np.full(2, 0.5), np.zeros((2, 8)), phi.copy(), np.zeros(8)
    for n, y in enumerate(ys, 1):
        A, z, sigma = phi[:4].reshape(2, 2), (y - phi[4:6]) / phi[6:], phi[6:]
        b = np.exp(-(z**2) / 2) / sigma
        db = np.hstack([np.zeros((2, 4)), np.diag(b * z / sigma), np.diag(b * (z**2 - 1) / sigma)])
        score = (b @ w + u @ db) / (b @ u)
        middle = A.T @ (np.eye(2) - np.outer(b * u, np.ones(2)) / (b @ u))
        dA = np.hstack([np.kron(b * u, np.eye(2)), np.zeros((2, 4))])
        u, w = A.T @ (b * u) / (b @ u), (middle @ np.diag(b) @ w + middle @ (db * u[:, None]) + dA) / (b @ u)
        if history:
            mean_score += (score - mean_score) / min(n, history)
            phi = mean_phi + size / n**decay * min(n, history) * mean_score
        else:
            phi = phi + size / n**decay * score
        phi[:4] -= np.repeat(phi[:4].reshape(2, 2).sum(axis=1) - 1, 2) / 2
        mean_phi += (phi - mean_phi) / min(n + 1, history or 1)
    return mean_phi


@pytest.mark.parametrize(
    ("size", "decay", "history"), [(0.05, 0.5, None), (0.003, 0, None), (0.02, 0.6, 10**9), (0.003, 0, 20)]
)
def test_updates_are_the_papers(size, decay, history):
    X = two_states().sample(300, 0)[0]
    rule = {"step_size": size, "step_decay": decay, "history": history, "averaging": bool(history)}
    model = two_state_start(method="rmle", **rule).partial_fit(X)
    found = np.concatenate([model.transmat_.ravel(), model.means_.ravel(), np.sqrt(model.covars_.ravel())])
    np.testing.assert_allclose(found, by_the_paper(X[:, 0], size, decay, history), atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_wild_steps_are_projected_back(source, kind):
    model = source(kind, 5, method="rmle", step_size=50, step_decay=0)
    model.transmat_ = np.triu(model.transmat_) / np.triu(model.transmat_).sum(axis=1, keepdims=True)
    X = source(kind, seed=1).sample(300, 0)[0]
    model.partial_fit(X)
    np.testing.assert_allclose(model.transmat_.sum(axis=1), 1)
    assert np.array_equal(model.transmat_ > 0, np.triu(np.ones((5, 5))))
    assert np.isfinite(model.score(X))


def test_the_papers_model_is_learned_within_its_order_of_samples():
    assert (
        10_000
        < np.median([samples_to_settle(trajectory(seed, 80_000, method="rmle")) for seed in range(3)])
        < 60_000
    )


def test_a_model_too_large_is_refused_at_once():
    with pytest.raises(ValueError, match="derivatives"):
        GaussianHMM(400, method="rmle").cover(0, 1).partial_fit([0.5])
