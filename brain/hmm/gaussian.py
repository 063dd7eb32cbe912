"""The HMM with Gaussian emissions."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm import seeding
from brain.hmm.base import BaseHMM
from brain.hmm.family import Parameters
from brain.hmm.gaussian_family import GaussianFamily, as_matrices
from brain.hmm.lanes import Floats
from brain.hmm.model import NotFittedError, Parameter, RandomState
from brain.hmm.settings import TUNING


class GaussianHMM(BaseHMM):
    """A hidden Markov model of real vectors, learned online or in batch. NaN marks a missing value.

    The options before ``method`` are hmmlearn's. docs/hmm.md describes them all.

    >>> rng = np.random.default_rng(0)
    >>> X = np.repeat([0.0, 5.0] * 50, 20) + rng.standard_normal(2000)
    >>> model = GaussianHMM(2, random_state=0)
    >>> for chunk in np.split(X, 100):
    ...     _ = model.partial_fit(chunk)
    >>> sorted(round(mean) for mean in model.means_[:, 0])
    [0, 5]
    """

    covariance_type: str
    min_covar: float
    means_prior: ArrayLike
    means_weight: ArrayLike
    covars_prior: ArrayLike | None
    covars_weight: float

    means_ = Parameter()

    def __init__(
        self,
        n_components: int | str = 1,
        covariance_type: str = "diag",
        min_covar: float = 1e-3,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike | None = None,
        covars_weight: float = 1,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 100,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
        *,
        method: str = "stepwise",
        topology: str = "ergodic",
        max_components: int = 64,
        step_size: float | None = None,
        step_decay: float | None = None,
        averaging: bool | None = None,
        history: int | None = None,
        half_life: float | None = None,
    ) -> None:
        super().__init__(locals())

    def _family(self) -> GaussianFamily:
        priors = (self.means_prior, self.means_weight, self.covars_prior, self.covars_weight)
        return GaussianFamily(self.covariance_type, self.min_covar, *priors)

    def _count_columns(self, parameters: Parameters) -> int | None:
        if "means" in parameters:
            return int(np.prod(parameters["means"].shape[1:]))
        if "covars" in parameters and self.covariance_type != "spherical":
            return int(parameters["covars"].shape[-1])
        return None

    def _fitted_to(self, given: Parameters, n_columns: int) -> Parameters:
        if "covars" not in given:
            return given
        n_states = seeding.count_states(self._recipe(), given)
        return given | {"covars": self._family().standard_covars(given["covars"], n_states, n_columns)}

    @property
    def covars_(self) -> Floats:
        """Read as ``[state, feature, feature]``, whatever the type. Set in that shape, or in the type's own:
        ``[state, feature]`` (diag), ``[state]`` (spherical) or ``[feature, feature]`` (tied)."""
        covars = self._lend("covars")
        if self.covariance_type == "spherical" and self._n_columns:
            covars = self._fitted_to(self._parameters, self._n_columns)["covars"]
        return as_matrices(covars)

    @covars_.setter
    def covars_(self, value: ArrayLike) -> None:
        covars = np.array(value, dtype=np.float64)
        given = self._current() if self.covariance_type == "tied" and covars.ndim == 2 else {"covars": covars}
        n_states = seeding.count_states(self._recipe(), given)
        self._set(covars=self._family().standard_covars(covars, n_states, None))

    @property
    def n_features(self) -> int:
        if (n_columns := self.n_columns) is None:
            raise NotFittedError("this GaussianHMM has no n_features yet: fit it, or set means_")
        return n_columns

    @n_features.setter
    def n_features(self, value: int) -> None:
        if self._count_columns(self._current()) not in (None, value):
            raise ValueError(f"n_features is {self._n_columns}, as the parameters say, not {value}")
        self._n_columns = value

    def cover(self, low: ArrayLike, high: ArrayLike) -> Self:
        """Start from states spread evenly over a box, all equally likely (section 3.5 of the paper).

        `n_components` must be a whole number to the power of the box's dimensions, such as 16 for a square.
        States that the data never comes near fade from `get_stationary_distribution`.
        """
        low, high = np.broadcast_arrays(*np.atleast_1d(low, high))
        if low.ndim != 1 or not (np.isfinite(high - low).all() and (low < high).all()):
            raise ValueError("low and high must be finite corners of a box, with low < high in each feature")
        recipe = self._recipe()
        n_states = recipe.n_states or min(TUNING.grid_side ** len(low), recipe.max_states)
        side = round(n_states ** (1 / len(low)))
        if side ** len(low) != n_states:
            raise ValueError(f"{n_states} states do not make a grid in {len(low)} dimensions")
        cell = (high - low) / side
        means = low + cell * (np.indices([side] * len(low)).reshape(len(low), -1).T + 0.5)
        covars = self._family().from_variances(np.tile((TUNING.grid_deviation * cell) ** 2, (n_states, 1)))
        self._forget()
        self._set(**seeding.with_chain(recipe, {"means": means, "covars": covars}))
        return self
