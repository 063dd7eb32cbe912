"""What a file's extension says that it holds."""

from pathlib import Path
from typing import Literal

from protocols.errors import ToddleError

Kind = Literal["picture", "recording", "video"]

_EXTENSIONS: dict[Kind, str] = {
    "picture": "avif bmp gif heic heif hif jfif jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp",
    "recording": "aac aif aifc aiff amr au caf flac m4a mp3 oga ogg opus wav wave weba wma",
    "video": "3gp avi m4v mkv mov mp4 ogv webm",
}
_KINDS = {f".{extension}": kind for kind, listed in _EXTENSIONS.items() for extension in listed.split()}


def kind_of(path: Path) -> Kind | None:
    return _KINDS.get(path.suffix.lower())


def unreadable(path: Path, cause: Exception | str) -> ToddleError:
    """The error for a file that is damaged, or that we may not open."""
    reason = getattr(cause, "strerror", None) or str(cause).strip()
    return ToddleError(f"{path}: cannot read this {kind_of(path) or 'file'}: {reason}")
