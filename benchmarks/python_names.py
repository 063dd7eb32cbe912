"""Times each public Python name, on small and large inputs, beside hmmlearn and usearch where installed.

python -m benchmarks.python_names [first] [hmm] [cascade] [memory] [client]
"""

import argparse
import logging
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from toddle import AssociativeMemory, Cascade, CategoricalHMM, Client, GaussianHMM, messages

Job = Callable[[], object]
Calls = dict[str, tuple[Job, Job | None]]
"""Our job, and the peer's, by the name of the call."""

PATIENCE_S = 0.1
FIT_PASSES = 10
FIRST_CALLS = {
    "GaussianHMM.fit": (
        "from toddle import GaussianHMM as M; M(3).fit(X).predict(X)",
        "from hmmlearn.hmm import GaussianHMM as M; M(3).fit(X).predict(X)",
    ),
    "GaussianHMM.partial_fit": ("from toddle import GaussianHMM as M; M(3).partial_fit(X).score(X)", ""),
    "CategoricalHMM.fit": (
        "from toddle import CategoricalHMM as M; M(3).fit(S).predict(S)",
        "from hmmlearn.hmm import CategoricalHMM as M; M(3).fit(S).predict(S)",
    ),
    "AssociativeMemory.learn": (
        "from toddle import AssociativeMemory as M; m = M(); m.learn(X, S[:, 0]); m.recall(X)",
        "from usearch.index import Index; m = Index(ndim=2); m.add(None, X); m.search(X, 1)",
    ),
    "Client": ("from toddle import Client", ""),
}


def usual_s(job: Job, clock: Callable[[], float] = time.process_time) -> float:
    """The median of as many runs as fit in a moment, and of two at least: the first may load kernels."""
    spent_s: list[float] = []
    while len(spent_s) < 2 or sum(spent_s) < PATIENCE_S:
        began_s = clock()
        job()
        spent_s.append(clock() - began_s)
    return statistics.median_low(spent_s)


def shown(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} µs" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def table(title: str, *sizes: Calls, clock: Callable[[], float] = time.process_time) -> None:
    """A column for each size. In brackets, the peer's time over ours."""
    print(f"\n{title}")
    for name in sizes[0]:
        cells = []
        for ours, theirs in (calls[name] for calls in sizes):
            our_s = usual_s(ours, clock)
            cells.append(shown(our_s) + (f" ({usual_s(theirs, clock) / our_s:.1f}×)" if theirs else ""))
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def stored(learner: Any, folder: Path) -> Calls:
    path = folder / f"{id(learner)}.npz"
    return {"save": (partial(learner.save, path), None), "load": (partial(learner.load, path), None)}


