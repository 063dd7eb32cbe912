import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import get_window

from brain.senses.encoders import SpeechEncoder
from tests.toddle.weights.random_models import WHISPER_PARTS, WIDTH, gelu, transformer, write_whisper
from toddle.weights.whisper import build_whisper


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    weights = write_whisper(folder / "encoder_model.onnx")
    onnx.save(build_whisper(folder / "encoder_model.onnx"), folder / "hearing.onnx")
    return weights, SpeechEncoder(folder / "hearing.onnx")


def log_mel(samples):
    windows = sliding_window_view(np.pad(samples, 200, mode="reflect"), 400)[::160][:-1]
    power = np.abs(np.fft.rfft(windows * get_window("hann", 400))) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    edges = np.array([200 * mel / 3 if mel < 15 else 1000 * 6.4 ** ((mel - 15) / 27) for mel in mels])
    low, peak, high, bins = edges[:-2], edges[1:-1], edges[2:], 40.0 * np.arange(201)[:, None]
    filters = (
        np.minimum((bins - low) / (peak - low), (high - bins) / (high - peak)).clip(0) * 2 / (high - low)
    )
    bels = np.log10(np.maximum(power @ filters, 1e-10))
    return (np.maximum(bels, bels.max() - 8) + 4) / 4


@pytest.mark.parametrize("length", [1600, 7777, 16160, 128000])
def test_the_graph_computes_whisper_at_any_length(built, length):
    weights, encoder = built
    samples = np.random.default_rng(length).normal(size=length) * np.linspace(0.3, -0.1, length).clip(0)

    frames = log_mel(samples)
    for name, stride in (("conv1", 1), ("conv2", 2)):
        windows = sliding_window_view(np.pad(frames, ((1, 1), (0, 0))), 3, axis=0)[::stride]
        frames = gelu(
            np.tensordot(windows, weights[f"{name}.weight"], ((1, 2), (1, 2))) + weights[f"{name}.bias"]
        )
    frames += weights["embed_positions.weight"][: len(frames)]
    expected = transformer(frames, weights, "layers", WHISPER_PARTS, "layer_norm", 1e-5)

    np.testing.assert_allclose(encoder.run(samples), expected, atol=2e-4)


def test_it_takes_the_longest_utterance_that_hearing_can_be_set_to(built):
    _, encoder = built
    assert encoder.frames(np.random.default_rng(0).normal(size=160000).astype("f")).shape == (500, WIDTH)
