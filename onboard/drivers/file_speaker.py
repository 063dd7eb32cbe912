"""A speaker that writes each thing that it says to a WAV file."""

import logging
import wave
from itertools import count
from pathlib import Path

from protocols.base import AUDIO_RATE_HZ
from protocols.errors import ToddleError

log = logging.getLogger("toddle.onboard")


class FileSpeaker:
    """Numbers its files in order, and never overwrites one."""

    sounding = False

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ToddleError(f"{folder}: cannot make the speaker's folder: {error.strerror}") from None
        paths = (folder / f"said-{number:05}.wav" for number in count(1))
        self._free_paths = (path for path in paths if not path.exists())

    def say(self, pcm: bytes) -> None:
        path = next(self._free_paths)
        try:
            with path.open("xb") as file, wave.open(file, "wb") as sound:
                sound.setparams((1, 2, AUDIO_RATE_HZ, 0, "NONE", ""))
                sound.writeframes(pcm)
        except OSError as error:
            raise ToddleError(f"{path}: {error.strerror}") from None
        log.info("Said %s", path)

    def hush(self) -> None:
        """A file is written whole, so there is nothing to cut short."""
