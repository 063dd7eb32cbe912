"""Opens a recording or a video with FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from protocols.errors import ToddleError
from toddle.media.kinds import unreadable

MAX_MINUTES = 60

# FFmpeg goes by content, and a playlist under another name would make it open other files.
_DEMUXERS = "aac,aiff,amr,asf,au,avi,caf,flac,matroska,mov,mp3,ogg,w64,wav"


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """Whatever goes wrong in opening or decoding becomes an error that names the file."""
    # FFmpeg would search a WAV's first packets for a codec in disguise, at more cost than decoding a word.
    options = {"format_whitelist": _DEMUXERS, "max_probe_packets": "1"}
    try:
        with av.open(f"file:{path}", container_options=options, metadata_errors="ignore") as container:
            check_length(path, (container.duration or 0) / av.time_base)
            yield container
    except OSError as error:
        raise unreadable(path, error) from error
    except (av.FFmpegError, ValueError) as error:
        raise unreadable(path, "it is damaged, or in a format that FFmpeg does not know") from error


def check_length(path: Path, length_s: float) -> None:
    if length_s > 60 * MAX_MINUTES + 1:
        raise ToddleError(f"{path}: a recording or video may last at most {MAX_MINUTES} minutes")
