"""The numbers that tune the HMMs, and the step rules that users choose."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Limits, far above real use: dense transitions cost states squared, and squares must stay finite.
    max_states: int = 4096
    max_symbols: int = 1_000_000
    max_magnitude: float = 1e100

    # The shortest block. Shorter ones smooth too little, and a step should see each state a few times.
    min_block: int = 16
    block_per_state: int = 4
    # A block is this share of the learner's memory, so updates grow rarer as they grow smaller.
    block_share: float = 0.4
    # Steps fall as n^-0.6: within (0.5, 1], and near the end that forgets a bad start soonest.
    step_decay: float = 0.6
    # The average weighs sample n by n^2: a poor start fades, for a third more noise than an even average.
    average_power: float = 2.0
    # Samples' worth of belief, per state, in parameters that the user gave.
    start_weight: float = 2.0
    # Samples' worth added to each row of probabilities, so that no allowed move or symbol dies for good.
    table_prior: float = 0.1
    # Symbols just added to an alphabet share this much probability until they have been learned.
    new_symbol_share: float = 1e-3
    # Samples' worth of the pooled variance in each state's; correlations shrink by this much per feature.
    shrinkage: float = 1.0
    # The working model, which only assigns samples to states, shrinks more when there are many features.
    # Otherwise its states narrow onto the last few utterances of bursty data, such as speech.
    working_variance_pull: float = 4.0
    working_correlation_pull: float = 16.0

    # With no start given, this many samples are held back to choose one, by this many passes of EM.
    min_warm_up: int = 500
    warm_up_per_state: int = 25
    # Many features call for more, up to a point: a start chosen from a few utterances fits only those.
    warm_up_per_mean: int = 12
    long_warm_up: int = 2500
    warm_up_passes: int = 4
    # A symbol says less than a vector does, so EM is slower; but its passes are cheap.
    categorical_warm_up_passes: int = 30
    # k-means sees at most this many samples per state, for this many rounds: it only has to start EM.
    cluster_rows_per_state: int = 200
    cluster_rounds: int = 4
    # With a handful of states, one try often joins two clusters, and more tries cost little.
    cluster_tries: int = 4

    # A feature's reach is the distance from its centre that holds this share of its values.
    reach_quantile: float = 0.95
    # Online, a value this many reaches out, and as many deviations from every state, counts as missing.
    wild_distance: float = 100.0
    # No deviation is under this share of the reach, even if the feature has stopped changing.
    least_deviation: float = 1e-5

    # The paper's steps, 0.1 / sqrt(n).
    rmle_step_size: float = 0.1
    rmle_step_decay: float = 0.5
    # The edge of the paper's set G. The score grows as 1 / probability, so a lower edge throws steps far.
    rmle_least_probability: float = 1e-3
    # The filter's derivative holds states x parameters numbers, and every sample touches them all.
    rmle_max_derivatives: int = 50_000_000

    # The paper covers a square with 4 x 4 states.
    grid_side: int = 4
    # Each one's deviation, in cells, which the paper does not give. At 0.5 one state swallows two clusters.
    grid_deviation: float = 0.38
    # Automatic order judges each change on this many recent samples, or more if there are many states.
    window: int = 2000
    window_per_state: int = 100
    # A state with many parameters needs more samples to earn its place, up to what a review can afford.
    window_per_parameter: int = 200
    long_window: int = 8000
    # Births are noticed once a block, and the window should hold several.
    longest_growing_block: int = 512
    # A review is dear, so the next waits for this share of the samples since the last change, up to a limit.
    review_pause: float = 0.5
    longest_pause: int = 20_000
    # It waits at least until this share of the window is new.
    review_turnover: float = 0.25
    # A review tries this many splits and merges, each with this many passes of EM. `fit` ends with more.
    trials: int = 3
    final_trials: int = 8
    trial_passes: int = 12
    # Transitions are mostly sparse, so the criterion charges each state for no more moves than this.
    moves_charged: int = 10
    # A model of fixed order looks for a mistake in its start whenever its samples have grown this many times,
    mending_growth: int = 3
    # and tries to mend one if a state's variance is this many times the median state's, in some feature,
    suspect_variance: float = 3.0
    # or if two states' means are within this many deviations.
    twin_distance: float = 1.3
    # Among more states than this, a close pair is usual and proves little, and a trial costs more.
    most_states_with_twins: int = 10
    # `fit` mends its start on this many samples at most, which keeps the cost below that of its passes.
    rows_to_mend: int = 10_000
    # Online, samples with more features than this fill a shorter window: each says more, and costs more.
    mending_features: int = 50
    # A mend must gain this many nats a sample on samples that it was not fitted to.
    mending_gain: float = 0.01
    # A merge forgoes this share of the penalty that it saves.
    merge_reluctance: float = 0.3
    # With fewer samples of a state in the window, the long average knows it better.
    judged_samples: int = 30
    # A state is born of this many samples in one block, if to every state they are as odd as this many sigma.
    birth_samples: int = 5
    stranger_deviations: float = 5.0
    # When states change, every move gets at least this probability, so that none is lost.
    least_new_move: float = 1e-6
    # A state retires when less than this many samples' worth of it is remembered.
    retire_weight: float = 1.5


TUNING = Tuning()


@dataclass(frozen=True)
class StepRule:
    """Sample n moves the parameters by ``size * n ** -decay``. None means the method's own default."""

    size: float | None = None
    decay: float | None = None
    averaging: bool | None = None
    history: int | None = None
    half_life: float | None = None

    def __post_init__(self) -> None:
        for name, value in (
            ("step_size", self.size),
            ("history", self.history),
            ("half_life", self.half_life),
        ):
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        if self.decay is not None and not 0 <= self.decay <= 1:
            raise ValueError(f"step_decay must be from 0 (a constant step) to 1, not {self.decay!r}")
        if self.decay == 0 and self.size is None:
            raise ValueError("a constant step (step_decay=0) needs a step_size")

    @property
    def least_step(self) -> float:
        """The step below which the past would fade more slowly than `half_life` asks."""
        return math.log(2) / self.half_life if self.half_life else 0.0
