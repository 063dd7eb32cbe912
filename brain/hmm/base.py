"""The questions that any HMM answers, none of which changes it, and how one is kept."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain.hmm import chain_kernels, seeding
from brain.hmm.family import Parameters
from brain.hmm.inference import Chain, Emit
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.learning import LearningModel
from brain.hmm.model import RandomState, generator
from brain.hmm.storage import Storable, nested, under, with_header
from brain.hmm.stream import Stream


class BaseHMM(LearningModel, Storable):
    def _question(self, X: Any, lengths: ArrayLike | None) -> tuple[Chain, Emit, Floats, Flags]:
        _, chain, emit = self._ready()
        return chain.with_own_scratch(), emit, *self._sequences(X, lengths, self._n_columns)

    def score(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of X (Eq. 7)."""
        chain, emit, rows, starts = self._question(X, lengths)
        return chain.filter(emit, rows, starts, chain.new_belief())

    def filter(self, X: Any, lengths: ArrayLike | None = None, *, resume: bool = False) -> Floats:
        """Each sample's posterior given those up to it. With `resume`, X follows what was last learned."""
        chain, emit, rows, starts = self._question(X, lengths)
        belief, filtered = chain.new_belief(), np.empty((len(rows), chain.n_states))
        if resume and self._stream and not self._stream.is_at_start:
            belief, starts[0] = self._belief(chain, emit), False
        chain.filter(emit, rows, starts, belief, filtered)
        return filtered

    def score_samples(self, X: Any, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and each sample's posterior given its whole sequence."""
        chain, emit, rows, starts = self._question(X, lengths)
        return chain.smooth(emit, rows, starts)

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None) -> Floats:
        """Each sample's posterior given its whole sequence."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: Any, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, Ints]:
        """By "viterbi", the likeliest path's log-probability and the path. By "map", as in hmmlearn, the
        summed posteriors of each sample's likeliest state, and those states."""
        algorithm = algorithm or self.algorithm
        if algorithm == "map":
            posteriors = self.predict_proba(X, lengths)
            return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)
        if algorithm != "viterbi":
            raise ValueError(f"algorithm must be 'viterbi' or 'map', not {algorithm!r}")
        chain, emit, rows, starts = self._question(X, lengths)
        return chain.viterbi(emit, rows, starts)

    def predict(self, X: Any, lengths: ArrayLike | None = None) -> Ints:
        """The states that `decode` finds."""
        return self.decode(X, lengths)[1]

    def _n_free(self) -> int:
        return self.n_components_**2 - 1 + self._family().n_free(self._ready().parameters)

    def aic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._n_free()

    def bic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        return -2 * self.score(X, lengths) + self._n_free() * float(np.log(len(self.as_rows(X))))

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], Ints]:
        """Generate a sequence, beginning in `currstate` if given. Returns the samples and their states."""
        if not isinstance(n_samples, int | np.integer) or n_samples < 0:
            raise ValueError(f"n_samples must be a whole number, not {n_samples!r}")
        parameters = self._ready().parameters
        rng = generator(self.random_state if random_state is None else random_state)
        if currstate is None:
            odds = np.cumsum(parameters["startprob"])
            currstate = int(np.searchsorted(odds, rng.random() * odds[-1], side="right"))
        states = np.empty(n_samples, dtype=np.int64)
        cumulative = np.ascontiguousarray(np.cumsum(parameters["transmat"], axis=1))
        chain_kernels.walk(cumulative, int(self.as_states([currstate])[0]), rng.random(n_samples), states)
        return self.emit(states, rng), states

    def emit(self, states: ArrayLike, random_state: RandomState = None) -> NDArray[Any]:
        """One sample from each of `states`, whatever the transitions say."""
        rng = generator(self.random_state if random_state is None else random_state)
        return self._family().draw(self._ready().parameters, self.as_states(states), rng)

    def as_states(self, states: ArrayLike) -> Ints:
        """`states` as indices, or an error if any is not one of this model's."""
        indices = np.ravel(states)
        if not np.isin(indices, np.arange(self.n_components_)).all():
            raise ValueError(f"states must be whole numbers from 0 to {self.n_components_ - 1}")
        return indices.astype(np.int64)

    def to_arrays(self) -> Parameters:
        options = self.get_params()
        if hasattr(self.random_state, "random"):
            options["random_state"] = None
        arrays = nested("parameters", self._current())
        if self._evidence is not None:
            arrays["evidence"] = self._evidence
        if self._stream:
            arrays |= nested("stream", self._stream.to_arrays())
        return with_header(self, arrays, options=options, monitor=list(self.monitor_.history))

    @classmethod
    def _from_arrays(cls, header: dict[str, Any], arrays: Parameters) -> Self:
        model = cls(**header["options"])
        model._restore(arrays)
        model.monitor_.history.extend(header["monitor"])
        model.monitor_.iter = len(header["monitor"])
        return model

    def _restore(self, arrays: Parameters) -> None:
        arrays = {name: np.array(array) for name, array in arrays.items()}
        self._forget()
        self._parameters, self._evidence = under("parameters", arrays), arrays.get("evidence")
        self._n_columns = self._count_columns(self._parameters)
        if saved := under("stream", arrays):
            seeding.checked(self._recipe(), self._parameters)
            self._rows(saved["rows"], self._n_columns)
            self._stream = Stream.from_arrays(self._recipe(), saved)
            self._version = self._stream.version

    def __getstate__(self) -> tuple[dict[str, Any], Parameters]:
        public = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return public | self.get_params(), self.to_arrays()

    def __setstate__(self, state: tuple[dict[str, Any], Parameters]) -> None:
        self._forget()
        for name, value in state[0].items():
            setattr(self, name, value)
        self._restore(state[1])
