"""The pretrained encoders: fetched and built once, then found in the user's cache."""

from collections.abc import Iterable
from pathlib import Path

from brain.cache import encoder_cache
from protocols.base import Sense

# A change to a graph that moves its features needs a new name here.
_BUILT: dict[Sense, str] = {"hearing": "whisper-tiny-1.onnx", "sight": "dinov2-small-1.onnx"}


def prepare_encoders(folder: Path | None = None, senses: Iterable[Sense] = _BUILT) -> dict[Sense, Path]:
    """A ready-to-run ONNX file for each sense.

    One that is not in the cache is built from the published weights: those in `folder`, or else the hub's.
    """
    paths = {sense: encoder_cache() / _BUILT[sense] for sense in senses}
    for sense, path in paths.items():
        if not path.is_file():
            # Slow to import, and wanted only once in the life of an installation.
            from toddle.weights.building import build_encoder

            build_encoder(sense, folder, path)
    return paths
