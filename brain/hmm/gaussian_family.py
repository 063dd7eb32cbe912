"""Gaussian emissions. Inside the library `covars` is ``[state, feature]`` for the diagonal and spherical
types, and ``[state, feature, feature]`` for the full and tied."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brain.hmm import gaps, gauge, narrow
from brain.hmm import gaussian_kernels as kernels
from brain.hmm.clustering import k_means, nearest, squared_distances
from brain.hmm.family import RECENT, Parameters
from brain.hmm.inference import log_densities
from brain.hmm.lanes import LANES, Flags, Floats, Ints, from_tiles, padded, to_tiles, zeros
from brain.hmm.settings import TUNING

COVARIANCE_TYPES = ("diag", "full", "spherical", "tied")
_HMMLEARN_COVARS_PRIOR = 1e-2


def variances(covars: Floats) -> Floats:
    return covars if covars.ndim == 2 else np.diagonal(covars, axis1=1, axis2=2)


def as_matrices(covars: Floats) -> Floats:
    return covars if covars.ndim == 3 else covars[:, :, None] * np.eye(covars.shape[1])


@dataclass(frozen=True)
class GaussianFamily:
    covariance_type: str
    min_covar: float
    means_prior: ArrayLike = 0.0
    means_weight: ArrayLike = 0.0
    covars_prior: ArrayLike | None = None
    covars_weight: float = 1.0

    def __post_init__(self) -> None:
        if self.covariance_type not in COVARIANCE_TYPES:
            raise ValueError(
                f"covariance_type must be one of {COVARIANCE_TYPES}, not {self.covariance_type!r}"
            )
        if not 0 <= self.min_covar < np.inf:
            raise ValueError(f"min_covar must be zero or more, not {self.min_covar!r}")

    @property
    def letters(self) -> dict[str, str]:
        return {"m": "means", "c": "covars"}

    @property
    def is_full(self) -> bool:
        return self.covariance_type in ("full", "tied")

    def warm_up(self, n_states: int, n_columns: int) -> tuple[int, int]:
        for_size = min(TUNING.warm_up_per_mean * n_states * n_columns, TUNING.long_warm_up)
        return max(for_size, TUNING.min_warm_up), TUNING.warm_up_passes

    def checked(self, given: Parameters, n_states: int) -> Parameters:
        checked: Parameters = {}
        if (means := given.get("means")) is not None:
            means = checked["means"] = means[:, None] if means.ndim == 1 else means
            if means.ndim != 2 or len(means) != n_states or not means.size or not np.isfinite(means).all():
                raise ValueError(
                    f"means_ must be finite, of shape ({n_states}, n_features), not {means.shape}"
                )
        if "covars" in given:
            n_features = None if means is None else means.shape[1]
            checked["covars"] = self.standard_covars(given["covars"], n_states, n_features)
        return checked

    def standard_covars(self, covars: Floats, n_states: int, n_features: int | None) -> Floats:
        """From hmmlearn's shape for this type, or from the matrices that `covars_` returns."""
        kind, given_shape = self.covariance_type, covars.shape
        if kind == "spherical" and covars.size == n_states:
            covars = np.repeat(covars.reshape(-1, 1), n_features or 1, axis=1)
        elif kind == "tied" and covars.ndim == 2:
            covars = np.repeat(covars[None], n_states, axis=0)
        elif covars.ndim == 1:
            covars = covars[:, None, None] if self.is_full else covars[:, None]
        elif not self.is_full and covars.ndim == 3 and np.array_equal(covars, as_matrices(variances(covars))):
            covars = variances(covars).copy()
        d = n_features or (covars.shape[-1] if covars.ndim else 1)
        if covars.shape != ((n_states, d, d) if self.is_full else (n_states, d)):
            shapes = {
                "diag": (n_states, d),
                "full": (n_states, d, d),
                "spherical": (n_states,),
                "tied": (d, d),
            }
            raise ValueError(f"{kind!r} covars_ must have shape {shapes[kind]}, not {given_shape}")
        if not (np.isfinite(covars).all() and (variances(covars) > 0).all()):
            raise ValueError(f"{kind!r} covars_ must be finite, with positive variances")
        if self.is_full:
            deviations = np.sqrt(variances(covars))
            correlations = covars / deviations[:, None] / deviations[:, :, None]
            try:
                np.linalg.cholesky(correlations)
                is_valid = np.abs(correlations - correlations.transpose(0, 2, 1)).max() < 1e-5
            except np.linalg.LinAlgError:
                is_valid = False
            if not is_valid:
                raise ValueError(f"{kind!r} covars_ must be symmetric and positive-definite")
        return covars

    def from_variances(self, variance: Floats) -> Floats:
        """The `covars` of this type for ``[state, feature]`` variances."""
        if self.covariance_type == "spherical":
            return np.broadcast_to(variance.mean(axis=1, keepdims=True), variance.shape).copy()
        return as_matrices(variance) if self.is_full else variance

    def seed(self, rows: Floats, n_states: int, labels: Ints | None, rng: np.random.Generator) -> Parameters:
        scale = gauge.measure(rows)
        rows = gauge.without_wild(rows, scale)
        centre, unit = scale[0], gauge.jitter(rows, scale)
        z = (rows - centre) / unit
        is_whole = ~np.isnan(z).any(axis=1)
        if labels is None and np.count_nonzero(is_whole) >= TUNING.warm_up_per_state * n_states:
            z = z[is_whole]  # Gaps filled with the centre would look like clusters of their own.
        z[np.isnan(z)] = 0.0
        if labels is None:
            means = k_means(z, n_states, rng)
            labels = nearest(means, z)
        else:
            means = np.zeros((n_states, z.shape[1]))
            np.add.at(means, labels, z)
            means /= np.maximum(np.bincount(labels, minlength=n_states), 1)[:, None]
        variance = 0.9 * ((z - means[labels]) ** 2).mean(axis=0) + 0.1 * z.var(axis=0)
        # Twins would stay twins for ever, as when there are fewer distinct rows than states.
        means += 1e-3 * rng.standard_normal(means.shape)
        variance = np.tile(np.where(variance > 0, variance, 1.0) * unit**2, (n_states, 1))
        return {"means": centre + unit * means, "covars": self.from_variances(variance)}

    def suspects(self, parameters: Parameters) -> tuple[Ints, bool]:
        means, variance = parameters["means"], variances(parameters["covars"])
        breadth = (variance / np.sort(variance, axis=0)[(len(variance) - 1) // 2]).max(axis=1)
        has_twins = False
        if 2 < len(means) <= TUNING.most_states_with_twins:
            z = (means - means[0]) / np.sqrt(variance.mean(axis=0))
            has_twins = bool(np.count_nonzero(squared_distances(z, z) < TUNING.twin_distance**2) > len(z))
        return np.argsort(-breadth), bool(has_twins or breadth.max() > TUNING.suspect_variance)

    def splits(self, state: Parameters, rows: Floats, rng: np.random.Generator) -> list[Parameters]:
        side_by_side = self.seed(rows, 2, None, rng)
        if self.covariance_type == "tied":
            return [side_by_side | {"covars": state["covars"]}]
        narrow_and_wide = np.concatenate([state["covars"] / 2, state["covars"] * 2])
        return [side_by_side, {"means": state["means"], "covars": narrow_and_wide}]

    def emissions(self, parameters: Parameters, learned: str) -> "GaussianEmissions":
        return GaussianEmissions(self, parameters["means"], parameters["covars"], learned)

    def widened(self, parameters: Parameters, rows: Floats) -> Parameters:
        return parameters

    def draw(self, parameters: Parameters, states: Ints, rng: Any) -> Floats:
        means, covars = parameters["means"], parameters["covars"]
        noise = rng.standard_normal((len(states), means.shape[1]))
        if self.is_full:
            for state in np.unique(states):
                noise[states == state] @= np.linalg.cholesky(covars[state]).T
        else:
            noise *= np.sqrt(covars)[states]
        return np.asarray(means[states] + noise)

    def n_free(self, parameters: Parameters) -> int:
        r, d = parameters["means"].shape
        triangle = d * (d + 1) // 2
        spread = {"diag": r * d, "full": r * triangle, "spherical": r, "tied": triangle}
        return int(r * d + spread[self.covariance_type])


class GaussianEmissions:
    """See `brain.hmm.family.Emissions`, and `brain.hmm.gaussian_kernels` for the layout."""

    least_block = 0

    def __init__(self, family: GaussianFamily, means: Floats, covars: Floats, learned: str) -> None:
        self._family = family
        self._n_states, self._d = r, d = means.shape
        self._is_full = family.is_full and d > 1
        self._pairs = np.array(
            np.nonzero(np.tri(d)) if self._is_full else [range(d), range(d)], dtype=np.int64
        )
        self.n_per_state = d + self._pairs.shape[1]
        kind = family.covariance_type
        self._choices = ("m" in learned, "c" in learned, kind == "tied", kind == "spherical")
        self._padding = np.where(np.arange(padded(r)) < r, 0.0, -np.inf)
        self._least = float(family.min_covar), TUNING.least_deviation
        self._floors: Floats = np.zeros(d)
        self._moments = self._pack(np.zeros(r), means, covars)
        n_tiles = len(self._moments)
        self._whitener = (
            zeros(n_tiles, d + d % 2, d + 1, LANES) if self._is_full else zeros(n_tiles, d, 2, LANES)
        )
        self._factor(self._moments, self._whitener, self._floors)
        self._has_gaps = False

    def _columns(self, scalar: Floats, first: Floats, second: Floats) -> Floats:
        i, k = self._pairs
        return np.column_stack([scalar, first, second[:, i, k] if second.ndim == 3 else second])

    def _pack(self, scalar: Floats, means: Floats, covars: Floats) -> Floats:
        """Tile, with spare lanes that copy the last state at no weight, so that their sums stay tame."""
        columns = self._columns(scalar, means, covars)
        columns = columns[np.minimum(np.arange(padded(len(columns))), len(columns) - 1)]
        columns[self._n_states :, 0] = 0.0
        return to_tiles(columns)

    def _unpack(self, tiles: Floats) -> tuple[Floats, Floats, Floats]:
        columns = from_tiles(tiles, self._n_states)
        second = columns[:, 1 + self._d :].copy()
        if self._family.is_full:
            i, k = self._pairs
            second = np.empty((self._n_states, self._d, self._d))
            second[:, i, k] = second[:, k, i] = columns[:, 1 + self._d :]
        return columns[:, 0], columns[:, 1 : 1 + self._d].copy(), second

    def _factor(self, moments: Floats, whitener: Floats, floors: Floats) -> None:
        if self._is_full:
            kernels.factor_full(moments, self._padding, floors, whitener)
        else:
            kernels.factor_diagonal(moments, self._padding, whitener)

    def _estimate(self, tally: Floats, pulls: tuple[float, float], moments: Floats, whitener: Floats) -> None:
        kernels.estimate(
            tally, self._pairs, self._gauge, self._choices, pulls, self._least, self._floors, moments
        )
        self._factor(moments, whitener, self._floors)

    def emit(self, rows: Floats, out: Floats) -> None:
        density = kernels.density_full if self._is_full else kernels.density_diagonal
        self._has_gaps = has_gaps = density(rows, self._moments, self._whitener, out)
        if has_gaps:
            gapped = np.flatnonzero(np.isnan(rows).any(axis=1))
            out[gapped, : self._n_states] = gaps.log_density(rows[gapped], *self._unpack(self._moments)[1:])
            out[gapped, self._n_states :] = -np.inf

    def begin(self, weights: Floats, rows: Floats | None) -> None:
        _, means, covars = self._unpack(self._moments)
        self._gauge = (
            gauge.of_states(means, np.sqrt(variances(covars))) if rows is None else gauge.measure(rows)
        )
        self._statistics = zeros(*self._moments.shape)
        d = float(self._d)
        self._working_pulls = (
            min(d, TUNING.working_variance_pull),
            d * min(d, TUNING.working_correlation_pull),
        )
        self._is_narrow = self._n_states <= narrow.MOST_STATES and not self._is_full
        self._scratch = np.empty((0, 0, 0))
        self._tallies = zeros(2, *self._moments.shape)
        for tally, weight in zip(self._tallies, weights, strict=True):
            tally[:] = self._pack(weight, means, covars)

    def screen(self, rows: Floats) -> Floats:
        if not gauge.track(rows, self._gauge, TUNING.reach_quantile, TUNING.wild_distance):
            return rows
        _, means, covars = self._unpack(self._moments)
        return gauge.without_wild(rows, self._gauge, means, np.sqrt(variances(covars)))

    def strangers(self, rows: Floats) -> Flags:
        normalisers = self._moments[:, 0].ravel()[: self._n_states]
        squared_distance = 2 * (normalisers - log_densities(self.emit, rows, self._n_states)).min(axis=1)
        # Wilson and Hilferty: the cube root of chi-squared over its degrees of freedom is nearly normal.
        variance = 2 / (9 * self._d)
        limit = self._d * (1 - variance + TUNING.stranger_deviations * np.sqrt(variance)) ** 3
        return np.asarray((squared_distance > limit) & ~np.isnan(rows).any(axis=1))

    def collect(self, rows: Floats, beliefs: Floats) -> None:
        if self._has_gaps:
            gapped = np.isnan(rows).any(axis=1)
            weights = beliefs[: len(rows)][gapped, : self._n_states]
            sums = gaps.statistics(rows[gapped], weights, *self._unpack(self._moments)[1:])
            self._statistics += to_tiles(self._columns(weights.sum(axis=0), *sums))
            rows, beliefs = rows[~gapped], beliefs[: len(rows)][~gapped]
        collect = kernels.collect_full if self._is_full else kernels.collect_diagonal
        collect(rows, beliefs, self._moments, self._statistics)

    def shortcut(self, rows: Floats, outgoing: Floats, log_belief: Floats, transitions: Floats) -> bool:
        if not self._is_narrow or len(rows) % LANES:
            return False
        if len(rows) >= LANES * len(self._scratch):
            self._scratch = zeros(*narrow.scratch_shape(2 * len(rows), self._n_states, self._d))
        model = (self._moments, self._whitener, outgoing, log_belief)
        return narrow.expect(
            (0,) * self._n_states, rows, *model, self._scratch, self._statistics, transitions
        )

    def update(self, keep_recent: float, keep_average: float) -> None:
        kernels.absorb(self._tallies, self._statistics, self._moments, self._pairs, keep_recent, keep_average)
        self._estimate(self._tallies[RECENT], self._working_pulls, self._moments, self._whitener)

    def maximise(self) -> None:
        family = self._family
        count, first, second = self._unpack(self._statistics)
        _, old_means, old_covars = self._unpack(self._moments)
        self._statistics[:] = 0.0
        is_seen = count > 1e-10
        means_prior, means_weight = np.asarray(family.means_prior), np.asarray(family.means_weight)
        step = np.zeros(first.shape)
        if self._choices[0]:
            step = (means_weight * (means_prior - old_means) + first) / (
                means_weight + count[:, None] + 1e-100
            )
            step[~is_seen] = 0.0
        means = old_means + step

        def outer(a: Floats, b: Floats) -> Floats:
            return a[:, :, None] * b[:, None] if family.is_full else a * b

        scatter = second - outer(step, first) - outer(first, step) + outer(count[:, None] * step, step)
        scatter += outer(means_weight * (means - means_prior), means - means_prior)
        prior: Any = family.covars_prior
        if prior is None:  # hmmlearn's, but never large beside a feature's own spread.
            unit = np.minimum(self._gauge[1:], 1.0)
            prior = _HMMLEARN_COVARS_PRIOR * outer(unit, unit)
        elif family.covariance_type == "spherical" and np.shape(prior) == count.shape:
            prior = np.asarray(prior)[:, None]
        prior_count = max(family.covars_weight - (self._d if family.is_full else 1), 0)
        if family.covariance_type == "tied":
            covars = np.broadcast_to(
                (prior + scatter.sum(axis=0)) / (prior_count + count.sum()), scatter.shape
            )
        else:
            covars = ((prior + scatter).T / np.maximum(prior_count + count, 1e-5)).T
            covars[~is_seen] = old_covars[~is_seen]
        self._estimate(self._pack(count, means, covars), (0.0, 0.0), self._moments, self._whitener)

    def parameters(self, tally: int | None = None) -> Parameters:
        moments = self._moments
        if tally is not None:
            moments = moments.copy()
            pulls = (TUNING.shrinkage, TUNING.shrinkage * self._d)
            self._estimate(self._tallies[tally], pulls, moments, np.zeros(self._whitener.shape))
        _, means, covars = self._unpack(moments)
        return {"means": means, "covars": covars}

    def memory(self) -> Parameters:
        return {
            "moments": self._moments,
            "whitener": self._whitener,
            "gauge": self._gauge,
            "tallies": self._tallies,
        }
