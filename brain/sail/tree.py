"""Kernels of the memory's tree: search, vote, learn, split and forget.

The tree is balanced and grows from its leaves, so that any order of lessons keeps it shallow. Every node
has an anchor and up to FAN entries: states in a leaf, child nodes' anchors above. An entry is stored as
its offset from the anchor in one byte per dimension, which makes a scan four times lighter on memory.
The best candidates are then measured exactly. All points are in the metric's space (metric.py).
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from brain.jit import kernel

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Codes = NDArray[np.int8]
Records = NDArray[Any]

# Numba compiles a kernel again for each integer type and each constant that it is called with.
_wide = cast("Callable[[Any], int]", np.intp)

FAN = 64
LARGEST = 1e15
STATE = np.dtype([("label", "i4"), ("leaf", "i4"), ("visits", "f4"), ("value", "f4")])
NODE = np.dtype(
    [
        ("count", "i4"),
        ("parent", "i4"),
        ("ids", "i4", (FAN,)),
        ("steps", "f4", (FAN,)),  # what one unit of an entry's code is worth
        ("norms", "f4", (FAN,)),  # the squared length of the offset that the code stands for
    ]
)
# The places of the tree's counters.
SIZE, NODES, ROOT, HEIGHT, HAND = range(5)

_SPARE = 4  # extra candidates, as the codes can misorder near ties
_PLACING_BEAM = 3  # a new state needs a near leaf, not the nearest neighbour
_SWEEP = 8  # states compared to choose one to forget
_MIN_PULL = 0.1  # the amnesic average: a state never stops following its visitors
_CROWDING = 8  # a full memory merges this much more widely, as merging loses less than forgetting
_SHARPNESS = 2.5  # lets a clear nearest state outvote the other seven


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, _address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return types.void(types.intp), generate


@kernel(inline="always")
def _fetch(array: NDArray[Any], row: int, size: int) -> None:
    """Start loading the first bytes of a row, so that the waits for many rows overlap."""
    start = _wide(array.ctypes.data) + row * array.strides[0]
    for offset in range(0, size, 64):
        _prefetch(start + offset)


@kernel
def in_range(rows: Floats) -> bool:
    """Whether every value is finite, and small enough that squared distances are too."""
    fine = True
    for r in range(len(rows)):
        for d in range(rows.shape[1]):
            fine &= abs(rows[r, d]) <= LARGEST
    return fine


@kernel
def _project(x: Floats, lens: Floats, point: Floats) -> None:
    """Metric.project for one row. `lens` is Metric.lens."""
    rank = (len(lens) - 2) // 2
    scaled = np.empty(len(x), np.float32)
    for d in range(len(x)):
        scaled[d] = (x[d] - lens[0, d]) * lens[1, d]
        point[d] = scaled[d]
    for r in range(rank):
        along = np.float32(0)
        for d in range(len(x)):
            along += scaled[d] * lens[2 + r, d]
        for d in range(len(x)):
            point[d] += along * lens[2 + rank + r, d]


@kernel(inline="always")
def _offer(ids: Ints, squares: Floats, count: int, limit: int, new: int, square: Any) -> int:
    """Put a candidate into a sorted list of at most `limit`, whose last it is known to beat."""
    place = min(count, limit - 1)
    while place > 0 and squares[place - 1] > square:
        ids[place], squares[place] = ids[place - 1], squares[place - 1]
        place -= 1
    ids[place], squares[place] = new, square
    return min(count + 1, limit)


@kernel
def _search(
    point: Floats,
    beam: int,
    counters: Ints,
    points: Floats,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
    found: Ints,
    squares: Floats,
) -> tuple[int, int]:
    """Fill in the nearest states among `beam` leaves. Returns how many, and the nearest leaf."""
    width = len(point)
    room = max(beam, len(found) + _SPARE)
    lists = np.empty((2, room), np.int32)
    scratch = np.empty(room + width + FAN, np.float32)
    best, offset, scores = scratch[:room], scratch[room : room + width], scratch[room + width :]
    lists[0, 0], count, side, leaf = counters[ROOT], 1, 0, 0
    for height in range(counters[HEIGHT], -1, -1):
        limit = len(found) + _SPARE if height == 0 else beam if height == 1 else (beam + 1) // 2
        leaf, kept, worst, chosen = lists[side, 0], 0, np.float32(np.inf), lists[1 - side]
        for i in range(count):
            _fetch(nodes, lists[side, i], 64)
            _fetch(anchors, lists[side, i], min(4 * width, 256))
        for i in range(count):
            at = lists[side, i]
            node = nodes[at]
            if i + 1 < count:
                following = lists[side, i + 1]
                _fetch(nodes, following, nodes.strides[0])
                _fetch(codes, following, min(nodes[following]["count"] * width, 4096))
            base = np.float32(0)
            for d in range(width):
                offset[d] = point[d] - anchors[at, d]
                base += offset[d] * offset[d]
            for e in range(node["count"]):
                dot = np.float32(0)
                for d in range(width):
                    dot += offset[d] * np.float32(codes[at, e, d])
                scores[e] = base + node["norms"][e] - np.float32(2) * node["steps"][e] * dot
            for e in range(node["count"]):
                if scores[e] < worst:
                    kept = _offer(chosen, best, kept, limit, node["ids"][e], scores[e])
                    if kept == limit:
                        worst = best[limit - 1]
        count, side = kept, 1 - side
    for i in range(count):
        _fetch(points, lists[side, i], min(4 * width, 256))
    kept = 0
    for i in range(count):
        at, square = lists[side, i], np.float32(0)
        for d in range(width):
            square += (point[d] - points[at, d]) * (point[d] - points[at, d])
        if kept < len(found) or square < squares[kept - 1]:
            kept = _offer(found, squares, kept, len(found), at, square)
    return kept, leaf


@kernel
def nearest(
    rows: Floats,
    k: int,
    beam: int,
    lens: Floats,
    counters: Ints,
    points: Floats,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
) -> tuple[Ints, Floats]:
    """Each row's k nearest states and squared distances, padded with -1 and infinity."""
    found, squares = np.empty((len(rows), k), np.int32), np.empty((len(rows), k), np.float32)
    point = np.empty(rows.shape[1], np.float32)
    for r in range(len(rows)):
        _project(rows[r], lens, point)
        count, _ = _search(point, beam, counters, points, nodes, anchors, codes, found[r], squares[r])
        for i in range(count, k):
            found[r, i], squares[r, i] = -1, np.inf
    return found, squares


