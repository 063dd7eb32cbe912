"""An HMM's options, and the parameters that users see."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain.hmm import seeding
from brain.hmm.batch import ConvergenceMonitor
from brain.hmm.estimator import Estimator
from brain.hmm.family import Family, Parameters, Recipe
from brain.hmm.inference import Chain, Emit, sequence_starts, stationary_distribution
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.samples import as_rows
from brain.hmm.settings import TUNING, StepRule
from brain.hmm.stream import Stream

RandomState = int | np.random.RandomState | np.random.Generator | None

# Changing one of these leaves the learner's memory meaningless; it starts again from the parameters.
_STRUCTURE = frozenset({"n_components", "covariance_type", "topology", "n_features"})
# After these it starts again too, but the parameters keep the weight of the samples behind them.
_MANNER = frozenset({"method", "params"})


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

    def __get__(self, model: "Model | None", owner: type) -> Floats:
        return self if model is None else model._lend(self._name)  # type: ignore[return-value]

    def __set__(self, model: "Model", value: ArrayLike) -> None:
        model._set(**{self._name: np.array(value, dtype=np.float64)})


def generator(random_state: RandomState) -> Any:
    """As in scikit-learn, None is NumPy's global generator, so that `np.random.seed` works."""
    if random_state is None:
        return np.random
    return random_state if hasattr(random_state, "random") else np.random.default_rng(random_state)


class Model(Estimator, ABC):
    """Users may read, set or edit the parameters at any time. An edit is a new start for online learning."""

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

    def _sequences(self, X: Any, lengths: ArrayLike | None, n_columns: int | None) -> tuple[Floats, Flags]:
        rows = self._rows(X, n_columns)
        if not len(rows):
            raise ValueError("X holds no samples")
        return rows, sequence_starts(len(rows), lengths)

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

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] == "_" or not self._is_option(name) or not (self._parameters or self._stream):
            object.__setattr__(self, name, value)
            return
        before = getattr(self, name)
        self._current()
        object.__setattr__(self, name, value)
        if name in _STRUCTURE | _MANNER:
            if not np.array_equal(before, value):
                if name in _STRUCTURE:
                    self._evidence = None
                elif self._stream and "transmat" in self._parameters:
                    self._evidence = self._stream.n_seen * stationary_distribution(
                        self._parameters["transmat"]
                    )
                self._stream = self._scorer = self._filtered = None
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
    def n_columns(self) -> int | None:
        """How many columns X must have, once that is known."""
        self._current()
        return self._n_columns

    def as_rows(self, X: Any) -> Floats:
        """X as this model would read it, or the error that it would raise."""
        return self._rows(X, self.n_columns)

    @property
    def n_samples_seen_(self) -> int:
        if self._stream:
            return self._stream.n_seen
        return 0 if self._evidence is None else round(self._evidence.sum())

    def get_stationary_distribution(self) -> Floats:
        """The share of time spent in each state in the long run."""
        return stationary_distribution(self.transmat_)


def _same(these: Parameters, those: Parameters) -> bool:
    return these.keys() == those.keys() and all(
        these[name].tobytes() == those[name].tobytes() for name in these
    )
