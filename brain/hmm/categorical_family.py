"""Categorical emissions: one or several streams of symbols, independent given the state.

Inside the library `emissionprob` holds the streams' tables side by side, and `alphabets` their widths.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from brain.hmm.clustering import k_means, nearest
from brain.hmm.family import RECENT, Parameters, require_probabilities
from brain.hmm.lanes import LANES, Flags, Floats, Ints, from_tiles, load, padded, store, to_tiles, zeros
from brain.hmm.settings import TUNING
from brain.hmm.tables import TableTally, most_probable_rows
from brain.jit import kernel

_CODE_LENGTH = 24
_ROWS_TO_SEED = 20_000
_SYMBOLS_PER_SAMPLE = 8


def bounds_of(alphabets: Ints) -> Ints:
    """The column where each stream's table begins, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(alphabets)])


def alphabets_of(rows: Floats) -> Ints:
    return np.asarray(np.fmax.reduce(rows, axis=0, initial=0.0).astype(np.int64) + 1)


def tables_of(parameters: Parameters) -> list[Floats]:
    """Views of each stream's table."""
    return np.split(parameters["emissionprob"], bounds_of(parameters["alphabets"])[1:-1], axis=1)


def joined(tables: list[Floats]) -> Parameters:
    return {"emissionprob": np.hstack(tables), "alphabets": np.array([table.shape[1] for table in tables])}


@kernel
def _density(rows: Floats, bounds: Ints, log_table: Floats, padding: Floats, out: Floats) -> None:
    for t in range(len(rows)):
        for tile in range(len(log_table)):
            value = load(padding, (tile * LANES,))
            for stream in range(rows.shape[1]):
                column = bounds[stream] + rows[t, stream]
                if column < bounds[stream + 1]:  # Neither missing nor beyond the alphabet.
                    value += load(log_table, (tile, np.int64(column), 0))
            store(out, (t, tile * LANES), value)


@kernel
def _collect(rows: Floats, bounds: Ints, beliefs: Floats, counts: Floats) -> None:
    for t in range(len(rows)):
        for stream in range(rows.shape[1]):
            column = bounds[stream] + rows[t, stream]
            if column < bounds[stream + 1]:
                for tile in range(len(counts)):
                    at = (tile, np.int64(column), 0)
                    store(counts, at, load(counts, at) + load(beliefs, (t, tile * LANES)))


def _by_company(symbols: Ints, frequencies: Floats, rng: np.random.Generator) -> Floats:
    """Describe each row by what usually comes before, with and after its symbols. The last is a gap."""
    codes = rng.standard_normal((len(frequencies), _CODE_LENGTH)) / np.sqrt(frequencies + 0.01)[:, None]
    codes[-1] = 0.0
    own = codes[symbols].sum(axis=1)
    own -= own.mean(axis=0)
    around = np.hstack(
        [np.roll(own, lag, axis=0) for lag in ((1, -1, 0) if symbols.shape[1] > 1 else (1, -1))]
    )
    company = np.zeros((len(frequencies), around.shape[1]))
    for stream in symbols.T:
        np.add.at(company, stream, around)
    # A rare symbol's company is mostly chance, so it is drawn toward the average.
    company /= np.bincount(symbols.ravel(), minlength=len(frequencies))[:, None] + 10.0
    company[-1] = 0.0
    described = company[symbols].sum(axis=1)
    # If symbols tend to recur, states last a while, and a row's neighbours tell of its state too.
    n_repeats = np.count_nonzero((symbols[1:] == symbols[:-1]) & (symbols[1:] < len(frequencies) - 1))
    by_chance = len(symbols) * (frequencies[:-1] ** 2).sum()
    if n_repeats > by_chance + 3 * np.sqrt(by_chance):
        lags = np.arange(-4, 5)
        wrapped = np.pad(described, [(lags[-1], lags[-1]), (0, 0)], "wrap")
        described = sliding_window_view(wrapped, len(lags), axis=0) @ 0.75 ** np.abs(lags)
    return np.asarray(described)


