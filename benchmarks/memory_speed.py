"""One learn-and-recall cycle of AssociativeMemory, beside hnswlib and usearch, on real speech states.

python -m benchmarks.memory_speed --data DIR [--million]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import hnswlib
import numpy as np
from threadpoolctl import threadpool_limits
from usearch.index import Index

from benchmarks.memory_states import WIDTH, States, speech_states
from brain.sail.memory import AssociativeMemory

STATES, MILLION = 100_000, 1_000_000
ROUNDS, CYCLES = 8, 500
LEAST_SPEEDUP, MOST_GROWTH = 4.0, 2.0


class Contender(NamedTuple):
    recall: Callable[[Any], Any]
    learn: Callable[[Any, int], None]


def ours(states: States) -> Contender:
    memory = AssociativeMemory(max_states=2 * MILLION)
    started_s = time.process_time()
    memory.learn(*states)
    print(f"toddle learned {len(states.rows):,} states in {time.process_time() - started_s:.1f} s", end=" ")
    print(f"and holds {len(memory):,}", flush=True)
    return Contender(memory.recall, memory.learn)


def hnsw(states: States, ef: int = 10, **options: int) -> Contender:
    index, words = hnswlib.Index("l2", WIDTH), states.words.tolist()
    index.init_index(len(words) + ROUNDS * CYCLES, **options)
    index.set_num_threads(1)
    index.set_ef(ef)
    index.add_items(states.rows)

    def learn(row: Any, word: int) -> None:
        index.add_items(row)
        words.append(word)

    return Contender(lambda row: words[index.knn_query(row)[0][0, 0]], learn)


def usearch(states: States, **options: Any) -> Contender:
    index, words = Index(ndim=WIDTH, metric="l2sq", **options), states.words.tolist()
    index.add(np.arange(len(words)), states.rows, threads=1)

    def learn(row: Any, word: int) -> None:
        index.add(len(words), row, threads=1)
        words.append(word)

    return Contender(lambda row: words[index.search(row, 1, threads=1).keys[0]], learn)


def exact_accuracy(learned: States, asked: States) -> float:
    lengths = (learned.rows**2).sum(axis=1)
    nearest = [
        (lengths - 2 * rows @ learned.rows.T).argmin(axis=1) for rows in np.array_split(asked.rows, 40)
    ]
    return float(np.mean(learned.words[np.concatenate(nearest)] == asked.words))


def race(contenders: dict[str, Contender], asked: States) -> dict[str, tuple[float, float]]:
    """Each contender's seconds a cycle, in its best round, and its accuracy before any cycle."""
    pairs = list(zip(asked.rows, asked.words.tolist(), strict=True))
    accuracy = {
        name: float(np.mean([recall(row) == word for row, word in pairs]))
        for name, (recall, _) in contenders.items()
    }
    best_s = dict.fromkeys(contenders, np.inf)
    for start in range(0, ROUNDS * CYCLES, CYCLES):
        for name, (recall, learn) in contenders.items():
            started_s = time.process_time()
            for row, word in pairs[start : start + CYCLES]:
                recall(row)
                learn(row, word)
            best_s[name] = min(best_s[name], (time.process_time() - started_s) / CYCLES)
    return {name: (best_s[name], accuracy[name]) for name in contenders}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--million", action="store_true", help="also time a memory of a million states")
    options = parser.parse_args()
    everything, asked = speech_states(options.data, MILLION if options.million else STATES)
    learned = States(everything.rows[:STATES], everything.words[:STATES])
    ours(States(learned.rows[:100], learned.words[:100]))  # Compiles.
    contenders = {
        "toddle": ours(learned),
        "hnswlib": hnsw(learned),
        "usearch": usearch(learned),
        "hnswlib, lean (M=12, ef_construction=40, ef=32)": hnsw(learned, 32, M=12, ef_construction=40),
        "hnswlib, leanest (M=8, ef_construction=16)": hnsw(learned, M=8, ef_construction=16),
    }
    if options.million:
        contenders["toddle, a million states"] = ours(everything)
    results = race(contenders, asked)
    our_s, our_accuracy = results["toddle"]
    print(f"\n{'':50}{'µs a cycle':>12}{'× toddle':>10}{'right word':>12}")
    for name, (cycle_s, accuracy) in results.items():
        print(f"{name:50}{cycle_s * 1e6:12.1f}{cycle_s / our_s:10.1f}{accuracy:12.1%}")
    print(f"{'exact nearest neighbour':72}{exact_accuracy(learned, asked):12.1%}")
    peer_s, peer_accuracy = min(results["hnswlib"], results["usearch"])
    met = peer_s >= LEAST_SPEEDUP * our_s and our_accuracy >= peer_accuracy
    if options.million:
        met &= results["toddle, a million states"][0] <= MOST_GROWTH * our_s
    raise SystemExit(0 if met else "a target was missed")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
