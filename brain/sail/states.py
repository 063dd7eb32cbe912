"""How sensors are fused into a state, and how a state holds its past (sections 3.1 and 3.2)."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from brain.sail.front_ends import Features

Moment = Mapping[str, Features]
"""Each channel's features at one event. A sense that is absent is left out."""
Episode = Sequence[Moment]
"""The present moment, then those before it."""


class Channel(NamedTuple):
    weight: float = 1.0
    usual: tuple[float, float, float] | None = None
    """The least, first and greatest guess at the squared distance between two lessons of one action.
    Without it, the channel never makes a state unfamiliar."""
    clustered: bool = False
    marked: bool = True
    """Its state has a flag for being present, since absence is unlike any input."""


CHANNELS = {
    "word": Channel(usual=(0.18, 0.35, 0.46), clustered=True),
    "thing": Channel(usual=(0.27, 0.35, 0.5), clustered=True),
    "scene": Channel(usual=(0.27, 0.35, 0.5), clustered=True),
    "touch": Channel(usual=(0.3, 0.3, 1.0), marked=False),
    "concept": Channel(weight=0.3, marked=False),
    "last action": Channel(weight=0.7, usual=(0.3, 0.3, 1.0), marked=False),
}

VIEWS = {
    "word": ("word", "touch"),
    "thing": ("word", "touch", "thing", "concept"),
    "scene": ("word", "touch", "scene"),
    "last action": ("word", "touch", "last action"),
}
"""What attention can choose, simplest first. Each view but the first is named for the channel it adds."""
LOOKING = ("thing", "scene")

_HEARING_WHILE_LOOKING = 0.2


class Block(NamedTuple):
    """A stretch of the state: one channel, `lag` events ago."""

    channel: str
    lag: int
    size: int


def weight(view: str, channel: str) -> float:
    """Attention to sight turns hearing down."""
    return _HEARING_WHILE_LOOKING if channel == "word" and view in LOOKING else CHANNELS[channel].weight


def resample(features: Features) -> Features:
    """The paper's R: 2:1 along a signal, and 4:1 over an image (rows, columns, values)."""
    for axis in range(2 if features.ndim == 3 else 1):
        pairs = np.add.reduceat(features, np.arange(0, features.shape[axis], 2), axis)
        features = np.asarray(pairs / np.float32(math.sqrt(2)))  # Smooth signals keep their distances.
    return features


def blocks_of(episode: Episode, view: str, level: int) -> dict[Block, Features]:
    """Eq. 3: a level's state is the input, with the resampled state of the level below one event ago."""
    blocks = {}
    for lag, moment in enumerate(episode[: level + 1]):
        for name in VIEWS[view]:
            if name in moment:
                channel, features = CHANNELS[name], moment[name]
                for _ in range(lag):
                    features = resample(features)
                values = np.concatenate((np.ones(int(channel.marked), np.float32), features.ravel()))
                blocks[Block(name, lag, len(values))] = values * np.float32(weight(view, name))
    return blocks


def fuse(blocks: Mapping[Block, Features], layout: Sequence[Block]) -> Features:
    """One vector, with zeros for what is absent."""
    return np.concatenate([blocks.get(block, np.zeros(block.size, np.float32)) for block in layout])


def split(states: Features, layout: Sequence[Block]) -> dict[Block, Features]:
    edges = np.cumsum([block.size for block in layout])[:-1]
    return dict(zip(layout, np.split(states, edges, axis=-1), strict=True))
