"""How soon online learning matches hmmlearn's converged fit, on the MFCCs of speakers that neither has heard.

python -m benchmarks.hmm_speech --data DIR     (DIR/commands/<word>/<speaker>_<take>.wav)
"""

import argparse
import time
import zlib
from pathlib import Path

import numpy as np
from hmmlearn import hmm
from threadpoolctl import threadpool_limits

from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats
from brain.senses.mfcc import cepstral_frames
from toddle.media.sound import FULL_SCALE, read_sound

MODELS = [(16, 13, "diag"), (16, 13, "full"), (64, 39, "diag")]
# hmmlearn stops at this gain a frame. Its own default would run several times longer, for little more.
TOLERANCE = 1e-4
MOST_PASSES = 100


def utterances(data: Path) -> tuple[list[Floats], list[Floats]]:
    """Those to learn, shuffled, and those of a fifth of the speakers."""
    learned: list[Floats] = []
    held_out: list[Floats] = []
    for path in sorted(data.glob("commands/*/*.wav")):
        frames = cepstral_frames(np.divide(read_sound(path), FULL_SCALE, dtype=np.float32))
        is_held_out = zlib.crc32(path.stem.split("_")[0].encode()) % 5 == 0
        (held_out if is_held_out else learned).append(frames.astype(np.float64))
    return [learned[i] for i in np.random.default_rng(0).permutation(len(learned))], held_out


def race(n_states: int, covariance_type: str, learned: list[Floats], held_out: list[Floats]) -> str:
    X, test = np.vstack(learned), (np.vstack(held_out), [len(frames) for frames in held_out])
    options = {"n_iter": 1000, "tol": TOLERANCE * len(X), "implementation": "scaling"}
    began = time.process_time()
    peer = hmm.GaussianHMM(n_states, covariance_type, random_state=0, **options)
    peer.fit(X, [len(frames) for frames in learned])
    peer_s, target = time.process_time() - began, peer.score(*test) / len(test[0])

    GaussianHMM(n_states, covariance_type).partial_fit(X[:5000]).score(X[:10])  # Compiles.
    model, ours_s = GaussianHMM(n_states, covariance_type, random_state=0), 0.0
    scores: list[float] = []
    while len(scores) < MOST_PASSES and not (scores and scores[-1] >= target - 0.01 * abs(target)):
        began = time.process_time()
        for frames in learned:
            model.partial_fit(frames).reset_sequence()
        ours_s += time.process_time() - began
        scores.append(model.score(*test) / len(test[0]))
    ours = f"{scores[0]:.2f} | {scores[-1]:.2f} | {len(scores)} | {ours_s:.3f}"
    return f"{target:.2f} | {peer_s:.1f} | {ours} | {peer_s / ours_s:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parts = utterances(parser.parse_args().data)
    print(f"{sum(map(len, parts[0])):,} frames learned, {sum(map(len, parts[1])):,} held out; nats a frame")
    print("| Model | hmmlearn | seconds | Our first pass | Our last | passes | seconds | Times sooner |")
    with threadpool_limits(1):
        for n_states, n_features, covariance_type in MODELS:
            learned, held_out = ([frames[:, :n_features].copy() for frames in part] for part in parts)
            result = race(n_states, covariance_type, learned, held_out)
            print(f"| {n_states}×{n_features} {covariance_type} | {result} |", flush=True)


if __name__ == "__main__":
    main()
