"""A video's pictures become upright JPEG frames at a steady rate."""

from collections.abc import Iterator
from pathlib import Path

import av
from av.stream import Disposition
from PIL import Image

from toddle.media.container import check_length, opened
from toddle.media.kinds import unreadable
from toddle.media.pictures import fitted_size, to_jpeg


def read_frames(path: Path, rate_hz: float) -> Iterator[bytes]:
    """Frame `k` is what was in view `k / rate_hz` after the sound began. There is none in a file of sound."""
    with opened(path) as container:
        films = [film for film in container.streams.video if Disposition.attached_pic not in film.disposition]
        if not films:
            return
        film = films[0]
        clock = next(iter(container.streams.audio), film)
        start_s = float((clock.start_time or 0) * (clock.time_base or 0))
        given = 0
        for packet in container.demux(film):
            if packet.is_corrupt:
                raise unreadable(path, "it is cut short")
            for frame in film.decode(packet):
                elapsed_s = (frame.time or 0.0) - start_s
                check_length(path, elapsed_s)
                due = int(elapsed_s * rate_hz + 1.001) - given
                if due > 0:
                    yield from [_upright_jpeg(frame)] * due
                    given += due


def _upright_jpeg(frame: av.VideoFrame) -> bytes:
    width, height = fitted_size(frame.width, frame.height)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return to_jpeg(Image.fromarray(pixels).rotate(frame.rotation, expand=True))
