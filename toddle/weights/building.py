"""Finds a model's published weights, and builds its encoder into the cache."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from protocols.base import Sense
from protocols.errors import ToddleError
from toddle.weights.dinov2 import build_dinov2
from toddle.weights.whisper import build_whisper

_ANSWER_WITHIN_S = 5.0


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    file: str
    sha256: str
    """Every brain on the machine shares the encoder, and its memories mean nothing under other weights."""
    build: Callable[[Path], onnx.ModelProto]


PUBLISHED: dict[Sense, Published] = {
    "hearing": Published(
        "Xenova/whisper-tiny",
        "5332fcc35e32a33b86612b9a57a89be7906102b1",
        "onnx/encoder_model.onnx",
        "39e81b6c86a5b2b4beda1bb3145486a769d594801f780a66cad1ae72c7ad2c5e",
        build_whisper,
    ),
    "sight": Published(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "model.safetensors",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        build_dinov2,
    ),
}


def build_encoder(sense: Sense, folder: Path | None, destination: Path) -> None:
    published = PUBLISHED[sense]
    name = Path(published.file).name
    candidates = [fetch(published)] if folder is None else sorted(folder.rglob(name))
    if not candidates:
        raise ToddleError(f"There is no {name} in {folder}. Copy it there from {published.repository}.")
    source = next((path for path in candidates if _sha256(path) == published.sha256), None)
    if source is None:
        raise ToddleError(
            f"{candidates[0]} is damaged, or is not {published.file} of {published.repository} "
            f"(SHA-256 {published.sha256})."
        )
    model = published.build(source)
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
        url = hf_hub_url(repository, file, revision=revision)
        get_hf_file_metadata(url, token=False, timeout=_ANSWER_WITHIN_S)
        return Path(hf_hub_download(repository, file, revision=revision, token=False))
    except Exception as error:  # Its HTTP library, and so the family of its errors, varies with the version.
        raise ToddleError(
            f"Cannot download {repository} from the Hugging Face hub: {error}\n"
            "Pretrained senses need the network once. With --senses builtin, nothing is downloaded."
        ) from error


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ToddleError(f"Cannot read the weights: {error}") from error
