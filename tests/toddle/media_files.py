"""Writes recordings and videos as other programs would."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soxr
from PIL import Image

import toddle.room
from toddle.media.sound import read_sound

RATE = 16_000
VOICES = Path(toddle.room.__file__).parent / "voices"


def word(name="banana", take=0):
    return read_sound(VOICES / f"{name}_{take:02}.ogg") / 32768


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def spaced(words, gap_s):
    return np.concatenate([part for samples in words for part in (samples, silence(gap_s))])


def pixels(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)), float)


def write_picture(path, colour="red"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 24), colour).save(path)
    return path


def write_sound(path, samples, codec="pcm_s16le", rate=RATE, gains=(1,), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", **options) as container:
        track = container.add_stream(codec, rate=rate, layout=_LAYOUTS[len(gains)])
        container.mux(_sound_packets(track, samples, rate, gains))
    return path


def write_video(
    path, frames, samples=None, fps=10, rotation=0, codec="libx264", pix_fmt="yuv420p", **options
):
    """`frames` are upright. A phone stores them turned, with the `rotation` that will right them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = [np.ascontiguousarray(np.rot90(frame, -rotation // 90), np.uint8) for frame in frames]
    with av.open(path, "w", **options) as container:
        film = container.add_stream(codec, rate=Fraction(fps), options={"preset": "ultrafast", "crf": "18"})
        film.height, film.width = stored[0].shape[:2]
        film.pix_fmt = pix_fmt
        film.set_display_rotation(rotation)
        if samples is not None:
            track = container.add_stream("aac", rate=48_000, layout="stereo")
            container.mux(_sound_packets(track, samples, 48_000, (1, 1)))
        for frame in stored:
            container.mux(film.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(film.encode(None))
    return path


_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


def _sound_packets(track, samples, rate, gains):
    channels = np.outer(soxr.resample(samples, RATE, rate), gains).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(channels.reshape(1, -1), format="flt", layout=_LAYOUTS[len(gains)])
    frame.sample_rate, frame.pts = rate, 0
    return [*track.encode(frame), *track.encode(None)]
