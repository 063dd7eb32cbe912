import numpy as np
import pytest
from scipy.linalg import sqrtm

from brain.senses.nuisance import Nuisance


@pytest.mark.parametrize("rows", [5, 200])
def test_damping_is_whitening_by_a_shrunk_covariance(rows):
    rng = np.random.default_rng(rows)
    deviations = (rng.normal(size=(rows, 12)) * np.geomspace(1, 0.05, 12)).astype(np.float32)
    scatter = deviations.T @ deviations
    floor = 0.01 * (np.trace(scatter) + 2.0)
    whitening = np.linalg.inv(sqrtm(np.eye(12) + scatter / floor))
    found = Nuisance.fit(deviations, 2.0).damp(np.eye(12, dtype=np.float32))
    np.testing.assert_allclose(found, whitening, atol=1e-3)


def test_with_nothing_learned_nothing_is_damped():
    rows = np.ones((2, 3), np.float32)
    assert Nuisance().damp(rows).tolist() == rows.tolist()
