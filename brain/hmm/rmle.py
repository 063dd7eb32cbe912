"""The paper's own learner: a projected gradient step after every sample."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm import rmle_kernels
from brain.hmm.categorical_family import bounds_of
from brain.hmm.family import Parameters, Recipe
from brain.hmm.gaussian_family import GaussianFamily, as_matrices, variances
from brain.hmm.lanes import Flags, Floats, Ints
from brain.hmm.settings import TUNING

_PHI, _MEAN_PHI, _MEAN_SCORE = range(3)


class Rmle:
    """See `brain.hmm.rmle_kernels`. Like the paper, it does not estimate the start probabilities."""

    def __init__(self, recipe: Recipe, parameters: Parameters, evidence: Floats | None = None) -> None:
        self._recipe, rule = recipe, recipe.rule
        self.n_learned = 0 if evidence is None else round(evidence.sum())
        decay = TUNING.rmle_step_decay if rule.decay is None else rule.decay
        size, history = rule.size or TUNING.rmle_step_size, rule.history or np.inf
        self._rule = np.array(
            [size, decay, rule.least_step, history, bool(rule.averaging), TUNING.wild_distance]
        )
        self._lay_out(parameters)
        self._filters = np.array([parameters["startprob"]] * 2)

    def _lay_out(self, parameters: Parameters) -> None:
        """Build the parameter vector. `_pieces` gathers its values and their limits, piece by piece."""
        self._start = {name: array.copy() for name, array in parameters.items()}
        family, r = self._recipe.family, len(parameters["startprob"])
        n_derivatives = r * (r * r + family.n_free(parameters))
        if n_derivatives > TUNING.rmle_max_derivatives:
            raise ValueError(
                f"method='rmle' would carry {n_derivatives:,} derivatives for this model, over its limit of "
                f"{TUNING.rmle_max_derivatives:,}. Use the default method"
            )
        self._pieces: list[Floats] = []
        simplexes = [self._add_table(parameters["transmat"], np.array([0, r]), "t")]
        if isinstance(family, GaussianFamily):
            self._kind = rmle_kernels.FULL if family.is_full else rmle_kernels.DIAGONAL
            self._places = self._add_gaussians(family, parameters["means"], parameters["covars"])
        else:
            self._kind = rmle_kernels.CATEGORICAL
            self._places = self._add_table(
                parameters["emissionprob"], bounds_of(parameters["alphabets"]), "e"
            )
            simplexes.append(self._places)
        self._simplexes = np.vstack([places.reshape(-1, 2) for places in simplexes])
        phi, *limits = np.hstack(self._pieces)
        self._limits = np.array(limits)
        self._vectors = np.array([phi, phi, np.zeros(len(phi))])
        self._w = np.zeros((r, len(phi)))

    def _add(self, letter: str, values: Floats, *limits: ArrayLike) -> Ints:
        """Append parameters, and return their places. Those not learned get bounds that pin them."""
        first = sum(piece.shape[1] for piece in self._pieces)
        piece = np.array(np.broadcast_arrays(values, *limits)).reshape(5, -1)
        if letter not in self._recipe.learned:
            piece[1:3] = piece[0]
        self._pieces.append(piece)
        return first + np.arange(values.size).reshape(values.shape)

    def _add_table(self, table: Floats, bounds: Ints, letter: str) -> Ints:
        widths = np.repeat(np.diff(bounds), np.diff(bounds))
        least = np.minimum(TUNING.rmle_least_probability, 0.1 / widths)
        # The paper's default step suits rows of two. The score of a longer row's entries is that much larger.
        unit = 1.0 if self._recipe.rule.size else np.minimum(2 / widths, 1.0)
        firsts = self._add(letter, table, least * (table > 0), 1.0 * (table > 0), unit, np.inf)[:, :1, None]
        return np.asarray(firsts + np.array(list(pairwise(bounds))))

    def _add_gaussians(self, family: GaussianFamily, means: Floats, covars: Floats) -> Ints:
        (r, d), kind = means.shape, family.covariance_type
        spread = np.sqrt(variances(covars).mean(axis=0))
        # A plain gradient suits data of about unit spread, like the paper's. Other data gets its own unit.
        unit = np.where((spread > 0.3) & (spread < 10), 1.0, spread)
        far = TUNING.wild_distance * unit
        places = np.full((r, d + 1, d), -1)
        places[:, d] = self._add("m", means, -TUNING.max_magnitude, TUNING.max_magnitude, unit, unit)
        i, k = np.triu_indices(d) if family.is_full else np.diag_indices(d)
        factors = np.linalg.cholesky(as_matrices(covars))[:, k, i].astype(np.float64)
        least = np.maximum(np.sqrt(family.min_covar), TUNING.least_deviation) * spread
        low = np.where(i == k, np.minimum(least[k], factors.min(axis=0)), -far[k])
        shared = np.s_[: 1 if kind == "tied" else r, : 1 if kind == "spherical" else len(i)]
        limits = [np.broadcast_to(limit, factors.shape)[shared] for limit in (low, far[k], unit[k], unit[k])]
        places[:, i, k] = self._add("c", factors[shared], *limits)
        return places

    @property
    def log_belief(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self._filters[1]))

    def carry_on(self, log_belief: Floats) -> None:
        posterior = np.exp(log_belief[: len(self._w)])
        self._filters[:] = posterior @ self.parameters()["transmat"], posterior

    def block_length(self) -> int:
        return 0

    def learn(self, rows: Floats, starts: Flags, has_start: bool) -> None:
        while self._kind == rmle_kernels.CATEGORICAL and "e" in self._recipe.learned:
            is_new = (rows >= self._start["alphabets"]).any(axis=1)
            if not is_new.any():
                break
            first = is_new.argmax()
            self._learn(rows[:first], starts[:first])
            rows, starts = rows[first:], starts[first:]
            # A new symbol is a new parameter, so the derivative and the averages begin again.
            self._lay_out(self._recipe.family.widened(self.parameters(), rows[:1]))
        self._learn(rows, starts)

    def _learn(self, rows: Floats, starts: Flags) -> None:
        layout = (
            self._kind,
            self._places,
            self._simplexes,
            self._limits,
            self._start["startprob"],
            self._rule,
        )
        rmle_kernels.learn(rows, starts, self.n_learned, *layout, self._vectors, self._filters, self._w)
        self.n_learned += len(rows)

    def parameters(self) -> Parameters:
        phi, r = self._vectors[_MEAN_PHI if self._recipe.rule.averaging else _PHI], len(self._w)
        parameters = {
            "startprob": self._start["startprob"].copy(),
            "transmat": phi[: r * r].reshape(r, r).copy(),
        }
        if self._kind == rmle_kernels.CATEGORICAL:
            table = phi[r * r :].reshape(r, -1).copy()
            return parameters | {"emissionprob": table, "alphabets": self._start["alphabets"]}
        values = np.where(self._places >= 0, phi[self._places], 0.0)
        covars = values[:, :-1].transpose(0, 2, 1) @ values[:, :-1]
        is_full = self._kind == rmle_kernels.FULL
        return parameters | {
            "means": values[:, -1].copy(),
            "covars": covars if is_full else variances(covars).copy(),
        }

    def memory(self) -> Parameters:
        return {"vectors": self._vectors, "filters": self._filters, "w": self._w}

    def origin(self) -> Parameters:
        return self._start
