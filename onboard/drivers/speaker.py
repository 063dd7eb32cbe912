"""A speaker, through PortAudio."""

import asyncio
import io
import threading
import time
from functools import partial

import numpy as np
import soxr

from onboard.clock import Clock
from onboard.config import PortAudioSpeakerConfig
from onboard.devices import Intake
from onboard.drivers.portaudio import COMPLETE, CONTINUE, LIBRARY, open_stream
from onboard.settings import SETTINGS
from onboard.supervision import Fault, in_thread, let_go
from protocols.base import AUDIO_RATE_HZ

_BLOCK_S = 0.02
_TAIL_S = 0.1  # Of silence after a word: some devices drop what they hold when the stream ends.


class PortAudioSpeaker:
    """Opens its device for each word, which leaves PortAudio free to look for a lost microphone between."""

    name = "speaker"
    description = ""

    def __init__(self, config: PortAudioSpeakerConfig) -> None:
        self.sounding = False
        self._config = config
        self._waiting: bytes | None = b""  # Saying nothing tries the device.
        self._news = asyncio.Event()
        self._cut_short = threading.Event()

    def say(self, pcm: bytes) -> None:
        self.hush()
        self._waiting, self.sounding = pcm, True
        self._news.set()

    def hush(self) -> None:
        self._waiting = self._waiting and b""
        self._cut_short.set()

    async def run(self, intake: Intake, clock: Clock) -> None:
        while True:
            while self._waiting is None:
                self.sounding = False
                self._news.clear()
                await self._news.wait()
            pcm, self._waiting, self._cut_short = self._waiting, None, threading.Event()
            thread = in_thread(partial(self._speak, pcm, self._cut_short))
            try:
                await asyncio.wait_for(
                    asyncio.shield(thread), len(pcm) / (2 * AUDIO_RATE_HZ) + SETTINGS.opening_s
                )
                intake.fault(self.name, "")
            except (Fault, OSError) as fault:
                intake.fault(self.name, str(fault) or "it does not answer. Plug it in again")
            finally:
                self._cut_short.set()
                await let_go(thread)

    def _speak(self, pcm: bytes, cut_short: threading.Event) -> None:
        try:
            self._play(pcm, cut_short, afresh=False)
        except (Fault, OSError):
            if not pcm:
                raise
            # It may have been plugged in again. The microphone pauses for the look, but sound from now
            # would be flagged as the robot's own in any case.
            self._play(pcm, cut_short, afresh=True)

    def _play(self, pcm: bytes, cut_short: threading.Event, *, afresh: bool) -> None:
        def fill(_data: bytes | None, frames: int, _times: object, _flags: int) -> tuple[bytes, int]:
            size = 2 * device.channels * frames
            data = sound.read(size)
            return data.ljust(size, b"\0"), CONTINUE if data else COMPLETE

        with LIBRARY.use(afresh=afresh) as audio:
            stream, device = open_stream(audio, "output", self._config.device, 1, _BLOCK_S, fill)
            if pcm:
                samples = np.frombuffer(pcm + bytes(2 * round(_TAIL_S * AUDIO_RATE_HZ)), "<i2")
                samples = soxr.resample(
                    (self._config.volume * samples).astype(np.int16), AUDIO_RATE_HZ, device.rate_hz
                )
                sound = io.BytesIO(np.repeat(samples, device.channels).tobytes())
                stream.start_stream()
                give_up_s = time.monotonic() + len(samples) / device.rate_hz + SETTINGS.stall_s
                while stream.is_active() and not cut_short.wait(_BLOCK_S):
                    if time.monotonic() > give_up_s:
                        raise TimeoutError
            self.description = f"{device.name}: {device.rate_hz} Hz"