def first(_: Path) -> None:
    def fresh_process(code: str) -> Job | None:
        data = "import numpy; X = numpy.random.default_rng(0).normal(size=(300, 2)); S = (X[:, :1] > 0) * 1"
        if code and find_spec(code.split()[1].partition(".")[0]):
            return partial(subprocess.run, [sys.executable, "-c", f"{data}; {code}"], check=True, stderr=-1)
        return None

    calls: Any = {name: tuple(map(fresh_process, codes)) for name, codes in FIRST_CALLS.items()}
    title = "A new process: import, learn 300 samples, and answer"
    table(title, calls, clock=lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def made_up(kind: Any, n_states: int, width: int) -> Any:
    """A sticky source of `width` features, or symbols. `kind` is our class, or hmmlearn's."""
    rng, model = np.random.default_rng(n_states), kind(n_states)
    model.n_features = width
    model.startprob_ = rng.dirichlet(np.ones(n_states))
    model.transmat_ = 0.9 * np.eye(n_states) + 0.1 * rng.dirichlet(np.ones(n_states), n_states)
    if kind.__name__ == "GaussianHMM":
        model.means_ = rng.normal(0, 2, (n_states, width))
        model.covars_ = rng.uniform(0.5, 2, (n_states, width))
    else:
        model.emissionprob_ = rng.dirichlet(np.full(width, 0.3), n_states)
    return model


def hmm_calls(kind: Any, n_states: int, width: int, n_samples: int, folder: Path) -> Calls:
    model, peer_kind, peer = made_up(kind, n_states, width), None, None
    if find_spec("hmmlearn"):
        from hmmlearn import hmm

        peer_kind = getattr(hmm, kind.__name__)
        peer = made_up(peer_kind, n_states, width).set_params(implementation="scaling")
    X, states = model.sample(n_samples, random_state=0)

    def fit(kind: Any) -> object:
        return kind(n_states, n_iter=FIT_PASSES, tol=-np.inf, random_state=0, implementation="scaling").fit(X)

    def both(name: str, *arguments: object) -> tuple[Job, Job | None]:
        theirs = getattr(peer, name, None)
        return partial(getattr(model, name), *arguments), theirs and partial(theirs, *arguments)

    learner = kind(n_states, random_state=0).partial_fit(model.sample(5000, random_state=1)[0])
    return {
        "fit": (partial(fit, kind), peer_kind and partial(fit, peer_kind)),
        "partial_fit": (lambda: kind(n_states, random_state=0).partial_fit(X).transmat_, None),
        "step": (partial(learner.step, X[0]), None),
        **{name: both(name, X) for name in ("score", "predict", "predict_proba", "filter", "bic")},
        "sample": both("sample", n_samples // 10),
        "emit": both("emit", states),
        "get_stationary_distribution": both("get_stationary_distribution"),
        **stored(learner, folder),
    }


def hmm(folder: Path) -> None:
    for kind, small, large in (
        (GaussianHMM, (3, 2, 200), (24, 20, 20_000)),
        (CategoricalHMM, (3, 5, 200), (24, 300, 20_000)),
    ):
        title = f"{kind.__name__}: states, width and samples {small} and {large}; hmmlearn in brackets"
        table(title, *(hmm_calls(kind, *size, folder) for size in (small, large)))


def cascade_calls(n_states: int, width: int, n_samples: int, folder: Path) -> Calls:
    source = made_up(GaussianHMM, n_states, width)
    sights, states = source.sample(n_samples, random_state=0)
    data = {"sight": sights, "sound": source.emit(states, random_state=1)}

    def newborn() -> Cascade:
        senses = {name: GaussianHMM(n_states, n_iter=FIT_PASSES, random_state=0) for name in data}
        return Cascade(CategoricalHMM(n_states, n_iter=FIT_PASSES, random_state=0), senses)

    model = newborn().fit(data)
    jobs: dict[str, Job] = {
        "fit": lambda: newborn().fit(data),
        "partial_fit": lambda: newborn().partial_fit(data).senses["sight"].means_,
        "predict": partial(model.predict, data),
        "filter": partial(model.filter, data),
        "generate": partial(model.generate, states),
        "sample": partial(model.sample, n_samples),
        "step": partial(model.step, {name: rows[0] for name, rows in data.items()}),
    }
    return {name: (job, None) for name, job in jobs.items()} | stored(model, folder)


def cascade(folder: Path) -> None:
    small, large = (3, 2, 200), (24, 20, 20_000)
    title = f"Cascade of two senses: states, width and samples {small} and {large}"
    table(title, *(cascade_calls(*size, folder) for size in (small, large)))


def memory_calls(n_states: int, width: int, folder: Path) -> Calls:
    rng = np.random.default_rng(0)
    actions = rng.integers(12, size=n_states + 1000)
    rows = (rng.normal(0, 2, (12, width))[actions] + rng.normal(size=(len(actions), width))).astype("f4")
    X, asked, actions = rows[:n_states], rows[n_states:], actions[:n_states]

    def taught() -> AssociativeMemory:
        memory = AssociativeMemory()
        memory.learn(X, actions)
        return memory

    def indexed() -> Any:
        from usearch.index import Index

        index = Index(ndim=width, metric="l2sq")
        index.add(np.arange(n_states), X, threads=1)
        return index

    memory, index = taught(), find_spec("usearch") and indexed()

    def search(rows: Any) -> Job | None:
        return index and partial(index.search, rows, 8, threads=1)

    return {
        "learn, all": (taught, index and indexed),
        "recall, one": (partial(memory.recall, asked[0]), search(asked[0])),
        "recall, 1,000": (partial(memory.recall, asked), search(asked)),
        "neighbours, one": (partial(memory.neighbours, asked[0]), search(asked[0])),
        "neighbours, 1,000": (partial(memory.neighbours, asked), search(asked)),
        "reinforce": (partial(memory.reinforce, memory.neighbours(asked[0]), 1.0), None),
        "transform, 1,000": (partial(memory.transform, asked), None),
        "contents": (memory.contents, None),
        **stored(memory, folder),
    }


def memory(folder: Path) -> None:
    small, large = (50, 6), (10_000, 100)
    title = f"AssociativeMemory: states and width {small} and {large}; usearch in brackets"
    table(title, *(memory_calls(*size, folder) for size in (small, large)))


def client(folder: Path) -> None:
    from tests.toddle.monitor.stage import Stage

    with Stage(folder / "brain") as stage, Client(stage.address) as connected:

        def visit(use: Callable[[Client], object]) -> None:
            with Client(stage.address) as visitor:
                use(visitor)

        jobs: dict[str, Job] = {
            "connect and close": partial(visit, repr),
            "the same, with subscribe": partial(visit, lambda visitor: visitor.subscribe(messages.Thought)),
            "the same, with status": partial(visit, Client.status),
            "status": connected.status,
            "concepts": connected.concepts,
            "impose": partial(connected.impose, "left"),
            "reward": partial(connected.reward, 1.0),
            "signal": partial(connected.signal, messages.Mute(on=True)),
            "sense": partial(connected.sense, "warmth", {1: 1.0}),
        }
        calls: Calls = {name: (job, None) for name, job in jobs.items()}
        table("Client of a simulated robot and a newborn brain: wall time", calls, clock=time.perf_counter)


def main() -> None:
    parts = {part.__name__: part for part in (first, hmm, cascade, memory, client)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(parts)} (default: all)")
    names = parser.parse_args().parts
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        for name in names or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
