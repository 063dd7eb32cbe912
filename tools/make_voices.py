"""Make the simulated teacher's voice clips, in toddle/room/voices.

Run it in an environment of its own, with `piper-tts`, `av` and `soxr`:

    python tools/make_voices.py en_US-ljspeech-medium.onnx

The model and its .json come from huggingface.co/rhasspy/piper-voices. The model draws its own noise, so
each run gives other takes.
"""

import argparse
from pathlib import Path

import av
import numpy as np
import soxr
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig

WORDS = ("apple", "banana", "duck", "fish", "rocket", "teapot")
TAKES = 15
RATE_HZ = 16_000
VOICES = Path(__file__).parents[1] / "toddle" / "room" / "voices"


def say(voice: PiperVoice, word: str, rng: np.random.Generator) -> NDArray[np.float32]:
    """One take, with its own pace, intonation, pitch and level."""
    style = SynthesisConfig(length_scale=rng.uniform(0.95, 1.3), noise_scale=0.667, noise_w_scale=0.6)
    (chunk,) = voice.synthesize(word.capitalize() + rng.choice([".", "!"]), style)
    samples = soxr.resample(chunk.audio_float_array, chunk.sample_rate * rng.uniform(0.97, 1.03), RATE_HZ)
    loud = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    margin = RATE_HZ // 50
    trimmed = samples[max(0, loud[0] - margin) : loud[-1] + margin]
    return np.asarray(trimmed * rng.uniform(0.3, 0.7) / np.abs(trimmed).max(), np.float32)


def save(samples: NDArray[np.float32], path: Path) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libopus", rate=RATE_HZ, layout="mono", bit_rate=32_000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = RATE_HZ
        container.mux([*stream.encode(frame), *stream.encode(None)])


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the simulated teacher's voice clips.")
    parser.add_argument("model", type=Path, help="Piper's en_US-ljspeech-medium.onnx")
    voice = PiperVoice.load(parser.parse_args().model)
    rng = np.random.default_rng(0)
    for word in WORDS:
        for take in range(TAKES):
            save(say(voice, word, rng), VOICES / f"{word}_{take:02}.ogg")


if __name__ == "__main__":
    main()
