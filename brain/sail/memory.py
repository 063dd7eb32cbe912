"""A memory from states to actions that learns one lesson at a time and stays within a set size."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brain.npz import read_npz, write_npz
from brain.sail import tree
from brain.sail.inputs import Actions, as_rows, check_reward, whole
from brain.sail.metric import SAMPLE, Metric, choose_metric, output_clusters
from brain.sail.tree import NODES, SIZE, Floats, Ints

MAX_NEIGHBOURS = 4096

_FORMAT = 1
_YOUNG = 256  # Until this many lessons the metric is refitted at each tenth more; then at each doubling.
_PROBES = 256  # states whose neighbours set the scale of "near"
_MERGE_SHARE = 0.15  # of a short distance to the nearest state with the same action
_ENOUGH_TO_MERGE = 32
_ROUNDING = 2e-6  # what float32 loses when the metric changes


class Neighbour(NamedTuple):
    action: Any
    distance: float
    """In the learned metric."""
    value: float
    """From -1, punished, to 1, taught or rewarded."""
    state: Floats
    place: int


class AssociativeMemory:
    """Learns which action goes with which state, and recalls it for states like it.

    Actions are names (strings or integers), which vote, or vectors of floats, which interpolate.
    The memory learns its own metric from them. Far from all experience it answers None.

    >>> memory = AssociativeMemory()
    >>> memory.learn([[0, 0], [0, 1], [5, 5], [5, 6]], ["left", "left", "right", "right"])
    >>> memory.recall([0.2, 0.4])
    'left'
    >>> memory.recall([[5, 5.5], [90, -90]])
    ['right', None]

    `max_states` bounds the size: beyond it states merge, or the least visited are forgotten.
    `k` neighbours decide an answer, found in the nearest `beam` leaves of the tree (more is slower and
    closer to exact). A state is far from experience beyond `tolerance` times the usual width of a
    neighbourhood; `math.inf` always answers. Threads that share a memory must hold a lock to learn.
    """

    _width: int
    _census: Ints
    _points: Floats
    _states: tree.Records
    _outputs: Floats
    _index: tuple[Floats, Ints, Floats, tree.Records, Floats, tree.Codes]

    def __init__(
        self, max_states: int = 1_000_000, *, k: int = 8, beam: int = 24, tolerance: float = 2.0
    ) -> None:
        self._max_states = whole("max_states", max_states, 2**30)
        self._k = whole("k", k, MAX_NEIGHBOURS)
        self._beam = whole("beam", beam, 2**20)
        if not tolerance > 0:
            raise ValueError(f"tolerance must be above 0, not {tolerance}")
        self._tolerance = float(tolerance)
        self._actions = Actions()
        self._lessons, self._next_review = 0, 1
        self._merge_radius = self._reach = 0.0
        self._allocate(0)

    def __len__(self) -> int:
        """How many states it holds."""
        return int(self._counters[SIZE])

    def learn(self, X: ArrayLike, actions: Any, reward: float = 1.0) -> None:
        """Learn one state and its action, or rows of states and an action for each.

        A negative `reward` teaches what not to do. Bad input raises ValueError, and nothing is learned.
        """
        rows, single = as_rows(X, self._width)
        check_reward(reward)
        if not len(rows):
            return
        labels, targets = self._actions.encode(actions, len(rows), single)
        if not self._lessons:
            self._allocate(rows.shape[1])
        if len(self._actions.names) > len(self._census):
            self._census = _resized(self._census, 2 * len(self._actions.names))
        while True:
            due = self._next_review - self._lessons
            done = tree.learn(
                rows if due >= len(rows) else rows[:due],
                labels,
                targets,
                float(reward),
                self._merge_radius,
                self._max_states,
                *self._index,
                self._states,
                self._outputs,
                self._census,
            )
            self._lessons += done
            if done == due:
                self._review()
            elif done < len(rows):
                self._make_room()
            if done == len(rows):
                return
            rows, labels, targets = rows[done:], labels[done:], targets[done:]

    def recall(self, X: ArrayLike, k: int | None = None) -> Any:
        """The action for one state, or a list of them for rows of states. It changes nothing."""
        rows, single = as_rows(X, self._width)
        k = self._k if k is None else whole("k", k, MAX_NEIGHBOURS)
        if not self._lessons:
            return None if single else [None] * len(rows)
        blend = np.empty((len(rows), self._outputs.shape[1]), np.float32)
        labels = tree.recall(
            rows, k, self._beam, self._reach, *self._index, self._states, self._outputs, blend
        )
        if single:
            return self._actions.decode(labels[0], blend[0])
        return list(map(self._actions.decode, labels.tolist(), blend))

    def neighbours(self, X: ArrayLike, k: int | None = None) -> Any:
        """The k nearest remembered states as `Neighbour`s, nearest first; for rows, a list for each."""
        rows, single = as_rows(X, self._width)
        k = self._k if k is None else whole("k", k, MAX_NEIGHBOURS)
        if not self._lessons:
            return [] if single else [[] for _ in rows]
        found, squares = tree.nearest(rows, k, max(self._beam, k // 4), *self._index)
        is_found = found >= 0
        described = self._described(found[is_found], np.sqrt(squares[is_found]).tolist())
        lists = [list(islice(described, count)) for count in is_found.sum(axis=1).tolist()]
        return lists[0] if single else lists

    def reinforce(self, neighbours: Iterable[Neighbour], reward: float, rate: float = 0.5) -> None:
        """Move the values of states toward `reward`. They must have been found since the last lesson."""
        check_reward(reward)
        if not 0 <= rate <= 1:
            raise ValueError(f"rate must be from 0 to 1, not {rate}")
        try:
            values, places = self._states["value"], [each.place for each in neighbours]
        except AttributeError:
            raise ValueError("neighbours must be one flat list of what `neighbours` found") from None
        values[places] = (1 - rate) * values[places] + rate * reward

    def transform(self, X: ArrayLike) -> Floats:
        """The states in the space where the learned metric is Euclidean."""
        rows, single = as_rows(X, self._width)
        points = self._metric.project(rows) if self._lessons else rows.copy()
        return np.asarray(points[0] if single else points)

    def contents(self) -> list[Neighbour]:
        """Everything that it remembers, at distance 0."""
        return list(self._described(np.arange(len(self), dtype=np.int32), repeat(0.0)))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The whole memory as plain arrays, from which `from_arrays` resumes exactly."""
        header = {
            "format": _FORMAT,
            "options": [self._max_states, self._k, self._beam, self._tolerance],
            "names": self._actions.names,
            "action_shape": self._actions.shape,
            "schedule": [self._lessons, self._next_review],
            "radii": [self._merge_radius, self._reach],
        }
        size, nodes = len(self), self._counters[NODES]
        arrays: dict[str, NDArray[Any]] = {
            "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
            "lens": self._metric.lens,
            "counters": self._counters,
            "points": self._points[:size],
            "states": self._states[:size].view(np.int32),
            "outputs": self._outputs[:size],
            "nodes": self._nodes[:nodes].view(np.int32),
            "anchors": self._anchors[:nodes],
            "codes": self._codes[:nodes],
        }
        return {name: array.copy() for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != _FORMAT:
            raise ValueError(f"its format is {header['format']}, and this version reads {_FORMAT}")
        max_states, k, beam, tolerance = header["options"]
        self = cls(max_states, k=k, beam=beam, tolerance=tolerance)
        self._actions = Actions(header["names"], header["action_shape"])
        self._lessons, self._next_review = header["schedule"]
        self._merge_radius, self._reach = header["radii"]
        self._metric = Metric(np.array(arrays["lens"], np.float32, order="C"))
        self._counters = np.array(arrays["counters"], np.int32)
        self._points = np.array(arrays["points"], np.float32, order="C")
        self._states = np.array(arrays["states"]).view(tree.STATE)
        self._outputs = np.array(arrays["outputs"], np.float32, order="C")
        self._nodes = np.array(arrays["nodes"]).view(tree.NODE)
        self._anchors = np.array(arrays["anchors"], np.float32, order="C")
        self._codes = np.array(arrays["codes"], np.int8, order="C")
        self._gather()
        tree.check(*self._index, self._states, self._outputs, max(1, len(self._actions.names)))
        self._census = np.bincount(self._states["label"], minlength=len(self._actions.names) + 1).astype(
            np.int32
        )
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a NumPy .npz file, with no pickle in it. An older file stays whole until the new one is."""
        write_npz(path, self.to_arrays())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return read_npz(path, cls.__name__, cls.from_arrays)

    def _described(self, places: Ints, distances: Iterable[float]) -> Iterator[Neighbour]:
        labels, values = (self._states[field][places].tolist() for field in ("label", "value"))
        actions = map(self._actions.decode, labels, self._outputs[places])
        states = self._metric.restore(self._points[places])
        return map(Neighbour._make, zip(actions, distances, values, states, places.tolist(), strict=False))

    def _allocate(self, width: int) -> None:
        self._metric = Metric.plain(width)
        self._counters = np.zeros(5, np.int32)
        self._counters[NODES] = 1
        self._census = np.zeros(1, np.int32)
        self._points = np.zeros((0, width), np.float32)
        self._states = np.zeros(0, tree.STATE)
        self._outputs = np.zeros((0, self._actions.width), np.float32)
        self._nodes = np.zeros(1, tree.NODE)
        self._anchors = np.zeros((1, width), np.float32)
        self._codes = np.zeros((1, tree.FAN, width), np.int8)
        self._gather()

    def _gather(self) -> None:
        self._width = self._points.shape[1]
        self._index = (
            self._metric.lens,
            self._counters,
            self._points,
            self._nodes,
            self._anchors,
            self._codes,
        )

    def _make_room(self) -> None:
        if len(self) == len(self._points) < self._max_states:
            room = min(self._max_states, 2 * len(self) + 16)
            self._points, self._states = _resized(self._points, room), _resized(self._states, room)
            self._outputs = _resized(self._outputs, room)
            self._gather()
        else:
            self._resize_nodes(2 * self._counters[NODES] + 4)

    def _resize_nodes(self, room: int) -> None:
        self._nodes, self._anchors = _resized(self._nodes, room), _resized(self._anchors, room)
        self._codes = _resized(self._codes, room)
        self._gather()

    def _review(self) -> None:
        """Reconsider the metric and what counts as near. Reviews thin out, so their share stays small."""
        size, lessons = len(self), self._lessons
        self._next_review += 1 + lessons // 10 if lessons < _YOUNG else min(lessons, max(size, _YOUNG))
        random = np.random.default_rng(lessons)
        sample = random.choice(size, min(size, SAMPLE), replace=False)
        rows = self._metric.restore(self._points[sample])
        named = self._actions.shape is None
        labels = self._states["label"][sample] if named else output_clusters(self._outputs[sample])
        welcome = self._states["value"][sample] > 0
        metric = (
            choose_metric(rows[welcome], labels[welcome], self._metric) if welcome.any() else self._metric
        )
        # Forgetting leaves thin leaves behind, which a new tree is rid of.
        if metric is not self._metric or self._counters[NODES] > tree.nodes_for(size):
            for start in range(0, size, SAMPLE):
                block = self._points[start : min(size, start + SAMPLE)]
                block[:] = metric.project(self._metric.restore(block))
            self._metric = metric
            self._resize_nodes(tree.nodes_for(size))
            tree.replant(random.permutation(size).astype(np.int32), *self._index[1:], self._states)
        self._measure_radii(sample[:_PROBES], rows[:_PROBES])

    def _measure_radii(self, probes: NDArray[np.int64], rows: Floats) -> None:
        found, squares = tree.nearest(rows, 9, self._beam, *self._index)
        distances, others = np.sqrt(squares), (found >= 0) & (found != probes[:, None])
        kin = others & (self._states["label"][found] == self._states["label"][probes, None])
        widths = np.where(kin, distances, 0).max(axis=1)[kin.any(axis=1)]
        gaps = np.where(others & ~kin, distances, np.inf).min(axis=1)
        length = _quantile(np.linalg.norm(self._points[probes], axis=1), 0.5)
        if not others.any():  # A lone state has only its own length for a scale.
            widths = np.array([0.1 * length])
        # Until there are enough states to show the grain of the data, only repeats merge.
        spacings = np.where(kin, distances, np.inf).min(axis=1)[kin.any(axis=1)]
        grain = _quantile(spacings, 0.25) if len(spacings) >= _ENOUGH_TO_MERGE else 0.0
        self._merge_radius = max(_MERGE_SHARE * grain, _ROUNDING * length)
        # While an action has few states, the gap to the next action stands in for their width.
        least = 0.25 * _quantile(gaps[gaps < np.inf], 0.5)
        self._reach = self._tolerance * max(_quantile(widths, 0.9), least, 1e-30)


def _resized(array: NDArray[Any], length: int) -> NDArray[Any]:
    resized = np.zeros((length, *array.shape[1:]), array.dtype)
    resized[: len(array)] = array[:length]
    return resized


def _quantile(values: NDArray[np.floating], share: float) -> float:
    """As `np.quantile`, whose overhead would be much of a young memory's review; 0 if there are no values."""
    if not len(values):
        return 0.0
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))
