"""How soon online learning matches hmmlearn's converged fit, on the MFCCs of speakers that neither has heard.

python -m benchmarks.hmm_speech --data DIR     (DIR/commands/<word>/<speaker>_<take>.wav)
"""

import argparse
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from hmmlearn import hmm
from hmmlearn.base import ConvergenceMonitor
from threadpoolctl import threadpool_limits

from benchmarks.hmm_peers import copied
from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats
from brain.senses.mfcc import cepstral_frames
from toddle.media.sound import FULL_SCALE, read_sound

MODELS = [(16, 13, "diag"), (16, 13, "full"), (64, 39, "diag")]
# hmmlearn stops at this gain a frame. Its own default would run several times longer, for little more.
TOLERANCE = 1e-4
MOST_PASSES = 10


def utterances(data: Path) -> tuple[list[Floats], list[Floats]]:
    """Those to learn, shuffled, and those of a fifth of the speakers."""
    learned: list[Floats] = []
    held_out: list[Floats] = []
    for path in sorted(data.glob("commands/*/*.wav")):
        frames = cepstral_frames(np.divide(read_sound(path), FULL_SCALE, dtype=np.float32))
        is_held_out = zlib.crc32(path.stem.split("_")[0].encode()) % 5 == 0
        (held_out if is_held_out else learned).append(frames.astype(np.float64))
    return [learned[i] for i in np.random.default_rng(0).permutation(len(learned))], held_out


class ImpatientMonitor(ConvergenceMonitor):
    """Notes when each of hmmlearn's passes ends, and stops them once they have taken `patience_s`."""

    def __init__(self, tol: float, patience_s: float) -> None:
        super().__init__(tol, n_iter=1000, verbose=False)
        self.patience_s, self.ends_s = patience_s, []

    def report(self, log_prob: float) -> None:
        super().report(log_prob)
        self.ends_s.append(time.process_time())

    @property
    def has_settled(self) -> bool:
        return super().converged

    @property
    def converged(self) -> bool:
        return self.has_settled or self.ends_s[-1] - self.ends_s[0] > self.patience_s


def converged(
    n_states: int, covariance_type: str, learned: list[Floats], patience_s: float
) -> tuple[Any, float, str]:
    """hmmlearn's converged model, its seconds, and how many of its passes were timed.

    Those beyond its patience are made by our `fit`, which gives the same parameters, and charged at its pace.
    """
    X, lengths = np.vstack(learned), [len(frames) for frames in learned]
    options = {"n_iter": 1000, "tol": TOLERANCE * len(X), "implementation": "scaling"}
    began = time.process_time()
    model = hmm.GaussianHMM(n_states, covariance_type, random_state=0, **options)
    model.monitor_ = monitor = ImpatientMonitor(options["tol"], patience_s)
    model.fit(X, lengths)
    spent_s, n_passes = time.process_time() - began, monitor.iter
    if not monitor.has_settled:
        same = {"init_params": "", "min_covar": 0.0, "covars_prior": model.covars_prior}
        model = copied(model, GaussianHMM(n_states, covariance_type, **options, **same)).fit(X, lengths)
        spent_s += model.monitor_.iter * np.median(np.diff(monitor.ends_s))
        n_passes += model.monitor_.iter
    return model, spent_s, f"{monitor.iter} of {n_passes}"


def race(
    n_states: int, covariance_type: str, learned: list[Floats], held_out: list[Floats], patience_s: float
) -> str:
    test = np.vstack(held_out), [len(frames) for frames in held_out]
    peer, peer_s, timed = converged(n_states, covariance_type, learned, patience_s)
    target = peer.score(*test) / len(test[0])

    GaussianHMM(n_states, covariance_type).partial_fit(np.vstack(learned)[:5000]).score(*test)  # Compiles.
    model, ours_s = GaussianHMM(n_states, covariance_type, random_state=0), 0.0
    scores: list[float] = []
    near_enough = target - 0.01 * abs(target)
    while len(scores) < MOST_PASSES and not (scores and scores[-1] >= near_enough):
        began = time.process_time()
        for frames in learned:
            model.partial_fit(frames).reset_sequence()
        ours_s += time.process_time() - began
        scores.append(model.score(*test) / len(test[0]))
    ours = f"{scores[0]:.2f} | {scores[-1]:.2f} | {len(scores)} | {ours_s:.3f}"
    sooner = f"{peer_s / ours_s:.0f}" if scores[-1] >= near_enough else "not within 1%"
    return f"{target:.2f} | {peer_s:.1f} | {timed} | {ours} | {sooner}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--patience-s", type=float, default=15, help="how long hmmlearn's passes are timed")
    arguments = parser.parse_args()
    parts = utterances(arguments.data)
    print(f"{sum(map(len, parts[0])):,} frames learned, {sum(map(len, parts[1])):,} held out; nats a frame")
    print("| Model | hmmlearn | s | passes timed | Our first pass | Our last | passes | s | Times sooner |")
    with threadpool_limits(1):
        for n_states, n_features, covariance_type in MODELS:
            learned, held_out = ([frames[:, :n_features].copy() for frames in part] for part in parts)
            result = race(n_states, covariance_type, learned, held_out, arguments.patience_s)
            print(f"| {n_states}×{n_features} {covariance_type} | {result} |", flush=True)


if __name__ == "__main__":
    main()