@dataclass(frozen=True)
class CategoricalFamily:
    n_features: ArrayLike | None = None
    emissionprob_prior: ArrayLike = 1.0

    def __post_init__(self) -> None:
        sizes = np.asarray(1 if self.n_features is None else self.n_features)
        if (
            sizes.dtype.kind not in "iu"
            or sizes.ndim > 1
            or not 1 <= sizes.min() <= sizes.max() <= TUNING.max_symbols
        ):
            raise ValueError(
                f"n_features must be a whole number from 1 to {TUNING.max_symbols}, or one for each stream, "
                f"not {self.n_features!r}"
            )

    @property
    def letters(self) -> dict[str, str]:
        return {"e": "emissionprob"}

    def warm_up(self, n_states: int, n_columns: int) -> tuple[int, int]:
        return TUNING.long_warm_up, TUNING.categorical_warm_up_passes

    def checked(self, given: Parameters, n_states: int) -> Parameters:
        if "emissionprob" not in given:
            return {}
        for table, n_symbols in zip(tables_of(given), given["alphabets"].tolist(), strict=True):
            require_probabilities("emissionprob_", table, (n_states, n_symbols))
        if self.n_features is not None and np.any(given["alphabets"] != self.n_features):
            raise ValueError(
                f"emissionprob_ has {given['alphabets']} symbols, but n_features is {self.n_features}"
            )
        return {"emissionprob": given["emissionprob"], "alphabets": given["alphabets"]}

    def seed(self, rows: Floats, n_states: int, labels: Ints | None, rng: np.random.Generator) -> Parameters:
        alphabets = np.maximum(alphabets_of(rows), self.n_features if self.n_features is not None else 1)
        bounds = bounds_of(alphabets)
        rows = rows[:_ROWS_TO_SEED]
        symbols = np.where(np.isnan(rows), bounds[-1], rows + bounds[:-1]).astype(np.int64)
        frequencies = (np.bincount(symbols.ravel(), minlength=bounds[-1] + 1) + 0.1) / len(rows)
        if labels is None:
            seen, renumbered = np.unique(np.append(symbols, bounds[-1]), return_inverse=True)
            described = _by_company(renumbered[:-1].reshape(symbols.shape), frequencies[seen], rng)
            labels = nearest(k_means(described, n_states, rng), described)
        counts = np.zeros((n_states, len(frequencies)))
        np.add.at(counts, (labels[: len(rows), None], symbols), 1.0)
        # Blur the guess, unevenly, so that EM can undo it and no two states are twins.
        blur = frequencies * rng.uniform(0.2, 1.0, counts.shape) * (counts.sum(axis=1, keepdims=True) + 1)
        tables = np.split(counts + blur / rows.shape[1], bounds[1:], axis=1)[:-1]
        return joined([table / table.sum(axis=1, keepdims=True) for table in tables])

    def suspects(self, parameters: Parameters) -> tuple[Ints, bool]:
        return np.argsort((parameters["emissionprob"] ** 2).sum(axis=1)), True

    def splits(self, state: Parameters, rows: Floats, rng: np.random.Generator) -> list[Parameters]:
        return [self._widened(self.seed(rows, 2, None, rng), state["alphabets"])]

    def emissions(self, parameters: Parameters, learned: str) -> "CategoricalEmissions":
        return CategoricalEmissions(self, parameters, "e" in learned)

    def widened(self, parameters: Parameters, rows: Floats) -> Parameters:
        return self._widened(parameters, alphabets_of(rows))

    def _widened(self, parameters: Parameters, alphabets: Ints) -> Parameters:
        extras = np.maximum(alphabets - parameters["alphabets"], 0)
        if not extras.any():
            return parameters
        tables = []
        for table, extra in zip(tables_of(parameters), extras, strict=True):
            share = TUNING.new_symbol_share if extra else 0.0
            tables.append(
                np.hstack([table * (1 - share), np.full((len(table), extra), share / max(extra, 1))])
            )
        return parameters | joined(tables)

    def draw(self, parameters: Parameters, states: Ints, rng: Any) -> Ints:
        draws = rng.random((len(states), len(parameters["alphabets"])))
        symbols = np.empty(draws.shape, dtype=np.int64)
        for state in np.unique(states):
            here = states == state
            for stream, table in enumerate(tables_of(parameters)):
                odds = np.cumsum(table[state])
                symbols[here, stream] = np.searchsorted(odds, draws[here, stream] * odds[-1], side="right")
        return symbols

    def n_free(self, parameters: Parameters) -> int:
        return int(len(parameters["emissionprob"]) * (parameters["alphabets"] - 1).sum())


