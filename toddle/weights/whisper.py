"""Whisper's encoder (Radford et al. 2022), from samples to frames, without its 30 s of padding."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from protocols.base import AUDIO_RATE_HZ
from toddle.weights.graph import Affine, Graph, Layer, Weights

_WINDOW, _HOP = 400, 160
_BINS = _WINDOW // 2 + 1
# 12 s at 50 frames a second: the longest utterance that hearing can be set to take, with its padding.
_POSITIONS = 600


def build_whisper(exported: Path) -> onnx.ModelProto:
    """Take the weights of an exported encoder, whose graph is fixed at 30 s, into one of any length."""
    weights = named_weights(onnx.load(exported))

    def affine(name: str) -> Affine:
        return Affine(weights[f"{name}.weight"], weights[f"{name}.bias"])

    def layer(name: str) -> Layer:
        keys = weights[f"{name}.self_attn.k_proj.weight"]
        return Layer(
            attention_norm=affine(f"{name}.self_attn_layer_norm"),
            query=affine(f"{name}.self_attn.q_proj"),
            key=Affine(keys, np.zeros_like(keys[0])),
            value=affine(f"{name}.self_attn.v_proj"),
            attention_out=affine(f"{name}.self_attn.out_proj"),
            perceptron_norm=affine(f"{name}.final_layer_norm"),
            widen=affine(f"{name}.fc1"),
            narrow=affine(f"{name}.fc2"),
        )

    graph = Graph()
    width, bands, _ = weights["conv1.weight"].shape
    sound = _log_mel(graph, "samples", bands)
    for stem, stride in ((affine("conv1"), 1), (affine("conv2"), 2)):
        sound = graph.gelu(graph.op("Conv", sound, stem.weight, stem.bias, pads=[1, 1], strides=[stride]))
    table = weights["embed_positions.weight"][:_POSITIONS]
    positions = graph.op("Slice", table, [0], graph.op("Shape", sound, start=2))
    tokens = graph.op("Add", graph.op("Transpose", sound, perm=[0, 2, 1]), positions)
    depth = sum(name.endswith("fc1.bias") for name in weights)
    layers = [layer(f"layers.{index}") for index in range(depth)]
    frames = graph.transformer(tokens, layers, affine("layer_norm"), epsilon=1e-5)
    return graph.model(("samples", [1, "n"]), frames, ("frames", [1, "T", width]))


def named_weights(model: onnx.ModelProto) -> dict[str, Weights]:
    """The exporter numbered the matrices that it transposed, but their operators kept the layers' names."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            weights[".".join([*node.name.split("/")[1:-1], "weight"])] = weights[node.input[1]]
    return weights


def _log_mel(graph: Graph, samples: str, bands: int) -> str:
    """[1, n] to [1, bands, n // 160]. The windowed Fourier transform is written as a convolution."""
    times = np.arange(_WINDOW) * 2 * np.pi / _WINDOW
    angles = np.arange(_BINS)[:, None, None] * times
    waves = np.concatenate((np.cos(angles), np.sin(angles))) * np.sin(times / 2) ** 2
    # A hop less on the right drops the last frame, as Whisper does.
    padded = graph.op("Pad", samples, [0, _WINDOW // 2, 0, _WINDOW // 2 - _HOP], mode="reflect")
    spectra = graph.op("Conv", graph.op("Unsqueeze", padded, [1]), waves, strides=[_HOP])
    power = graph.op("MatMul", np.tile(_mel_filters(bands), 2), graph.op("Mul", spectra, spectra))
    bels = graph.op("Mul", graph.op("Log", graph.op("Max", power, 1e-10)), 1 / np.log(10))
    bels = graph.op("Max", bels, graph.op("Sub", graph.op("ReduceMax", bels), 8.0))
    return graph.op("Add", graph.op("Mul", bels, 0.25), 1.0)


def _mel_filters(bands: int) -> Weights:
    """Slaney's triangles of unit area, bands by bins: evenly spaced up to 1 kHz (15 mels), then by ratio."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(AUDIO_RATE_HZ / 2 / 1000) / step, bands + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    bins_hz = np.fft.rfftfreq(_WINDOW, 1 / AUDIO_RATE_HZ)
    triangles = [
        np.interp(bins_hz, [low, peak, high], [0, 2 / (high - low), 0])
        for low, peak, high in zip(edges_hz, edges_hz[1:], edges_hz[2:], strict=False)
    ]
    return np.array(triangles, np.float32)
