import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from brain.hmm.gaussian import GaussianHMM
from brain.hmm.inference import forward_backward


def marginal_log_density(X, mean, covariance):
    out = np.zeros(len(X))
    for seen in np.unique(X == X, axis=0):
        rows = ((X == X) == seen).all(axis=1)
        if seen.any():
            out[rows] = multivariate_normal.logpdf(
                X[rows][:, seen], mean[seen], covariance[np.ix_(seen, seen)]
            )
    return out


@pytest.mark.parametrize("kind", ["diag", "full", "spherical", "tied"])
@pytest.mark.parametrize("n_columns", [1, 4])
def test_missing_values_are_marginalised(source, kind, n_columns):
    model = source(kind, n_columns=n_columns)
    X = model.sample(200, 0)[0]
    X[np.random.default_rng(0).random(X.shape) < 0.4] = np.nan
    densities = [marginal_log_density(X, *state) for state in zip(model.means_, model.covars_, strict=True)]
    expected = forward_backward(np.transpose(densities), model.startprob_, model.transmat_)
    log_likelihood, posteriors = model.score_samples(X)
    assert log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-11)
    np.testing.assert_allclose(posteriors, expected.smoothed, atol=1e-10)


def test_em_with_gaps_finds_the_most_likely_gaussian():
    X = np.random.default_rng(0).multivariate_normal([1, 2], [[1, 0.8], [0.8, 2]], 400)
    X[X[:, 0] > 1.3, 1] = X[::9, 0] = np.nan  # Leaving these rows out would bias the second mean.

    def covariance(point):
        factor = np.array([[point[2], 0], [point[3], point[4]]])
        return factor @ factor.T

    best = minimize(lambda p: -marginal_log_density(X, p[:2], covariance(p)).sum(), [1, 2, 1, 0, 1]).x
    model = GaussianHMM(1, "full", covars_prior=0, tol=1e-10, n_iter=500).fit(X)
    np.testing.assert_allclose(model.means_[0], best[:2], atol=1e-4)
    np.testing.assert_allclose(model.covars_[0], covariance(best), atol=1e-4)
