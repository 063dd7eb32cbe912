"""Everything that the Gaussian and the categorical HMM have in common."""

import json
import logging
import os
import zipfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain.hmm import chain_kernels, seeding
from brain.hmm.batch import ConvergenceMonitor, baum_welch
from brain.hmm.estimator import Estimator
from brain.hmm.family import Family, Parameters, Recipe
from brain.hmm.inference import Chain, Emit, sequence_starts, stationary_distribution
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.order import with_best_order
from brain.hmm.samples import as_floats, as_rows
from brain.hmm.settings import TUNING, StepRule
from brain.hmm.stream import Stream, nested, under

RandomState = int | np.random.RandomState | np.random.Generator | None

_FORMAT = 1
# Changing one of these leaves the learner's memory meaningless; it starts again from the parameters.
_STRUCTURE = frozenset({"n_components", "covariance_type", "method", "topology", "n_features"})
_log = logging.getLogger(__name__)


class NotFittedError(ValueError, AttributeError):
    """The model has neither learned nor been given the parameters that this needs."""


class _Scorer(NamedTuple):
    parameters: Parameters
    chain: Chain
    emit: Emit


class Parameter:
    """A learned array, which users may also set, or edit in place, as a start."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name.rstrip("_")

    def __get__(self, model: "BaseHMM | None", owner: type) -> Floats:
        return self if model is None else model._lend(self._name)  # type: ignore[return-value]

    def __set__(self, model: "BaseHMM", value: ArrayLike) -> None:
        model._set(**{self._name: np.array(value, dtype=np.float64)})


def _generator(random_state: RandomState) -> Any:
    """As in scikit-learn, None is NumPy's global generator, so that `np.random.seed` works."""
    if random_state is None:
        return np.random
    return random_state if hasattr(random_state, "random") else np.random.default_rng(random_state)


