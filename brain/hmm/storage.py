"""Keeping a model as named arrays of numbers, in a file or anywhere else. Nothing is pickled."""

import json
import os
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from brain.hmm.family import Parameters
from brain.npz import read_npz, write_npz

_FORMAT = 1


def nested(prefix: str, arrays: Parameters) -> Parameters:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Parameters) -> Parameters:
    """The inverse of `nested`."""
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def with_header(model: object, arrays: Parameters, **fields: Any) -> Parameters:
    """Copies of `arrays`, and one more that holds the model's class and `fields` as JSON."""
    header = {"format": _FORMAT, "class": type(model).__name__} | fields
    text = json.dumps(header, default=lambda value: np.asarray(value).tolist())
    arrays = arrays | {"header": np.frombuffer(text.encode(), dtype=np.uint8)}
    return {name: np.array(array) for name, array in arrays.items()}


class Storable(ABC):
    @abstractmethod
    def to_arrays(self) -> Parameters:
        """Everything needed to resume exactly."""

    @classmethod
    @abstractmethod
    def _from_arrays(cls, header: dict[str, Any], arrays: Parameters) -> Self: ...

    @classmethod
    def from_arrays(cls, arrays: Parameters) -> Self:
        """The model that `to_arrays` described."""
        try:
            header = json.loads(arrays["header"].tobytes())
            if (header["class"], header["format"]) != (cls.__name__, _FORMAT):
                raise ValueError(f"found a {header['class']} in format {header['format']}")
            return cls._from_arrays(header, arrays)
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"not a {cls.__name__} in format {_FORMAT}: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_arrays` as a NumPy .npz file, which replaces any old one only once it is whole."""
        write_npz(path, self.to_arrays())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. It runs no code from the file."""
        return read_npz(path, cls.__name__, cls.from_arrays)
