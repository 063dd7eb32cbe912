"""PortAudio, shared by the microphone and the speaker. Every call may block."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from onboard.settings import SETTINGS
from onboard.supervision import Fault
from protocols.base import AUDIO_RATE_HZ
from protocols.errors import ToddleError

_INSTALL = {
    "darwin": "brew install portaudio && pip install PyAudio",
    "win32": "pip install PyAudio",
}.get(sys.platform, "sudo apt install portaudio19-dev python3-dev gcc && pip install PyAudio")

try:
    import pyaudio
except ImportError:
    raise ToddleError(f"a microphone or a speaker needs PyAudio. Run: {_INSTALL}") from None

Direction = Literal["input", "output"]
Callback = Callable[[bytes | None, int, Any, int], tuple[bytes | None, int]]

CONTINUE, COMPLETE, OVERFLOW = pyaudio.paContinue, pyaudio.paComplete, pyaudio.paInputOverflow

_IGNORE = ctypes.CFUNCTYPE(None)(lambda: None)


@dataclass(frozen=True)
class Format:
    name: str
    rate_hz: int
    channels: int


class _Library:
    """PortAudio looks for devices only when its first user starts it, so a fresh look needs all to leave."""

    def __init__(self) -> None:
        self.wanted_alone = threading.Event()
        self._users = 0
        self.turn = threading.Condition()
        """Held to start or end PortAudio or a stream, none of which is safe in two threads at once."""
        # While they look, ALSA and JACK print dozens of errors about devices that were never there.
        with suppress(OSError):
            ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(_IGNORE)
        with suppress(OSError):
            ctypes.CDLL("libjack.so.0").jack_set_error_function(_IGNORE)

    @contextmanager
    def use(self, *, afresh: bool = False) -> Iterator[pyaudio.PyAudio]:
        with self.turn:
            if afresh:
                self.wanted_alone.set()
                self.turn.wait_for(lambda: not self._users, SETTINGS.closing_s)
                self.wanted_alone.clear()
            audio = pyaudio.PyAudio()
            self._users += 1
        try:
            yield audio
        finally:
            with self.turn:
                self._users -= 1
                self.turn.notify_all()
                with suppress(OSError):
                    audio.terminate()


LIBRARY = _Library()


def names(audio: pyaudio.PyAudio, direction: Direction) -> dict[int, str]:
    """By PortAudio's number, which changes as devices come and go."""
    infos = map(audio.get_device_info_by_index, range(audio.get_device_count()))
    return {
        int(info["index"]): str(info["name"]) for info in infos if info[f"max{direction.title()}Channels"]
    }


def find(audio: pyaudio.PyAudio, direction: Direction, name: str) -> int:
    """The device of this name, or else the first whose name holds it. Without a name, the default."""
    known = names(audio, direction)
    if not name:
        with suppress(OSError):
            default = (
                audio.get_default_input_device_info
                if direction == "input"
                else audio.get_default_output_device_info
            )
            return int(default()["index"])
        raise Fault(f"the system has no default sound {direction}. Plug one in, or name its `device`")
    if matches := [index for index, full in known.items() if name.casefold() in full.casefold()]:
        return min(matches, key=lambda index: known[index] != name)
    raise Fault(f"no sound {direction} is called {name!r}. There are: {', '.join(known.values()) or 'none'}")


def open_stream(
    audio: pyaudio.PyAudio, direction: Direction, name: str, channels: int, block_s: float, callback: Callback
) -> tuple[Any, Format]:
    """A stream of int16 that has not been started, in the nearest format that the device takes."""
    index = find(audio, direction, name)
    info = audio.get_device_info_by_index(index)
    most = int(info[f"max{direction.title()}Channels"])
    where: dict[str, Any] = {direction: True, f"{direction}_device_index": index}
    why = ""
    for count in dict.fromkeys((min(channels, most), min(2, most), most)):
        for rate_hz in dict.fromkeys((int(info["defaultSampleRate"]), 48_000, 44_100, AUDIO_RATE_HZ)):
            try:
                with LIBRARY.turn:
                    stream = audio.open(
                        rate_hz,
                        count,
                        pyaudio.paInt16,
                        frames_per_buffer=round(block_s * rate_hz),
                        start=False,
                        stream_callback=callback,
                        **where,
                    )
            except OSError as error:
                why = error.strerror or str(error)
            else:
                return stream, Format(str(info["name"]), rate_hz, count)
    raise Fault(f"{info['name']} cannot be opened ({why}). Close other programs that use it")
