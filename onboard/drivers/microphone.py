"""A microphone, or a pair, through PortAudio."""

import asyncio
import logging
import queue
import sys
import threading
from collections.abc import Callable
from functools import partial

import numpy as np
import soxr

from onboard.clock import Clock
from onboard.config import PortAudioMicrophoneConfig
from onboard.devices import Intake
from onboard.drivers.portaudio import CONTINUE, LIBRARY, OVERFLOW, Format, open_stream
from onboard.settings import SETTINGS
from onboard.supervision import Fault, in_thread, keep_trying, let_go, post
from protocols.base import AUDIO_RATE_HZ

_UNMUTE = {
    "darwin": "Allow your terminal in System Settings > Privacy & Security > Microphone",
    "win32": "Unmute it, and allow desktop apps in Settings > Privacy > Microphone",
}.get(sys.platform, "Unmute it, and raise its level, in the sound settings or with alsamixer")
_LEAST_GAP_S = 0.05  # Left in the stamps where sound was lost, so that hearing drops a word that spans it.
_MOST_SLEW_S = 0.005  # Well under what hearing takes for a gap.
_DRIFT = 0.001  # Ten times what a sound card's crystal errs by.

log = logging.getLogger("toddle.onboard")

Block = tuple[float, bytes, bool]


class Conditioner:
    """Turns a device's blocks into 16 kHz, with stamps that run on unbroken and follow the robot's clock."""

    def __init__(self, device: Format, channels: int) -> None:
        self.channels = min(channels, device.channels)
        self._device = device
        # Finer qualities hold sound back for up to 40 ms. This one keeps 5 kHz, and takes half as long.
        self._resampler = soxr.ResampleStream(device.rate_hz, AUDIO_RATE_HZ, self.channels, "int16", "LQ")
        self._end_s: float | None = None
        self._cut = True

    def take(self, arrived_s: float, data: bytes, overflowed: bool) -> Block:
        """The time of the first sample, the samples, and whether they follow a gap."""
        samples = np.frombuffer(data, np.int16).reshape(-1, self._device.channels)
        block_s = len(samples) / self._device.rate_hz
        latest_s = max(0.0, arrived_s - block_s - self._resampler.delay() / AUDIO_RATE_HZ)
        if self._end_s is None:
            self._end_s = latest_s
        elif overflowed or latest_s - self._end_s > SETTINGS.gap_s:
            self._resampler.clear()
            self._end_s, self._cut = max(latest_s, self._end_s + _LEAST_GAP_S), True
        else:
            # A block can come late but never early, so the stamps follow the promptest.
            self._end_s += max(-min(block_s / 4, _MOST_SLEW_S), min(latest_s - self._end_s, _DRIFT * block_s))
        if self.channels == 1 < self._device.channels:
            samples = samples[:, :2].mean(axis=1, keepdims=True).astype(np.int16)
        resampled = self._resampler.resample_chunk(np.ascontiguousarray(samples[:, : self.channels]))
        block = max(0.0, self._end_s), resampled.astype("<i2").tobytes(), self._cut
        self._end_s += len(resampled) / AUDIO_RATE_HZ
        self._cut = self._cut and not len(resampled)
        return block


class Microphone:
    name = "microphone"
    description = ""

    def __init__(self, config: PortAudioMicrophoneConfig) -> None:
        self._config = config

    async def run(self, intake: Intake, clock: Clock) -> None:
        await keep_trying(self.name, intake, lambda: self._listen(intake, clock))

    async def _listen(self, intake: Intake, clock: Clock) -> None:
        loop, stop, delivered = asyncio.get_running_loop(), threading.Event(), asyncio.Event()

        def deliver(channels: int, t_s: float, pcm: bytes, cut: bool, silent: bool) -> None:
            if not stop.is_set():
                delivered.set()
                intake.fault(self.name, f"it gives only digital silence. {_UNMUTE}" if silent else "")
                intake.hear(t_s, pcm, channels=channels, cut=cut)

        def capture() -> None:
            try:
                self._capture(stop, clock, partial(post, loop, deliver))
            except OSError as error:
                raise Fault(f"PortAudio: {error}") from None

        thread = in_thread(capture)
        try:
            while not (await asyncio.wait([thread], timeout=SETTINGS.opening_s))[0]:
                if not delivered.is_set():
                    intake.fault(self.name, "PortAudio has hung. Plug the device in again, or restart")
                delivered.clear()
            thread.result()
        finally:
            stop.set()
            await let_go(thread)

    def _capture(self, stop: threading.Event, clock: Clock, deliver: Callable[..., None]) -> None:
        """Returns to let the speaker look for its device."""
        config = self._config
        blocks: queue.SimpleQueue[Block] = queue.SimpleQueue()

        def copy(data: bytes | None, _frames: int, _times: object, flags: int) -> tuple[None, int]:
            blocks.put((clock.now_s(), data or b"", bool(flags & OVERFLOW)))
            return None, CONTINUE

        with LIBRARY.use() as audio:
            stream, device = open_stream(audio, "input", config.device, config.channels, config.block_s, copy)
            conditioner = Conditioner(device, config.channels)
            self._describe(device, conditioner.channels)
            stream.start_stream()
            silent_at_s = clock.now_s() + SETTINGS.silent_start_s
            while not (stop.is_set() or LIBRARY.wanted_alone.is_set()):
                try:
                    arrived_s, data, overflowed = blocks.get(timeout=SETTINGS.stall_s + config.block_s)
                except queue.Empty:
                    raise Fault(f"{device.name} has stopped giving sound. Plug it in again") from None
                if data.strip(b"\0"):  # before resampling, which dithers
                    silent_at_s = arrived_s + SETTINGS.silent_later_s
                t_s, pcm, cut = conditioner.take(arrived_s, data, overflowed)
                if pcm:
                    deliver(conditioner.channels, t_s, pcm, cut, arrived_s > silent_at_s)

    def _describe(self, device: Format, channels: int) -> None:
        form = "binaural" if channels == 2 else "mono"
        if channels < self._config.channels:
            form += " (it has only one channel, so a voice has no direction)"
        if (description := f"{device.name}: {device.rate_hz} Hz, {form}") != self.description:
            self.description = description
            log.info("%s: %s", self.name, description)
