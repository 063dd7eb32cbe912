"""Finds a model's published weights, and builds its encoder into the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from google.protobuf.message import DecodeError
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from safetensors import SafetensorError

from protocols.errors import ToddleError
from toddle.weights import Sense
from toddle.weights.dinov2 import build_dinov2
from toddle.weights.whisper import build_whisper

_ANSWER_WITHIN_S = 5.0


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    """Pinned, because a brain's memories mean nothing under other weights."""
    file: str
    build: Callable[[Path], onnx.ModelProto]


PUBLISHED: dict[Sense, Published] = {
    "hearing": Published(
        "Xenova/whisper-tiny",
        "5332fcc35e32a33b86612b9a57a89be7906102b1",
        "onnx/encoder_model.onnx",
        build_whisper,
    ),
    "sight": Published(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "model.safetensors",
        build_dinov2,
    ),
}


def build_encoder(sense: Sense, folder: Path | None, destination: Path) -> None:
    published = PUBLISHED[sense]
    source = fetch(published) if folder is None else _find(published, folder)
    try:
        model = published.build(source)
    except (DecodeError, SafetensorError, KeyError, ValueError, OSError) as error:
        raise ToddleError(
            f"{source} is damaged, or is not {published.file} of {published.repository}: {error!r}"
        ) from error
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        # Another process may be building too, or this one may die: the file appears whole or not at all.
        with TemporaryDirectory(dir=destination.parent) as scratch:
            draft = Path(scratch, destination.name)
            onnx.save(model, draft)
            draft.replace(destination)
    except OSError as error:
        raise ToddleError(f"Cannot keep the {sense} encoder in {destination.parent}: {error}") from error


def fetch(published: Published) -> Path:
    """The file in the hub client's own cache, downloaded with its progress bar if need be."""
    repository, file, revision = published.repository, published.file, published.revision
    if isinstance(cached := try_to_load_from_cache(repository, file, revision=revision), str):
        return Path(cached)
    try:
        # Offline, a download retries for half a minute before it gives up. This fails at once.
        get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), timeout=_ANSWER_WITHIN_S)
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # Its HTTP library, and so the family of its errors, varies with the version.
        raise ToddleError(
            f"Cannot download {repository} from the Hugging Face hub: {error}\n"
            "Pretrained senses need the network once. With --senses builtin, nothing is downloaded."
        ) from error


def _find(published: Published, folder: Path) -> Path:
    name = Path(published.file).name
    found = sorted(folder.rglob(name))
    if len(found) != 1:
        raise ToddleError(
            f"{folder} must hold one {name}, from {published.repository}, and it holds {len(found)}."
        )
    return found[0]
