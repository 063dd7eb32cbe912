"""The models that Squire, Levinson and Xavier simulate, and how far an estimate is from one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats, Ints


def gaussian(transmat: ArrayLike, means: ArrayLike, covars: ArrayLike, **options: Any) -> GaussianHMM:
    n_states = np.shape(transmat)[0]
    model = GaussianHMM(n_states, "full" if np.ndim(covars) == 3 else "diag", **options)
    model.startprob_, model.transmat_, model.means_ = np.full(n_states, 1 / n_states), transmat, means
    model.covars_ = covars
    return model


def two_states() -> GaussianHMM:
    """The source of section 3.3."""
    return gaussian([[0.9, 0.1], [0.1, 0.9]], [[-1.0], [1.0]], [[0.6**2], [0.9**2]])


def two_state_start(**options: Any) -> GaussianHMM:
    """Where section 3.3 starts its learner."""
    return gaussian([[0.5, 0.5], [0.5, 0.5]], [[-0.75], [-0.5]], [[1.0], [1.0]], **options)


def four_states() -> GaussianHMM:
    """The source of section 3.5."""
    covars = [
        [[1, 0.75], [0.75, 1.5]],
        [[2, 0.5], [0.5, 1]],
        [[2, -1.5], [-1.5, 2]],
        [[2.5, -0.1], [-0.1, 2.5]],
    ]
    return gaussian(0.1 + 0.6 * np.eye(4), [[-4.5, 4.5], [-1.0, 1.0], [2.4, -1.3], [5.0, -5.0]], covars)


def counterparts(true_means: Floats, means: Floats) -> Ints:
    """For each true state, the learned one that stands for it."""
    return np.asarray(linear_sum_assignment(np.linalg.norm(true_means[:, None] - means, axis=2))[1])