@kernel
def recall(
    rows: Floats,
    k: int,
    beam: int,
    reach: float,
    lens: Floats,
    counters: Ints,
    points: Floats,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
    states: Records,
    outputs: Floats,
    blend: Floats,
) -> Ints:
    """Each row's winning label, or -1 if none is near and welcome. `blend` gets the mean of the outputs."""
    found, squares = nearest(rows, k, beam, lens, counters, points, nodes, anchors, codes)
    winners = np.empty(len(found), np.int32)
    weights = np.empty(found.shape[1], np.float64)
    for r in range(len(found)):
        count, top, winners[r] = 0, 0.0, -1
        while count < k and found[r, count] >= 0 and squares[r, 0] <= reach * reach:
            count += 1
        for i in range(count):
            nearest_square, square = squares[r, 0] + 1e-30, squares[r, i] + 1e-30
            weights[i] = states[found[r, i]]["value"] * nearest_square / square
            if not outputs.shape[1]:
                # In many dimensions all distances are alike, so names also vote by their place among them.
                span = squares[r, count - 1] - squares[r, 0] + 1e-30
                weights[i] *= np.exp(-_SHARPNESS * (square - nearest_square) / span)
        for i in range(count):
            label, total = states[found[r, i]]["label"], 0.0
            for j in range(count):
                if states[found[r, j]]["label"] == label:
                    total += weights[j]
            if total > top:
                top, winners[r] = total, label
        for d in range(outputs.shape[1]):
            total, mass = 0.0, 1e-300
            for i in range(count):
                total += max(weights[i], 0.0) * outputs[found[r, i], d]
                mass += max(weights[i], 0.0)
            blend[r, d] = total / mass
    return winners


@kernel
def _write(
    at: int, slot: int, new: int, point: Floats, nodes: Records, anchors: Floats, codes: Codes
) -> None:
    peak = np.float32(1e-30)
    for d in range(len(point)):
        peak = max(peak, abs(point[d] - anchors[at, d]))
    step, norm = peak / np.float32(127), np.float32(0)
    for d in range(len(point)):
        code = np.rint((point[d] - anchors[at, d]) / step)
        codes[at, slot, d] = np.int8(code)
        norm += code * code
    node = nodes[at]
    node["ids"][slot], node["steps"][slot], node["norms"][slot] = new, step, norm * step * step


@kernel
def _slot(nodes: Records, at: int, wanted: int) -> int:
    slot = 0
    while nodes[at]["ids"][slot] != wanted:
        slot += 1
    return slot