class BaseHMM(Estimator, ABC):
    n_components: int | str
    max_components: int
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    algorithm: str
    random_state: RandomState
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str
    method: str
    topology: str
    step_size: float | None
    step_decay: float | None
    averaging: bool | None
    history: int | None
    half_life: float | None

    startprob_ = Parameter()
    transmat_ = Parameter()

    def __init__(self, options: dict[str, Any]) -> None:
        self._forget()
        self._keep_options(options)
        self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)

    def _forget(self) -> None:
        self._parameters: Parameters = {}
        self._evidence: Floats | None = None  # The samples behind each state, after `fit`.
        self._stream: Stream | None = None
        self._version = 0  # The stream's, when `_parameters` were read from it.
        self._snapshot: Parameters | None = None  # `_parameters` as they were before a user could edit them.
        self._is_lent = False
        self._n_columns: int | None = None
        self._scorer: _Scorer | None = None
        self._filtered: tuple[int, Floats] | None = None  # The belief after so many of the waiting samples.

    @abstractmethod
    def _family(self) -> Family: ...

    @abstractmethod
    def _count_columns(self, parameters: Parameters) -> int | None: ...

    def _rows(self, X: Any, n_columns: int | None) -> Floats:
        return as_rows(X, n_columns)

    def _recipe(self) -> Recipe:
        for name, choices in (
            ("method", ("stepwise", "rmle")),
            ("topology", ("ergodic", "left-to-right")),
            ("implementation", ("log", "scaling")),
        ):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        is_auto = self.n_components == "auto"
        limit: Any = self.max_components if is_auto else self.n_components
        if not isinstance(limit, int | np.integer) or not 1 <= limit <= TUNING.max_states:
            name = "max_components must be" if is_auto else "n_components must be 'auto' or"
            raise ValueError(f"{name} a whole number from 1 to {TUNING.max_states}, not {limit!r}")
        if is_auto and (self.method, self.topology) != ("stepwise", "ergodic"):
            raise ValueError("n_components='auto' needs the default method and topology")
        rule = StepRule(self.step_size, self.step_decay, self.averaging, self.history, self.half_life)
        n_states, left_to_right = None if is_auto else int(limit), self.topology == "left-to-right"
        return Recipe(self._family(), n_states, int(limit), self.method, rule, self.params, left_to_right)

    # The parameters that users see.

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] == "_" or not self._is_option(name) or not (self._parameters or self._stream):
            object.__setattr__(self, name, value)
            return
        before = getattr(self, name)
        self._current()
        object.__setattr__(self, name, value)
        if name in _STRUCTURE:
            if not np.array_equal(before, value):
                self._stream = self._scorer = self._evidence = self._filtered = None
        elif self._stream:
            try:
                self._stream = Stream.from_arrays(self._recipe(), self._stream.to_arrays())
            except ValueError:
                object.__setattr__(self, name, before)
                raise
            self._version = -1

    def _current(self) -> Parameters:
        """The parameters, brought up to date with the user's edits and the stream's learning."""
        if self._snapshot is not None and not _same(self._snapshot, self._parameters):
            self._stream = self._scorer = self._evidence = self._filtered = self._snapshot = None
            self._is_lent = True
            self._n_columns = self._count_columns(self._parameters)
        stream, shown = self._stream, self._parameters
        if stream and (stream.version != self._version or stream.widened(shown) is not shown):
            self._parameters, self._version = stream.parameters(), stream.version
            self._scorer = self._filtered = self._snapshot = None
            self._is_lent = False
        if self._is_lent and self._snapshot is None:
            self._snapshot = {name: array.copy() for name, array in self._parameters.items()}
        return self._parameters

    def _lend(self, name: str) -> NDArray[Any]:
        if name not in self._current():
            raise NotFittedError(f"this {type(self).__name__} has no {name}_ yet: fit it, or set one")
        self._is_lent = True
        return self._current()[name]

    def _set(self, **arrays: NDArray[Any]) -> None:
        self._parameters = self._current() | arrays
        self._snapshot = {}

    def _ready(self) -> _Scorer:
        given = self._current()
        if self._scorer is None:
            recipe = self._recipe()
            if not seeding.has_emissions(recipe, given):
                names = " and ".join(f"{name}_" for name in recipe.family.letters.values())
                raise NotFittedError(f"this {type(self).__name__} is not fitted: fit it, or set {names}")
            parameters = given if self._stream else seeding.with_chain(recipe, seeding.checked(recipe, given))
            chain = Chain(parameters["startprob"], parameters["transmat"])
            self._scorer = _Scorer(parameters, chain, recipe.family.emissions(parameters, "").emit)
        return self._scorer

    @property
    def n_components_(self) -> int:
        """The number of states now."""
        return len(self._ready().parameters["startprob"])

    @property
    def state_ids_(self) -> Ints:
        """A number for each state that stays with it as others come and go, and is never used again."""
        return np.array(self._ready().parameters.get("state_ids", np.arange(self.n_components_)))

    @property
    def n_samples_seen_(self) -> int:
        if self._stream:
            return self._stream.n_seen
        return 0 if self._evidence is None else round(self._evidence.sum())

    def get_stationary_distribution(self) -> Floats:
        """The share of time spent in each state in the long run."""
        return stationary_distribution(self.transmat_)

    # Learning.

    def fit(self, X: Any, lengths: ArrayLike | None = None) -> Self:
        """Batch EM. The parameters in `init_params` start afresh, and the rest from where they are."""
        recipe, present = self._recipe(), self._current()
        names = {"s": "startprob", "t": "transmat"} | recipe.family.letters
        replaced = [name for key, name in names.items() if key in self.init_params and name in present]
        if replaced and self._evidence is None and not self._stream:
            _log.warning(
                "%s will be overwritten, as init_params is %r", "_, ".join(replaced) + "_", self.init_params
            )
        given = {name: array for name, array in present.items() if name not in replaced}
        rows, starts = self._sequences(X, lengths, self._count_columns(given))
        given = seeding.checked(recipe, self._fitted_to(given, rows.shape[1]))
        rng = np.random.default_rng(self._new_seed())
        start = recipe.family.widened(seeding.seeded(recipe, given, rows, starts, rng), rows)
        if recipe.n_states is None:
            start = with_best_order(recipe, start, rows, starts)
        monitor = self.monitor_
        monitor.tol, monitor.n_iter, monitor.verbose, monitor.iter = self.tol, self.n_iter, self.verbose, 0
        monitor.history.clear()
        fitted = baum_welch(recipe, start, rows, starts, monitor, self.startprob_prior, self.transmat_prior)
        self._forget()
        self._parameters, self._evidence = fitted
        self._n_columns = rows.shape[1]
        return self

    def _fitted_to(self, given: Parameters, n_columns: int) -> Parameters:
        """`given`, with whatever in it was waiting to learn the number of columns."""
        return given

    def _new_seed(self) -> int:
        return int(_generator(self.random_state).random() * 2**53)

    def _open_stream(self, X: Any) -> tuple[Stream, Floats]:
        if self._is_lent or self._stream is None or self._snapshot == {}:
            self._current()
            self._is_lent = False
        rows = self._rows(X, self._n_columns)
        if self._stream is None:
            recipe = self._recipe()
            given = seeding.checked(recipe, self._fitted_to(self._parameters, rows.shape[1]))
            stream = Stream(recipe, given, rows.shape[1], self._new_seed(), self._evidence)
            if not len(rows):
                return stream, rows
            self._stream, self._version, self._n_columns = stream, 0, rows.shape[1]
            self._parameters = seeding.with_chain(recipe, given) if stream.learner else given
            self._snapshot = self._scorer = None
        return self._stream, rows

    def partial_fit(self, X: Any, lengths: ArrayLike | None = None) -> Self:
        """Learn from more of the current sequence, or, given `lengths`, from whole sequences."""
        starts = None if lengths is None else sequence_starts(len(self._rows(X, self._n_columns)), lengths)
        stream, rows = self._open_stream(X)
        if starts is None:
            stream.feed(rows)
        else:
            stream.replay(rows, starts)
            stream.is_at_start = True
        return self

    def reset_sequence(self) -> Self:
        """End the current sequence: the next sample begins a new one."""
        if self._stream:
            self._stream.is_at_start = True
        return self

    def step(self, x: Any) -> tuple[Floats, float]:
        """Filter one sample, then learn it. Returns the posterior, and the log-likelihood of its prediction.

        A model with no parameters has predicted nothing, so its very first sample is learned first.
        """
        stream, row = self._open_stream(as_floats(x).reshape(1, -1))
        is_blank = stream.learner is None and not stream.n_waiting
        if is_blank:
            stream.feed(row)
        _, chain, emit = self._ready()
        belief = self._belief(chain, emit)
        log_likelihood = chain.forward(emit, row, np.array([stream.is_at_start or is_blank]), belief)
        if not is_blank:
            stream.feed(row)
        self._filtered = stream.n_waiting, belief
        return np.exp(belief[: chain.n_states]), log_likelihood

    def _belief(self, chain: Chain, emit: Emit) -> Floats:
        """The log-belief after the stream's last sample."""
        stream = self._stream
        assert stream is not None
        if self._filtered is None:
            self._filtered = 0, chain.new_belief()
            if stream.learner:
                self._filtered[1][: chain.n_states] = stream.learner.log_belief[: chain.n_states]
        n_done, belief = self._filtered[0], self._filtered[1].copy()
        if n_done < stream.n_waiting:
            rows, starts = stream.waiting()
            chain.filter(emit, rows[n_done:], starts[n_done:], belief)
        return belief

    # Questions, none of which changes the model.

    def _sequences(self, X: Any, lengths: ArrayLike | None, n_columns: int | None) -> tuple[Floats, Flags]:
        rows = self._rows(X, n_columns)
        if not len(rows):
            raise ValueError("X holds no samples")
        return rows, sequence_starts(len(rows), lengths)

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
        return -2 * self.score(X, lengths) + self._n_free() * float(
            np.log(len(self._rows(X, self._n_columns)))
        )

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], Ints]:
        """Generate a sequence, beginning in `currstate` if given. Returns the samples and their states."""
        parameters = self._ready().parameters
        rng = _generator(self.random_state if random_state is None else random_state)
        if currstate is None:
            odds = np.cumsum(parameters["startprob"])
            currstate = int(np.searchsorted(odds, rng.random() * odds[-1], side="right"))
        states = np.empty(n_samples, dtype=np.int64)
        cumulative = np.ascontiguousarray(np.cumsum(parameters["transmat"], axis=1))
        chain_kernels.walk(cumulative, int(self._states([currstate])[0]), rng.random(n_samples), states)
        return self.emit(states, rng), states

    def emit(self, states: ArrayLike, random_state: RandomState = None) -> NDArray[Any]:
        """One sample from each of `states`, whatever the transitions say."""
        rng = _generator(self.random_state if random_state is None else random_state)
        return self._family().draw(self._ready().parameters, self._states(states), rng)

    def _states(self, states: ArrayLike) -> Ints:
        indices = np.ravel(states)
        if not np.isin(indices, np.arange(self.n_components_)).all():
            raise ValueError(f"states must be whole numbers from 0 to {self.n_components_ - 1}")
        return indices.astype(np.int64)

    # Keeping a model.

    def to_arrays(self) -> Parameters:
        """Everything needed to resume exactly, as copies in arrays of numbers."""
        options = self.get_params()
        if hasattr(self.random_state, "random"):
            options["random_state"] = None
        header = {"format": _FORMAT, "class": type(self).__name__, "options": options}
        header["monitor"] = list(self.monitor_.history)
        text = json.dumps(header, default=lambda value: value.tolist())
        arrays = nested("parameters", self._current()) | {
            "header": np.frombuffer(text.encode(), dtype=np.uint8)
        }
        if self._evidence is not None:
            arrays["evidence"] = self._evidence
        if self._stream:
            arrays |= nested("stream", self._stream.to_arrays())
        return {name: np.array(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Parameters) -> Self:
        """The model that `to_arrays` described."""
        try:
            header = json.loads(arrays["header"].tobytes())
            if (header["class"], header["format"]) != (cls.__name__, _FORMAT):
                raise ValueError(f"they hold a {header['class']} in format {header['format']}")
            model = cls(**header["options"])
            model._restore(arrays)
            model.monitor_.history.extend(header["monitor"])
            model.monitor_.iter = len(header["monitor"])
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ValueError(f"not the arrays of a {cls.__name__} in format {_FORMAT}: {error}") from error
        return model

    def _restore(self, arrays: Parameters) -> None:
        arrays = {name: np.array(array) for name, array in arrays.items()}
        self._forget()
        self._parameters, self._evidence = under("parameters", arrays), arrays.get("evidence")
        self._n_columns = self._count_columns(self._parameters)
        if saved := under("stream", arrays):
            seeding.checked(self._recipe(), self._parameters)
            self._stream = Stream.from_arrays(self._recipe(), saved)
            self._version = self._stream.version

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_arrays` as a NumPy .npz file, which replaces any old one only once it is whole."""
        unfinished = Path(f"{os.fspath(path)}.{os.getpid()}.part")
        try:
            with unfinished.open("wb") as file:
                np.savez(file, allow_pickle=False, **self.to_arrays())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. It runs no code from the file."""
        with Path(path).open("rb") as file:
            try:
                return cls.from_arrays(dict(np.load(file, allow_pickle=False)))
            except (EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
                raise ValueError(f"{path} is not a saved {cls.__name__}: {error}") from error

    def __getstate__(self) -> tuple[dict[str, Any], Parameters]:
        public = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return public | self.get_params(), self.to_arrays()

    def __setstate__(self, state: tuple[dict[str, Any], Parameters]) -> None:
        self._forget()
        for name, value in state[0].items():
            setattr(self, name, value)
        self._restore(state[1])


def _same(these: Parameters, those: Parameters) -> bool:
    return these.keys() == those.keys() and all(
        these[name].tobytes() == those[name].tobytes() for name in these
    )
