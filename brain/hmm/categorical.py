"""The HMM with categorical emissions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm.base import BaseHMM
from brain.hmm.categorical_family import CategoricalFamily, joined, tables_of
from brain.hmm.family import Parameters
from brain.hmm.lanes import Floats, Ints
from brain.hmm.model import RandomState
from brain.hmm.samples import as_rows
from brain.hmm.settings import TUNING
from brain.jit import kernel


@kernel
def _first_misfit(rows: Floats, limits: Ints) -> int:
    """The flat index of the first value that is neither NaN nor a whole number below its limit, or -1."""
    for t in range(len(rows)):
        for stream in range(rows.shape[1]):
            value = rows[t, stream]
            if value < 0 or value >= limits[stream] or value > np.floor(value):
                return int(t * rows.shape[1] + stream)
    return -1


class CategoricalHMM(BaseHMM):
    """A hidden Markov model of symbols 0, 1, 2..., learned online or in batch. NaN marks a missing symbol.

    Each column of X is a stream with its own table; with several, `emissionprob_` and `n_features` are lists.
    Unless `n_features` fixes the alphabet, it grows as new symbols are learned, and a symbol that has not
    been learned counts as missing. The options before ``method`` are hmmlearn's; docs/hmm.md describes them.

    >>> model = CategoricalHMM(2, random_state=0).partial_fit([0, 2, 1, 2] * 500)
    >>> states = model.predict([0, 2, 1, 2])
    >>> bool(states[0] == states[2] != states[1])
    True
    """

    emissionprob_prior: ArrayLike

    def __init__(
        self,
        n_components: int | str = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: ArrayLike | None = None,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = 100,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        method: str = "stepwise",
        topology: str = "ergodic",
        max_components: int = 64,
        step_size: float | None = None,
        step_decay: float | None = None,
        averaging: bool | None = None,
        history: int | None = None,
        half_life: float | None = None,
    ) -> None:
        self._declared: ArrayLike | None = None
        super().__init__(locals())

    @property
    def n_features(self) -> Any:
        """The size of the alphabet: as declared, or else as learned so far."""
        if self._declared is not None or "alphabets" not in self._current():
            return self._declared
        sizes = self._current()["alphabets"].tolist()
        return sizes if len(sizes) > 1 else sizes[0]

    @n_features.setter
    def n_features(self, value: ArrayLike | None) -> None:
        self._declared = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params() | {"n_features": self._declared}

    @property
    def emissionprob_(self) -> Any:
        """``[state, symbol]``, or a list of those if there are several streams."""
        table = self._lend("emissionprob")
        return tables_of(self._parameters) if len(self._parameters["alphabets"]) > 1 else table

    @emissionprob_.setter
    def emissionprob_(self, value: Any) -> None:
        streams = value if len(value) and np.ndim(value[0]) == 2 else [value]
        tables = [np.array(table, dtype=np.float64, ndmin=2) for table in streams]
        if any(not table.size or table.shape[:-1] != tables[0].shape[:1] for table in tables):
            raise ValueError("emissionprob_ must have shape (n_components, n_features), or be a list of such")
        self._set(**joined(tables))

    def _family(self) -> CategoricalFamily:
        return CategoricalFamily(self._declared, self.emissionprob_prior)

    def _count_columns(self, parameters: Parameters) -> int | None:
        return len(parameters["alphabets"]) if "emissionprob" in parameters else None

    def _rows(self, X: Any, n_columns: int | None) -> Floats:
        sizes = np.asarray(TUNING.max_symbols if self._declared is None else self._declared)
        rows = as_rows(X, n_columns or (len(sizes) if sizes.ndim else None))
        limits = np.full(rows.shape[1], sizes, dtype=np.int64)
        if (misfit := _first_misfit(rows, limits)) >= 0:
            t, stream = divmod(misfit, rows.shape[1])
            raise ValueError(
                f"X[{t}, {stream}] is {rows[t, stream]:g}, but symbols must be whole numbers "
                f"from 0 to {limits[stream] - 1}, or NaN if missing"
            )
        return rows
