import os
import re
import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.senses.encoders import PictureEncoder, SpeechEncoder
from protocols.errors import ToddleError

# Each frame is 20 ms of the samples themselves, so a test can read what the encoder was given.
ECHO = """(float[1, n] x) => (float[1, T, 320] y) {
    hop = Constant<value_ints = [320]>()
    zero = Constant<value_ints = [0]>()
    one = Constant<value_ints = [1]>()
    shape = Constant<value_ints = [1, -1, 320]>()
    length = Shape<start = 1>(x)
    count = Div(length, hop)
    end = Mul(count, hop)
    whole = Slice(x, zero, end, one)
    y = Reshape(whole, shape)
}"""


def written(folder, graph):
    path = folder / "own [encoder] é.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> own {graph}'), path)
    return path


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return SpeechEncoder(written(tmp_path_factory.mktemp("echo"), ECHO))


def tone(pitch_hz, length=8000, rate_hz=16000):
    return (np.sin(2 * np.pi * pitch_hz * np.arange(length) / rate_hz) * np.hanning(length)).astype("f")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(length=st.integers(1600, 96000), gain=st.floats(1e-5, 1e4), offset=st.floats(-2, 2))
def test_frames_cover_the_utterance_alone_at_any_gain_and_offset(echo, length, gain, offset):
    word = tone(500, length)
    frames = echo.frames((word + offset) * gain)
    assert frames.dtype == np.float32
    assert abs(len(frames) - length / 320) <= 2
    heard = frames.ravel()[:length]
    np.testing.assert_allclose(heard, 0.5 * word[: len(heard)], atol=2e-3)


def test_a_sound_is_the_same_from_an_8_khz_file_and_a_48_khz_one(echo):
    studio = sum(tone(pitch_hz, 24000, 48000) for pitch_hz in (300, 2900, 3950, 6000))
    telephone = soxr.resample(studio, 48000, 8000)
    wide, narrow = soxr.resample(studio, 48000, 16000), soxr.resample(telephone, 8000, 16000)
    assert np.abs(wide - narrow).max() > 0.5
    np.testing.assert_allclose(echo.frames(wide), echo.frames(narrow), atol=1e-3)


@pytest.mark.parametrize("length", [1, 100, 1600])
def test_silence_and_the_shortest_sounds_still_give_a_frame(echo, length):
    frames = echo.frames(np.zeros(length, np.float32))
    assert len(frames) >= 1
    assert not frames.any()


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (480, 640)])
def test_a_picture_arrives_as_rgb_from_0_to_1_at_the_declared_size(tmp_path, size):
    graph = "(float[batch, 3, 2, 4] x) => (float[batch, 24] y) { y = Flatten(x) }"
    picture = np.full((*size, 3), (255, 102, 51), np.uint8)
    description = PictureEncoder(written(tmp_path, graph)).describe(picture)
    assert description.dtype == np.float32
    np.testing.assert_allclose(description, np.repeat([0.2, 0.4, 1.0], 8), rtol=1e-6)


def test_tokens_are_averaged(tmp_path):
    graph = """(float[1, 3, 2, 4] x) => (float[1, 3, 8] y) {
        shape = Constant<value_ints = [1, 3, 8]>()
        y = Reshape(x, shape)
    }"""
    picture = np.random.default_rng(0).integers(0, 256, (2, 4, 3), np.uint8)
    description = PictureEncoder(written(tmp_path, graph)).describe(picture)
    np.testing.assert_allclose(description, picture.mean(axis=2).ravel() / 255, rtol=1e-6)


@pytest.mark.parametrize(
    ("graph", "fault"),
    [
        ("(float[1, n] x, float[1, n] mask) => (float[1, n] y) { y = Mul(x, mask) }", "has 2 inputs"),
        ("(float[1, 80, n] x) => (float[1, 80, n] y) { y = Abs(x) }", "takes tensor(float) [1, 80, 'n']"),
        ("(double[1, n] x) => (double[1, n] y) { y = Abs(x) }", "takes tensor(double)"),
        ("(float[1, 16000] x) => (float[1, 16000] y) { y = Abs(x) }", "takes only 16000 samples"),
        ("(float[1, n] x) => (float[1, n] y) { y = Abs(x) }", "gives [1, 27200]"),
        (
            ECHO.replace("Reshape(whole, shape)", "Reshape(x, shape)").replace("320", "333"),
            "fails on an input of [1, 27200]",
        ),
        (ECHO.replace("y = Reshape(whole,", "log = Log(whole) y = Reshape(log,"), "not finite"),
    ],
)
def test_a_hearing_encoder_that_breaks_the_contract_is_told_how(tmp_path, graph, fault):
    with pytest.raises(ToddleError, match=f"(?s){re.escape(fault)}.*A hearing encoder takes"):
        SpeechEncoder(written(tmp_path, graph)).frames(tone(500))


@pytest.mark.parametrize(
    ("graph", "fault"),
    [
        ("(float[1, 8, 8, 3] x) => (float[1, 192] y) { y = Flatten(x) }", "takes tensor(float) [1, 8, 8, 3]"),
        ("(float[1, 3, H, W] x) => (float[1, D] y) { y = Flatten(x) }", "declares no size"),
        ("(float[1, 3, 8, 8] x) => (float[1, 3, 8, 8] y) { y = Abs(x) }", "gives [1, 3, 8, 8]"),
        ("(float[1, 3, 8, 8] x) => (float[3, 64] y) { y = Flatten<axis = 2>(x) }", "gives [3, 64]"),
    ],
)
def test_a_sight_encoder_that_breaks_the_contract_is_told_how(tmp_path, graph, fault):
    with pytest.raises(ToddleError, match=f"{re.escape(fault)}.*A sight encoder takes"):
        PictureEncoder(written(tmp_path, graph)).describe(np.zeros((8, 8, 3), np.uint8))


@pytest.mark.parametrize("content", [None, b"", b"not a model"])
def test_a_missing_or_damaged_file_is_named(tmp_path, content):
    path = tmp_path / "broken.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ToddleError, match=r"broken\.onnx cannot be loaded"):
        SpeechEncoder(path)


def test_telemetry_is_off_before_onnx_runtime_loads():
    # The import is stopped at the door, so that a failure here still sends nothing.
    watch = """
import os, sys
def at_import(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(at_import)
import brain.senses.encoders
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", watch], env=environment, text=True) == "1\n"