class CategoricalEmissions:
    """See `brain.hmm.family.Emissions`."""

    def __init__(self, family: CategoricalFamily, parameters: Parameters, learns: bool) -> None:
        self._family, self._learns = family, learns
        self._n_states = r = len(parameters["emissionprob"])
        self._padding = np.where(np.arange(padded(r)) < r, 0.0, -np.inf)
        self._use(parameters)

    def _use(self, parameters: Parameters) -> None:
        self._alphabets = parameters["alphabets"]
        self._bounds = bounds_of(self._alphabets)
        self.n_per_state = int(self._bounds[-1])
        self.least_block = self.n_per_state // _SYMBOLS_PER_SAMPLE
        self._table = to_tiles(parameters["emissionprob"])
        self._log_table = zeros(*self._table.shape)
        self._take_logs()

    def _take_logs(self) -> None:
        with np.errstate(divide="ignore"):
            np.log(self._table, out=self._log_table)

    def emit(self, rows: Floats, out: Floats) -> None:
        _density(rows, self._bounds, self._log_table, self._padding, out)

    def begin(self, weights: Floats, rows: Floats | None) -> None:
        self._tally = TableTally(self.parameters()["emissionprob"], self._bounds, weights)

    def screen(self, rows: Floats) -> Floats:
        if self._learns and (rows >= self._alphabets).any():
            old_bounds, old_tallies = self._bounds, self._tally.tallies
            self._use(self._family.widened(self.parameters(), rows))
            self.begin(np.zeros((2, self._n_states)), None)
            for (first, last), new in zip(pairwise(old_bounds), self._bounds[:-1], strict=True):
                self._tally.tallies[:, :, new : new + last - first] = old_tallies[:, :, first:last]
        return rows

    def strangers(self, rows: Floats) -> Flags:
        return np.zeros(len(rows), dtype=np.bool_)  # A rare symbol is no sign of a new state.

    def collect(self, rows: Floats, beliefs: Floats) -> None:
        _collect(rows, self._bounds, beliefs, self._tally.counts)

    def shortcut(self, rows: Floats, outgoing: Floats, log_belief: Floats, transitions: Floats) -> bool:
        return False

    def update(self, keep_recent: float, keep_average: float) -> None:
        self._tally.absorb(keep_recent, keep_average)
        if self._learns:
            self._tally.estimate(RECENT, TUNING.table_prior, self._table)
            self._take_logs()

    def maximise(self) -> None:
        counts, table = (from_tiles(tiles, self._n_states) for tiles in (self._tally.counts, self._table))
        self._tally.counts[:] = 0.0
        if self._learns:
            prior = np.broadcast_to(self._family.emissionprob_prior, table.shape)
            parts = [np.s_[:, first:last] for first, last in pairwise(self._bounds)]
            self._use(joined([most_probable_rows(counts[part], prior[part], table[part]) for part in parts]))

    def parameters(self, tally: int | None = None) -> Parameters:
        table = self._table
        if tally is not None and self._learns:
            table = self._tally.estimate(tally, TUNING.table_prior, zeros(*table.shape))
        return {"emissionprob": from_tiles(table, self._n_states), "alphabets": self._alphabets}

    def memory(self) -> Parameters:
        return {"tallies": self._tally.tallies}
