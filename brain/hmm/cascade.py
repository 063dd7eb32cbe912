"""Cascades of HMMs, in which each model's symbols are the states of the models below it (Fig. 9 and 10)."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain.hmm.base import BaseHMM
from brain.hmm.categorical import CategoricalHMM
from brain.hmm.family import Parameters
from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.model import NotFittedError, RandomState, generator
from brain.hmm.storage import Storable, nested, under, with_header

Senses = Mapping[str, Any]


class Cascade(Storable):
    """A `concept` model over the states of its `senses`, each of which is an HMM or another cascade.

    Data is a mapping from the names of the lowest models to their samples, a row for each instant. A sense
    that is left out, or a row of NaN, is absent and is marginalised. The concept model's symbols are the
    `state_ids_` below it, so a sense of automatic order may grow and shrink.

    >>> things = np.repeat(np.arange(400) % 2, 10)
    >>> noise = np.random.default_rng(0).normal(0, 0.1, (2, 4000))
    >>> sight, sound = (GaussianHMM(2, random_state=0) for _ in range(2))
    >>> robot = Cascade(CategoricalHMM(2, random_state=0), {"sight": sight, "sound": sound})
    >>> _ = robot.partial_fit({"sight": things + noise[0], "sound": 5 * things + noise[1]})
    >>> said = robot.generate(robot.predict({"sight": [1.0, 1.0]}), random_state=0)["sound"]
    >>> round(said[-1, 0])
    5
    """

    def __init__(self, concept: CategoricalHMM, senses: Mapping[str, "BaseHMM | Cascade"]) -> None:
        if not isinstance(concept, CategoricalHMM):
            raise TypeError(f"the concept model must be a CategoricalHMM, not {type(concept).__name__}")
        if not senses or not all(isinstance(sense, BaseHMM | Cascade) for sense in senses.values()):
            raise TypeError("senses must map at least one name to a GaussianHMM, CategoricalHMM or Cascade")
        self.concept, self.senses = concept, dict(senses)
        names = [name for name, _ in self._leaves()]
        if len(set(names)) < len(names):
            raise ValueError(f"the lowest models of a cascade need different names, not {names}")

    def _leaves(self) -> Iterator[tuple[str, BaseHMM]]:
        for name, sense in self.senses.items():
            yield from sense._leaves() if isinstance(sense, Cascade) else [(name, sense)]

    def _checked(self, data: Senses) -> dict[str, Floats]:
        """Every sense's rows, validated before any model has learned from them."""
        leaves = dict(self._leaves())
        if not hasattr(data, "items"):
            raise ValueError(f"data must map the names {list(leaves)} to their samples")
        if unknown := [name for name in data if name not in leaves]:
            raise ValueError(f"this cascade has no sense named {unknown[0]!r}; it has {list(leaves)}")
        rows = {name: leaves[name].as_rows(samples) for name, samples in data.items() if samples is not None}
        lengths = {name: len(samples) for name, samples in rows.items()}
        if len(set(lengths.values())) != 1:
            raise ValueError(
                f"give at least one sense, and the same number of samples for each, not {lengths}"
            )
        return rows

    # Upward.

    def _symbols(self, rows: dict[str, Floats], classify: Callable[[BaseHMM, Floats], Ints]) -> Floats:
        """``[sample, sense]``: the id of each sense's state. NaN if it is absent, -1 if it has none yet."""
        symbols = np.full((len(next(iter(rows.values()))), len(self.senses)), np.nan)
        for column, (name, sense) in zip(symbols.T, self.senses.items(), strict=True):
            samples = sense._symbols(rows, classify) if isinstance(sense, Cascade) else rows.get(name)
            if samples is not None:
                is_ready = (
                    _is_ready(samples) if isinstance(sense, Cascade) else np.ones(len(samples), np.bool_)
                )
                column[:] = -1
                column[is_ready] = classify(_top(sense), samples[is_ready])
                column[np.isnan(samples).all(axis=1)] = np.nan
        return symbols

    def _learned_symbols(self, data: Senses) -> Floats:
        rows = self._checked(data)
        n_samples = len(next(iter(rows.values())))
        for name, leaf in self._leaves():  # Time passes for an absent sense too.
            if name not in rows and leaf.n_columns:
                rows[name] = np.full((n_samples, leaf.n_columns), np.nan)
        symbols = self._symbols(rows, BaseHMM.classify_and_learn)
        return symbols[_is_ready(symbols)]

    def _asked_symbols(self, data: Senses, lengths: ArrayLike | None, *, fits: bool = False) -> Floats:
        def classify(model: BaseHMM, samples: Floats) -> Ints:
            if np.isnan(samples).all():
                return np.zeros(len(samples), dtype=np.int64)
            if fits:
                model.fit(samples, lengths)
            return np.asarray(model.state_ids_[model.filter(samples, lengths).argmax(axis=1)])

        symbols = self._symbols(self._checked(data), classify)
        if not fits and self.concept.n_columns is None:
            raise NotFittedError(
                "this cascade has no concepts yet: online, they begin once each sense has seen 500 samples "
                "or more. Give it more, or use fit"
            )
        return symbols

    def partial_fit(self, data: Senses) -> Self:
        """Each model classifies each sample, learns it, and passes the class up. Chunking does not matter.

        A model begins to learn once those below it have chosen their starts, 500 samples in or more.
        """
        self.concept.partial_fit(self._learned_symbols(data))
        return self

    def step(self, sample: Senses) -> tuple[Floats, float]:
        """`partial_fit` for one instant. Returns what the concept model's `step` does, once it begins."""
        symbols = self._learned_symbols(
            {name: np.reshape(x, (1, -1)) for name, x in sample.items() if x is not None}
        )
        if len(symbols):
            return self.concept.step(symbols)
        n_concepts = self.concept.n_components if isinstance(self.concept.n_components, int) else 1
        return np.full(n_concepts, 1 / n_concepts), 0.0

    def fit(self, data: Senses, lengths: ArrayLike | None = None) -> Self:
        """Batch EM, level by level from the lowest."""
        self.concept.fit(self._asked_symbols(data, lengths, fits=True), lengths)
        return self

    def reset_sequence(self) -> Self:
        for model in (self.concept, *self.senses.values()):
            model.reset_sequence()
        return self

    def filter(self, data: Senses, lengths: ArrayLike | None = None) -> Floats:
        """The posterior over concepts at each instant, given those up to it. It changes nothing."""
        return self.concept.filter(self._asked_symbols(data, lengths), lengths)

    def predict(self, data: Senses, lengths: ArrayLike | None = None) -> Ints:
        """The likeliest sequence of concepts."""
        return self.concept.predict(self._asked_symbols(data, lengths), lengths)

    # Downward.

    def generate(self, concepts: ArrayLike, random_state: RandomState = None) -> dict[str, NDArray[Any]]:
        """Drive every sense from `concepts`. As in the paper, the senses' own transitions play no part."""
        rng = generator(self.concept.random_state if random_state is None else random_state)
        tables = self.concept.emissionprob_
        states = self.concept.as_states(concepts)
        data: dict[str, NDArray[Any]] = {}
        for table, (name, sense) in zip(
            tables if isinstance(tables, list) else [tables], self.senses.items(), strict=True
        ):
            ids = _top(sense).state_ids_
            # Choose among the states that exist now: some have gone, and the newest may not be in the table.
            odds = np.cumsum(np.pad(table, [(0, 0), (0, ids.max() + 1)])[:, ids] + 1e-300, axis=1)[states]
            chosen = (odds <= rng.random((len(states), 1)) * odds[:, -1:]).sum(axis=1)
            data |= (
                sense.generate(chosen, rng) if isinstance(sense, Cascade) else {name: sense.emit(chosen, rng)}
            )
        return data

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None
    ) -> tuple[dict[str, NDArray[Any]], Ints]:
        """Let the concept model wander, and drive the senses. Returns their samples and the concepts."""
        rng = generator(self.concept.random_state if random_state is None else random_state)
        concepts = self.concept.sample(n_samples, rng)[1]
        return self.generate(concepts, rng), concepts

    def to_arrays(self) -> Parameters:
        arrays = nested("concept", self.concept.to_arrays())
        for number, sense in enumerate(self.senses.values()):
            arrays |= nested(str(number), sense.to_arrays())
        return with_header(
            self, arrays, senses=[[name, type(sense).__name__] for name, sense in self.senses.items()]
        )

    @classmethod
    def _from_arrays(cls, header: dict[str, Any], arrays: Parameters) -> Self:
        kinds: dict[str, Any] = {kind.__name__: kind for kind in (GaussianHMM, CategoricalHMM, Cascade)}
        senses = {
            name: kinds[kind].from_arrays(under(str(number), arrays))
            for number, (name, kind) in enumerate(header["senses"])
        }
        return cls(CategoricalHMM.from_arrays(under("concept", arrays)), senses)


def _top(sense: BaseHMM | Cascade) -> BaseHMM:
    return sense.concept if isinstance(sense, Cascade) else sense


def _is_ready(symbols: Floats) -> Flags:
    return np.asarray(~(symbols < 0).any(axis=1))
