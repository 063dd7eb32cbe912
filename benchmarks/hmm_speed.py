"""Times the HMMs beside hmmlearn, pomegranate and dynamax (benchmarks/requirements-hmm.txt), on one core.

python -m benchmarks.hmm_speed [learn] [ask] [single]
"""

import argparse
import logging
import os
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import hmm_peers
from benchmarks.hmm_peers import Job, copied
from brain.hmm.gaussian import GaussianHMM
from brain.hmm.lanes import Floats

# States, features, the samples in our stream, and those in a peer's pass: some hold samples x states^2.
SIZES = [
    (2, 1, 500_000, 100_000),
    (16, 13, 200_000, 20_000),
    (64, 39, 50_000, 5_000),
    (256, 39, 20_000, 2_000),
]
PEERS = {
    "hmmlearn": [hmm_peers.hmmlearn],
    "pomegranate": [hmm_peers.pomegranate],
    "dynamax": [hmm_peers.dynamax, hmm_peers.dynamax_unbroken],
}


def source(n_states: int, n_features: int, covariance_type: str) -> GaussianHMM:
    """States about three deviations apart, so that they overlap and no sample is easy."""
    rng = np.random.default_rng(0)
    model = GaussianHMM(n_states, covariance_type)
    model.startprob_ = np.full(n_states, 1 / n_states)
    model.transmat_ = 0.7 * np.eye(n_states) + 0.3 / n_states
    means = rng.standard_normal((n_states, n_features))
    model.means_ = (means - means.mean(axis=0)) / means.std(axis=0) * 2 / np.sqrt(n_features)
    correlation = np.eye(n_features) + 0.1 * (covariance_type == "full")
    model.covars_ = rng.uniform(0.8, 1.2, (n_states, 1, 1)) * correlation
    return model


def best_seconds(jobs: list[Job], n_rounds: int) -> list[float]:
    """Each job's least CPU time, taking turns."""
    seconds = np.empty((n_rounds, len(jobs)))
    for turn, job in np.ndindex(seconds.shape):
        began = time.process_time()
        jobs[job]()
        seconds[turn, job] = time.process_time() - began
    return list(seconds.min(axis=0))


def cases() -> Iterator[tuple[str, GaussianHMM, int, int]]:
    for covariance_type in ("diag", "full"):
        for n_states, n_features, n_ours, n_theirs in SIZES:
            name = f"{n_states}×{n_features} {covariance_type}"
            yield name, source(n_states, n_features, covariance_type), n_ours, n_theirs


def stream(start: GaussianHMM, X: Floats, *, is_given: bool) -> Floats:
    """A new model's whole first pass, short early blocks and reading the result included."""
    model = GaussianHMM(start.n_components, start.covariance_type, random_state=0)
    return (copied(start, model) if is_given else model).partial_fit(X).means_


def learn() -> None:
    peers = {name: makers for name, makers in PEERS.items() if find_spec(name)}
    print(f"Learning, µs a sample\n| Model | Toddle | No start given | {' | '.join(peers)} | ", end="")
    print("× hmmlearn | × fastest peer |")
    for name, start, n_ours, n_theirs in cases():
        X = start.sample(n_ours, random_state=1)[0]
        theirs = [(peer, make(start, X[:n_theirs])) for peer, makers in peers.items() for make in makers]
        ours: list[Job] = [partial(stream, start, X, is_given=is_given) for is_given in (True, False)]
        given, unaided, *others = best_seconds(ours + [job for _, job in theirs], 4)
        times = [min(s for s, (who, _) in zip(others, theirs, strict=True) if who == peer) for peer in peers]
        micros = np.array([given / n_ours, unaided / n_ours, *np.divide(times, n_theirs)]) * 1e6
        cells = " | ".join(f"{value:.3g}" for value in micros)
        print(
            f"| {name} | {cells} | {micros[2] / micros[0]:.1f} | {micros[2:].min() / micros[0]:.1f} |",
            flush=True,
        )


def ask() -> None:
    print("Times faster than hmmlearn\n| Model | score, 100 | predict, 100 | score, n | predict, n | n |")
    for name, model, _, _ in cases():
        peer, ratios = hmm_peers.hmmlearn_model(model), []
        n_many = 200_000 if model.n_components_ > 64 else 1_000_000  # hmmlearn would take minutes.
        for n_samples, n_rounds in ((100, 30), (n_many, 3 if model.n_components_ < 64 else 1)):
            X = model.sample(n_samples, random_state=1)[0]
            # hmmlearn holds samples x states x features for a sequence at once: 20 GB at 64×39, unless cut.
            lengths = (
                [10_000] * (n_samples // 10_000) if model.n_components_ >= 64 and n_samples > 100 else None
            )
            for question in ("score", "predict"):
                jobs: list[Job] = [partial(getattr(who, question), X, lengths) for who in (model, peer)]
                ours, theirs = best_seconds(jobs, n_rounds)
                ratios.append(theirs / ours)
        print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} | {n_many:,} |", flush=True)


def single() -> None:
    print("One sample a call at 16×13, µs\n| Covariance | partial_fit | step |")
    for covariance_type in ("diag", "full"):
        X = source(16, 13, covariance_type).sample(20_000, random_state=1)[0][:, None]

        def one_by_one(verb: str, X: Floats = X, covariance_type: str = covariance_type) -> None:
            call = getattr(GaussianHMM(16, covariance_type, random_state=0), verb)
            for x in X:
                call(x)

        seconds = best_seconds([partial(one_by_one, verb) for verb in ("partial_fit", "step")], 4)
        print(f"| {covariance_type} | {' | '.join(f'{s / len(X) * 1e6:.1f}' for s in seconds)} |")


def main() -> None:
    parts = {"learn": learn, "ask": ask, "single": single}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of: learn ask single (default: all)")
    arguments = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        for name in arguments.parts or parts:
            parts[name]()


if __name__ == "__main__":
    main()
