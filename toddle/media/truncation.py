"""Notices a recording that is cut short. FFmpeg would play what is there, and half a word would be taught."""

import os
from pathlib import Path

from av.audio.stream import AudioStream

_UNKNOWN_RIFF_SIZE = 0x7F00_0000  # A program that records to a pipe declares this size or more.
_RIFF_SLACK_BYTES = 64  # Many programs count the header wrongly.
_OGG_PAGE = b"OggS\0"
_OGG_HEADER_BYTES = 27
_LONGEST_OGG_PAGE_BYTES = 65_307
_CODEC_PADDING_S = 0.08


def lacks_bytes(path: Path) -> bool:
    """A WAV file states its size, and each page of an Ogg file states its own."""
    with path.open("rb") as file:
        head, size = file.read(8), file.seek(0, os.SEEK_END)
        if head.startswith(b"RIFF"):
            return size + _RIFF_SLACK_BYTES < int.from_bytes(head[4:], "little") < _UNKNOWN_RIFF_SIZE
        if not head.startswith(_OGG_PAGE):
            return False
        file.seek(max(0, size - _LONGEST_OGG_PAGE_BYTES))
        tail = file.read()
    page = tail[tail.rfind(_OGG_PAGE) :]
    segments = sum(page[_OGG_HEADER_BYTES - 1 : _OGG_HEADER_BYTES])
    return len(page) < _OGG_HEADER_BYTES + segments + sum(page[_OGG_HEADER_BYTES:][:segments])


def lacks_samples(path: Path, track: AudioStream, decoded_s: float) -> bool:
    """FLAC states its length, and so do most MP3s. A length that FFmpeg has guessed always fits the file."""
    name, declared_s = track.container.format.name, float((track.duration or 0) * (track.time_base or 0))
    stated = name == "flac" or (
        name == "mp3" and declared_s * (track.bit_rate or 0) / 8 > path.stat().st_size
    )
    return stated and decoded_s < 0.95 * declared_s - _CODEC_PADDING_S