@kernel
def _halve(ids: Ints, vectors: Floats, means: Floats) -> Ints:
    """Two-means from two far-apart entries. Neither side gets under a quarter, which bounds the depth."""
    width = vectors.shape[1]
    sides, along = np.empty(FAN, np.int32), np.empty(FAN, np.float32)
    end = ids[0]
    for side in range(2):
        start, farthest = end, np.float32(-1)
        for e in range(FAN):
            square = np.float32(0)
            for d in range(width):
                square += (vectors[ids[e], d] - vectors[start, d]) ** 2
            if square > farthest:
                farthest, end = square, ids[e]
        for d in range(width):
            means[side, d] = vectors[end, d]
    for _round in range(4):
        low = 0
        for e in range(FAN):
            dot = np.float32(0)
            for d in range(width):
                middle = np.float32(0.5) * (means[0, d] + means[1, d])
                dot += (vectors[ids[e], d] - middle) * (means[1, d] - means[0, d])
            along[e] = dot
            low += 1 if dot < 0 else 0
        low = min(max(low, FAN // 4), FAN - FAN // 4)
        for d in range(width):
            means[0, d] = means[1, d] = 0
        for e in range(FAN):
            rank = 0
            for other in range(FAN):
                rank += (along[other] < along[e]) | ((along[other] == along[e]) & (other < e))
            side = 1 if rank >= low else 0
            sides[e], share = side, np.float32(1 / (FAN - low if side else low))
            for d in range(width):
                means[side, d] += share * vectors[ids[e], d]
    return sides


@kernel
def _place(
    state: int,
    at: int,
    counters: Ints,
    points: Floats,
    states: Records,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
) -> None:
    """Add a state to a leaf, and split each node that this fills, up to the root."""
    width = points.shape[1]
    if nodes[at]["count"] == 0 and counters[HEIGHT] == 0:
        for d in range(width):
            anchors[at, d] = points[state, d]
    _write(at, _wide(nodes[at]["count"]), state, points[state], nodes, anchors, codes)
    nodes[at]["count"] += 1
    states[state]["leaf"] = at
    is_leaf = True
    while nodes[at]["count"] == FAN:
        vectors = points if is_leaf else anchors
        ids, means = np.empty(FAN, np.int32), np.empty((2, width), np.float32)
        for e in range(FAN):
            ids[e] = nodes[at]["ids"][e]
        sides = _halve(ids, vectors, means)
        if at == counters[ROOT]:
            root = counters[NODES]
            counters[ROOT], counters[NODES], counters[HEIGHT] = root, root + 1, counters[HEIGHT] + 1
            nodes[root]["count"], nodes[root]["ids"][0], nodes[at]["parent"] = 1, at, root
            for d in range(width):
                anchors[root, d] = 0.5 * (means[0, d] + means[1, d])
        twin, parent = _wide(counters[NODES]), _wide(nodes[at]["parent"])
        counters[NODES] += 1
        nodes[at]["count"], nodes[twin]["count"], nodes[twin]["parent"] = 0, 0, parent
        for d in range(width):
            anchors[at, d], anchors[twin, d] = means[0, d], means[1, d]
        for e in range(FAN):
            home, entry = twin if sides[e] else at, _wide(ids[e])
            _write(home, _wide(nodes[home]["count"]), entry, vectors[entry], nodes, anchors, codes)
            nodes[home]["count"] += 1
            if is_leaf:
                states[entry]["leaf"] = home
            else:
                nodes[entry]["parent"] = home
        _write(parent, _slot(nodes, parent, at), at, anchors[at], nodes, anchors, codes)
        _write(parent, _wide(nodes[parent]["count"]), twin, anchors[twin], nodes, anchors, codes)
        nodes[parent]["count"] += 1
        at, is_leaf = parent, False


@kernel
def _forget(counters: Ints, census: Ints, states: Records, nodes: Records, codes: Codes) -> int:
    """Free the least visited of the next few states, sparing rare actions. Passing over a state ages it."""
    victim, lowest = 0, np.inf
    for _ in range(_SWEEP):
        counters[HAND] = (counters[HAND] + 1) % counters[SIZE]
        state = states[counters[HAND]]
        worth = state["visits"] / census[state["label"]] ** 2
        if worth < lowest:
            victim, lowest = counters[HAND], worth
        state["visits"] = max(0.9 * state["visits"], 0.01)
    census[states[victim]["label"]] -= 1
    at = _wide(states[victim]["leaf"])
    node, slot = nodes[at], _slot(nodes, at, victim)
    node["count"] -= 1
    last = node["count"]
    node["ids"][slot], node["steps"][slot] = node["ids"][last], node["steps"][last]
    node["norms"][slot] = node["norms"][last]
    for d in range(codes.shape[2]):
        codes[at, slot, d] = codes[at, last, d]
    return victim


@kernel
def learn(
    rows: Floats,
    labels: Ints,
    targets: Floats,
    value: float,
    merge_radius: float,
    max_states: int,
    lens: Floats,
    counters: Ints,
    points: Floats,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
    states: Records,
    outputs: Floats,
    census: Ints,
) -> int:
    """Learn rows until the arrays have no room for another. Returns how many were learned."""
    point = np.empty(rows.shape[1], np.float32)
    found, squares = np.empty(3, np.int32), np.empty(3, np.float32)
    for r in range(len(rows)):
        if counters[NODES] + counters[HEIGHT] + 2 > len(nodes) or len(points) == counters[SIZE] < max_states:
            return r
        _project(rows[r], lens, point)
        beam = _wide(_PLACING_BEAM)
        count, leaf = _search(point, beam, counters, points, nodes, anchors, codes, found, squares)
        twin, radius = -1, merge_radius * (_CROWDING if counters[SIZE] == max_states else 1)
        for i in range(count):
            state = states[found[i]]
            if state["label"] != labels[r]:
                if squares[i] <= merge_radius * merge_radius and value > 0 and state["value"] > 0:
                    state["value"] *= 0.01  # Of two lessons for one state, the newer holds.
            elif twin < 0 and squares[i] <= radius * radius:
                twin = found[i]
        if twin >= 0:
            state = states[twin]
            state["visits"] += 1
            pull = np.float32(min(max(1 / state["visits"], _MIN_PULL), 0.5))
            for d in range(len(point)):
                points[twin, d] += pull * (point[d] - points[twin, d])
            for d in range(outputs.shape[1]):
                outputs[twin, d] += pull * (targets[r, d] - outputs[twin, d])
            state["value"] = value
            home = _wide(state["leaf"])
            _write(home, _slot(nodes, home, twin), twin, points[twin], nodes, anchors, codes)
            continue
        if count and states[found[0]]["label"] == labels[r]:
            states[found[0]]["visits"] += 0.5  # It would have answered rightly: keep it longer.
        if counters[SIZE] < max_states:
            new = _wide(counters[SIZE])
            counters[SIZE] += 1
        else:
            new = _forget(counters, census, states, nodes, codes)
        for d in range(len(point)):
            points[new, d] = point[d]
        for d in range(outputs.shape[1]):
            outputs[new, d] = targets[r, d]
        states[new]["label"], states[new]["visits"], states[new]["value"] = labels[r], 1, value
        census[labels[r]] += 1
        _place(new, leaf, counters, points, states, nodes, anchors, codes)
    return len(rows)


@kernel
def replant(
    order: Ints,
    counters: Ints,
    points: Floats,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
    states: Records,
) -> None:
    """Grow the tree anew over the same states. The node arrays must hold `nodes_for(len(order))`."""
    counters[NODES], counters[ROOT], counters[HEIGHT], nodes[0]["count"] = 1, 0, 0, 0
    found, squares = np.empty(1, np.int32), np.empty(1, np.float32)
    for state in order:
        beam = _wide(_PLACING_BEAM)
        _, leaf = _search(points[state], beam, counters, points, nodes, anchors, codes, found, squares)
        _place(_wide(state), leaf, counters, points, states, nodes, anchors, codes)


def nodes_for(states: int) -> int:
    """The most nodes that this many states can need if none is forgotten, with room for one more split."""
    return states // (FAN // 4 - 1) + 4


def check(
    lens: Floats,
    counters: Ints,
    points: Floats,
    nodes: Records,
    anchors: Floats,
    codes: Codes,
    states: Records,
    outputs: Floats,
    labels: int,
) -> None:
    """Raise ValueError unless trimmed arrays form a tree: the kernels follow its links without looking."""
    size, count, root, height, hand = counters.tolist()
    width = lens.shape[1]
    shapes = (points.shape, states.shape, outputs.shape[:-1], nodes.shape, anchors.shape, codes.shape)
    sound: Any = shapes == ((size, width), (size,), (size,), (count,), (count, width), (count, FAN, width))
    sound = sound and len(lens) >= 2 and 0 <= root < count and 0 <= height < count and hand >= 0
    sound = sound and ((nodes["count"] >= 0) & (nodes["count"] < FAN)).all()
    sound = sound and ((states["label"] >= 0) & (states["label"] < labels)).all()
    level = np.array([root])
    for above_leaves in range(height, -1, -1) if sound else ():
        homes = nodes["parent"] if above_leaves else states["leaf"]
        counts = nodes["count"][level]
        entries = nodes["ids"][level][np.arange(FAN) < counts[:, None]]
        sound = sound and ((entries >= 0) & (entries < len(homes))).all()
        sound = sound and np.array_equal(homes[entries], np.repeat(level, counts))
        if not sound:
            break
        level = entries
    if not (sound and np.array_equal(np.sort(level), np.arange(size))):
        raise ValueError("its tree is damaged")
