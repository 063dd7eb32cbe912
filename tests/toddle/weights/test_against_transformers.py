"""The real weights, against `transformers`. Opt in with TODDLE_TEST_TRANSFORMERS=1: it downloads 121 MB."""

import os

import numpy as np
import onnx
import pytest

from brain.senses.encoders import PictureEncoder, SpeechEncoder, onnxruntime
from toddle.weights.building import PUBLISHED, build_encoder, fetch
from toddle.weights.whisper import named_weights

if not os.environ.get("TODDLE_TEST_TRANSFORMERS"):
    pytest.skip("needs PyTorch and a download: see docs/encoders.md", allow_module_level=True)

import torch
import transformers
from transformers.models.whisper.modeling_whisper import WhisperEncoder


def assert_same(name, ours, theirs):
    theirs = theirs.detach().numpy()
    print(
        f"\n{name}: differs by at most {np.abs(ours - theirs).max():.1e}, in values of RMS {theirs.std():.2f}"
    )
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def reference_whisper(positions):
    weights = named_weights(onnx.load(fetch(PUBLISHED["hearing"])))
    weights["embed_positions.weight"] = weights["embed_positions.weight"][:positions]
    model = WhisperEncoder(transformers.WhisperConfig(max_source_positions=positions))  # Its default is tiny.
    state = {name: torch.tensor(weights[name]) for name in model.state_dict()}
    model.load_state_dict(
        {n: w.T if n.startswith("layers.") and w.ndim == 2 else w for n, w in state.items()}
    )
    return model.eval()


def vowel(length):
    """A gliding buzz in faint noise, then digital silence."""
    times_s = np.arange(length * 3 // 4) / 16000
    buzz = sum(np.sin(2 * np.pi * k * (120 + 10 * times_s) * times_s) / k for k in range(1, 25))
    sound = 0.2 * buzz * np.hanning(len(buzz)) + np.random.default_rng(0).normal(0, 0.002, len(buzz))
    return np.pad(sound, (0, length - len(sound))).astype(np.float32)


def log_mel(samples):
    extract = transformers.WhisperFeatureExtractor()
    return extract(samples, sampling_rate=16000, padding="longest", return_tensors="pt").input_features


def test_the_reference_is_the_published_whisper():
    features = log_mel(vowel(480000))
    published = onnxruntime.InferenceSession(fetch(PUBLISHED["hearing"]), providers=["CPUExecutionProvider"])
    frames = published.run(None, {"input_features": features.numpy()})[0]
    assert_same("The published graph, 30 s", frames, reference_whisper(1500)(features).last_hidden_state)


@pytest.mark.parametrize("length", [8000, 27200, 128000])
def test_whisper(tmp_path, length):
    build_encoder("hearing", None, tmp_path / "hearing.onnx")
    theirs = reference_whisper(length // 320)(log_mel(vowel(length))).last_hidden_state[0]
    assert_same(
        f"Whisper, {length / 16000} s", SpeechEncoder(tmp_path / "hearing.onnx").run(vowel(length)), theirs
    )


def test_dinov2(tmp_path):
    build_encoder("sight", None, tmp_path / "sight.onnx")
    source = {
        "pretrained_model_name_or_path": PUBLISHED["sight"].repository,
        "revision": PUBLISHED["sight"].revision,
    }
    rgb = np.random.default_rng(0).integers(0, 256, (7, 7, 3), np.uint8).repeat(16, axis=0).repeat(16, axis=1)
    processor = transformers.BitImageProcessor.from_pretrained(**source)
    pixels = processor(rgb, do_resize=False, do_center_crop=False, return_tensors="pt")
    theirs = transformers.Dinov2Model.from_pretrained(**source)(**pixels).pooler_output[0]
    assert_same("DINOv2", PictureEncoder(tmp_path / "sight.onnx").describe(rgb[:, :, ::-1]), theirs)
