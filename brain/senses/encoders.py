"""Pretrained senses: frozen ONNX encoders of speech and of pictures. docs/encoders.md gives the contract."""

import os
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from protocols.base import AUDIO_RATE_HZ
from protocols.errors import ToddleError

# Unless this is set when it loads, ONNX Runtime makes a device id and reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

# These three decide what a brain has memorised, so they are not settings.
_PEAK = 0.5
# Whisper has only ever heard words among other frames: with no silence around them they are told apart worse.
_LEAD_S, _TAIL_S = 0.2, 1.0
_PASS_HZ, _STOP_HZ = 3400.0, 3800.0


class _Encoder:
    """An ONNX file with one float32 input, of which the first output counts."""

    _CONTRACT: str
    _INPUT_SHAPE: tuple[int | None, ...]
    _OUTPUT_RANKS: tuple[int, ...]

    def __init__(self, path: Path) -> None:
        self._path = path
        options = onnxruntime.SessionOptions()
        # Each sense has a process and at most a core to itself.
        options.intra_op_num_threads = 1
        # Whatever goes wrong is raised, so it need not be printed too.
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise self._breach(f"cannot be loaded ({error})") from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            raise self._breach(f"has {len(inputs)} inputs")
        self._input, self._output = inputs[0], self._session.get_outputs()[0]
        shape = self._input.shape
        fits = len(shape) == len(self._INPUT_SHAPE) and all(
            wanted in (None, size) or not isinstance(size, int)
            for size, wanted in zip(shape, self._INPUT_SHAPE, strict=True)
        )
        if self._input.type != "tensor(float)" or not fits:
            raise self._breach(f"takes {self._input.type} {shape}")

    def _breach(self, fault: str) -> ToddleError:
        return ToddleError(f"The encoder {self._path} {fault}. {self._CONTRACT}")

    def run(self, values: NDArray[np.floating]) -> NDArray[np.float32]:
        """The graph alone, on one input. Neither that nor the result has the leading axis of 1."""
        batch = np.ascontiguousarray(values[None], np.float32)
        try:
            output = np.asarray(
                self._session.run([self._output.name], {self._input.name: batch})[0], np.float32
            )
        except Exception as error:
            raise self._breach(f"fails on an input of {list(batch.shape)} ({error})") from error
        if output.ndim not in self._OUTPUT_RANKS or len(output) != 1 or not output.size:
            raise self._breach(f"gives {list(output.shape)}")
        if not np.isfinite(output).all():
            raise self._breach("gives values that are not finite")
        return output.reshape(output.shape[1:])


class SpeechEncoder(_Encoder):
    _CONTRACT = "A hearing encoder takes any number of float32 samples [1, n] and gives frames [1, T, D]."
    _INPUT_SHAPE = (1, None)
    _OUTPUT_RANKS = (3,)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if isinstance(length := self._input.shape[1], int):
            raise self._breach(f"takes only {length} samples")

    def frames(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """[T, D]: the frames that cover a tightly cut utterance, whatever its gain. There is at least one."""
        lead, tail = round(_LEAD_S * AUDIO_RATE_HZ), round(_TAIL_S * AUDIO_RATE_HZ)
        sound = _telephone_band(np.pad(samples - samples.mean(), (lead, tail)))
        frames = self.run(sound * (_PEAK / (np.abs(sound).max() + 1e-20)))
        first, end = (round(edge * len(frames) / len(sound)) for edge in (lead, lead + len(samples)))
        return frames[first : max(end, first + 1)]


def _telephone_band(samples: NDArray[np.float32]) -> NDArray[np.floating]:
    """Keep what an 8 kHz recording keeps, so that a word is the same at any sample rate."""
    size = 1 << (len(samples) - 1).bit_length()
    gains = np.interp(np.fft.rfftfreq(size, 1 / AUDIO_RATE_HZ), [_PASS_HZ, _STOP_HZ], [1, 0])
    return np.fft.irfft(np.fft.rfft(samples, size) * gains)[: len(samples)]


class PictureEncoder(_Encoder):
    _CONTRACT = (
        "A sight encoder takes float32 RGB [1, 3, H, W] in 0..1, at a size that it declares, "
        "and gives a vector [1, D] or tokens [1, N, D]."
    )
    _INPUT_SHAPE = (1, 3, None, None)
    _OUTPUT_RANKS = (2, 3)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        height, width = self._input.shape[2:]
        if not (isinstance(height, int) and isinstance(width, int)):
            raise self._breach(f"declares no size of picture, only {self._input.shape}")
        self._size = (width, height)

    def describe(self, bgr: NDArray[np.uint8]) -> NDArray[np.float32]:
        """[D], for the whole picture, stretched to the encoder's size. Tokens are averaged."""
        rgb = cv2.resize(bgr, self._size, interpolation=cv2.INTER_AREA)[:, :, ::-1]
        output = self.run(rgb.transpose(2, 0, 1) / np.float32(255))
        return output if output.ndim == 1 else np.asarray(output.mean(axis=0), np.float32)
