"""A microphone that plays a WAV file."""

import wave
from collections.abc import Iterator

import numpy as np
import soxr

from onboard.clock import Clock
from onboard.config import FileMicrophoneConfig
from onboard.devices import Intake
from protocols.base import AUDIO_RATE_HZ
from protocols.errors import ToddleError


class FileMicrophone:
    """Takes 16-bit mono or stereo at any rate, and reads it a block at a time."""

    def __init__(self, config: FileMicrophoneConfig) -> None:
        self._config = config
        try:
            with wave.open(str(config.path)) as file:
                self._format = file.getparams()
                empty = not file.readframes(1)
        except OSError as error:
            raise ToddleError(f"{config.path}: {error.strerror}") from None
        except (wave.Error, EOFError):
            raise ToddleError(f"{config.path}: not a WAV file of plain PCM") from None
        if empty or self._format.sampwidth != 2 or self._format.nchannels > 2 or not self._format.framerate:
            raise ToddleError(f"{config.path}: the microphone needs 16-bit sound on one or two channels")

    async def run(self, intake: Intake, clock: Clock) -> None:
        start_s = clock.now_s()
        channels = self._format.nchannels
        played = 0
        while True:
            for index, pcm in enumerate(self._blocks()):
                t_s = start_s + played / AUDIO_RATE_HZ
                played += len(pcm) // (2 * channels)
                await clock.reach(start_s + played / AUDIO_RATE_HZ)
                intake.hear(t_s, pcm, channels=channels, cut=index == 0)
            if not (self._config.repeat and played):
                return

    def _blocks(self) -> Iterator[bytes]:
        channels, rate_hz = self._format.nchannels, self._format.framerate
        resampler = soxr.ResampleStream(rate_hz, AUDIO_RATE_HZ, channels, dtype="int16")
        block_bytes = 2 * channels * round(self._config.block_s * AUDIO_RATE_HZ)
        with wave.open(str(self._config.path)) as file:
            pcm, last = b"", False
            while not last:
                data = file.readframes(rate_hz)
                last = not data
                samples = np.frombuffer(data, np.int16, len(data) // (2 * channels) * channels)
                pcm += resampler.resample_chunk(samples.reshape(-1, channels), last).astype("<i2").tobytes()
                while len(pcm) >= block_bytes or (last and pcm):
                    yield pcm[:block_bytes]
                    pcm = pcm[block_bytes:]
