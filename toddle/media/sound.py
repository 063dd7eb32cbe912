"""Any recording, or a video's sound, becomes mono int16 at 16 kHz and at one level."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
import soxr
from av.container import InputContainer
from numpy.typing import NDArray

from protocols.base import AUDIO_RATE_HZ
from toddle.media.container import check_length, opened
from toddle.media.kinds import kind_of, unreadable
from toddle.media.truncation import lacks_bytes, lacks_samples
from toddle.spool import Spool, Ticket

FULL_SCALE = 32_768

_PEAK = 0.7 * FULL_SCALE
_SILENT_PEAK = 1e-7  # Less than one step of 24-bit sound.
_BLOCK_SAMPLES = 65_536
_MP3_TAGS_PER_S = 3  # Tags, at the end of an MP3 or where two were joined, reach the decoder as bad packets.


def read_sound(path: Path) -> NDArray[np.int16]:
    """Empty if a video has no sound."""
    with Spool() as spool:  # An hour of floats takes 230 MB a channel.
        try:
            tickets = _loudest_channel(path, _read_blocks(path), spool)
        except OSError as error:
            raise unreadable(path, error) from error
        return _levelled(tickets, spool) if tickets else np.zeros(0, np.int16)


def _loudest_channel(path: Path, blocks: Iterable[NDArray[np.float32]], spool: Spool) -> list[Ticket]:
    """A mix would cancel channels that are out of phase, and add the hiss of one that is unplugged."""
    tickets, moments = [], []
    for block in blocks:
        if not np.isfinite(block).all():
            raise unreadable(path, "it holds samples that are not numbers")
        if len(block):
            channels = np.ascontiguousarray(block.T)
            tickets.append([spool.put(channel.tobytes()) for channel in channels])
            moments.append([(len(each), each.sum(), each @ each) for each in channels.astype(np.float64)])
    if not tickets:
        return []
    counts, sums, squares = np.sum(moments, axis=0).T
    loudest = int(np.argmax(squares - sums**2 / counts))
    return [channels[loudest] for channels in tickets]


def _levelled(tickets: list[Ticket], spool: Spool) -> NDArray[np.int16]:
    def pieces() -> Iterator[NDArray[np.float32]]:
        return (np.frombuffer(spool.get(ticket), np.float32) for ticket in tickets)

    sound = np.empty(sum(ticket.size for ticket in tickets) // np.float32().itemsize, np.int16)
    stride = 1 + len(sound) // _BLOCK_SAMPLES
    centre = np.median(np.concatenate([piece[::stride].copy() for piece in pieces()]))
    peak = max(float(np.abs(piece - centre).max()) for piece in pieces())
    gain, start = _PEAK / peak if peak > _SILENT_PEAK else 0.0, 0
    for piece in pieces():
        sound[start : start + len(piece)] = np.rint((piece - centre) * gain)
        start += len(piece)
    return sound


def _read_blocks(path: Path) -> Iterator[NDArray[np.float32]]:
    """Samples × channels, at 16 kHz."""
    with path.open("rb") as file:
        if file.read(4) == b"RIFX":
            yield from _read_big_endian_wav(path)
            return
    if lacks_bytes(path):
        raise unreadable(path, "it is cut short")
    with opened(path) as container:
        if container.streams.audio:
            yield from _resampled(path, _decoded(path, container))
        elif kind_of(path) != "video" or not container.streams.video:
            raise unreadable(path, "it holds no sound track")


def _read_big_endian_wav(path: Path) -> Iterator[NDArray[np.float32]]:
    """The one kind of WAV that FFmpeg refuses."""
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.filterwarnings("error", "Reached EOF")
            rate_hz, samples = wavfile.read(path)
    except Exception as error:  # A bad header can make SciPy raise almost anything.
        raise unreadable(path, "it is damaged") from error
    if not rate_hz:
        raise unreadable(path, "it is damaged")
    return _resampled(path, [(rate_hz, np.column_stack([samples]).astype(np.float32))])


def _decoded(path: Path, container: InputContainer) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """The rate and the samples × channels of each block."""
    to_float = av.AudioResampler("flt", frame_size=_BLOCK_SAMPLES)
    for frame in chain(_frames(path, container), [None]):
        for block in to_float.resample(frame):
            samples = np.asarray(block.to_ndarray(), np.float32)
            yield block.sample_rate, samples.reshape(block.samples, -1)


def _frames(path: Path, container: InputContainer) -> Iterator[av.AudioFrame]:
    # An iPhone may add a track of spatial sound for which there is no decoder.
    track = next((track for track in container.streams.audio if track.codec_context), None)
    if track is None or not track.rate:
        raise unreadable(path, "its sound is damaged, or in a format that FFmpeg does not know")
    decoded_s, bad_packets = 0.0, 0
    for packet in container.demux(track):
        try:
            for frame in track.decode(packet):
                frame.pts = None
                decoded_s += frame.samples / frame.sample_rate
                yield frame
        except av.InvalidDataError:
            bad_packets += 1
            if container.format.name != "mp3" or bad_packets > _MP3_TAGS_PER_S * decoded_s:
                raise
    if lacks_samples(path, track, decoded_s):
        raise unreadable(path, "it is cut short")


def _resampled(
    path: Path, blocks: Iterable[tuple[int, NDArray[np.float32]]]
) -> Iterator[NDArray[np.float32]]:
    stream, length_s = None, 0.0
    for rate_hz, block in blocks:
        stream = stream or soxr.ResampleStream(rate_hz, AUDIO_RATE_HZ, block.shape[1])
        length_s += len(block) / rate_hz
        check_length(path, length_s)
        yield stream.resample_chunk(block)
    if stream:
        yield stream.resample_chunk(block[:0], last=True)
