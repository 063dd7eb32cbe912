"""Checks what users hand to the memory, and turns it into the arrays that its kernels take."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brain.sail.tree import LARGEST, Floats, Ints, in_range

Name = str | int

MAX_WIDTH = 65_536

_NO_TARGET = np.empty((1, 0), np.float32)


class Actions:
    """A memory's actions: either names, which get a label each, or vectors of one shape."""

    def __init__(self, names: Sequence[Name] = (), shape: Sequence[int] | None = None) -> None:
        self.names = list(names)
        self.labels = {name: label for label, name in enumerate(self.names)}
        self.shape = None if shape is None else tuple(shape)

    @property
    def width(self) -> int:
        return 0 if self.shape is None else math.prod(self.shape)

    def encode(self, actions: Any, count: int, single: bool) -> tuple[Ints, Floats]:
        """A label and a target vector for each of `count` states. The first call fixes the kind."""
        if single and type(actions) in (str, int) and actions in self.labels:
            return np.array([self.labels[actions]], np.int32), _NO_TARGET
        names = _as_names(actions, count, single) if self.shape is None else None
        if names is None:
            return np.zeros(count, np.int32), self._targets(actions, count, single)
        _check_count(len(names), count)
        for name in dict.fromkeys(names):
            if name not in self.labels:
                self.labels[name] = len(self.names)
                self.names.append(name)
        return np.array([self.labels[name] for name in names], np.int32), np.empty((count, 0), np.float32)

    def decode(self, label: int, vector: Floats) -> Any:
        if label < 0:
            return None
        if self.shape is None:
            return self.names[label]
        return vector if self.shape else float(vector[0])

    def _targets(self, actions: Any, count: int, single: bool) -> Floats:
        if self.names:
            raise ValueError("this memory's actions are names: give one string or integer for each state")
        what = "actions that are not all strings or integers" if self.shape is None else "continuous actions"
        targets = _floats(actions, what)[None] if single else _floats(actions, what)
        shape = targets.shape[1:]
        if targets.ndim not in (1, 2) or not targets.size:
            raise ValueError(f"each state needs a number or a row of numbers, not shape {np.shape(actions)}")
        _check_count(len(targets), count)
        if self.shape not in (None, shape):
            raise ValueError(f"this memory's actions have shape {self.shape}, not {shape}")
        targets = targets.reshape(count, -1)
        if not in_range(targets):
            raise ValueError(f"actions must be finite, and within ±{LARGEST:g}")
        self.shape = shape
        return targets


def as_rows(X: ArrayLike, width: int) -> tuple[Floats, bool]:
    """The states as rows, and whether there was just one. A `width` of 0 accepts any."""
    rows = _floats(X, "states")
    single = rows.ndim == 1
    if single:
        rows = rows[None]
    if rows.ndim != 2 or not 1 <= rows.shape[1] <= MAX_WIDTH:
        raise ValueError(f"states must be one row or many, of 1 to {MAX_WIDTH} numbers, not {np.shape(X)}")
    if width and rows.shape[1] != width:
        raise ValueError(f"this memory's states have {width} numbers, not {rows.shape[1]}")
    if not in_range(rows):
        raise ValueError(f"states must be finite, and within ±{LARGEST:g}")
    return rows, single


def whole(name: str, value: int, most: int) -> int:
    if not isinstance(value, int | np.integer) or not 1 <= value <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most}, not {value!r}")
    return int(value)


def check_reward(reward: float) -> None:
    if not -1 <= reward <= 1:
        raise ValueError(f"reward must be from -1 to 1, not {reward}")


def _as_names(actions: Any, count: int, single: bool) -> list[Name] | None:
    """None unless the actions are names. One name serves all the states."""
    given = np.asarray(actions, object)
    if given.ndim > (0 if single else 1):
        return None
    names = [name.item() if isinstance(name, np.generic) else name for name in given.flat]
    if not all(isinstance(name, str | int) for name in names):
        return None
    return names if given.ndim else names * count


def _check_count(actions: int, states: int) -> None:
    if actions != states:
        raise ValueError(f"{states} states need {states} actions, not {actions}")


def _floats(values: Any, what: str) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"found {array.dtype}")
        # Numba would compile every kernel again for a read-only array.
        return array.astype(np.float32, order="C", copy=not array.flags.writeable)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be numbers, in rows of one length: {error}") from error
