"""Learners on disk: NumPy .npz files of numbers, with no pickle."""

import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Learner = TypeVar("Learner")


def write_npz(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    """An older file stays until the new one is whole."""
    unfinished = Path(f"{os.fspath(path)}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as file:
            np.savez(file, **arrays)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def read_npz(
    path: str | os.PathLike[str], kind: str, rebuild: Callable[[dict[str, NDArray[Any]]], Learner]
) -> Learner:
    """What `rebuild` makes of the file's arrays, or a ValueError that says why it holds no `kind`."""
    with Path(path).open("rb") as file:
        try:
            return rebuild(dict(np.lib.npyio.NpzFile(file, allow_pickle=False)))
        except (EOFError, LookupError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is not a saved {kind}: {error}") from error
