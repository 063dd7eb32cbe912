"""Small models with random weights, in the published files' layouts, and what they compute in plain NumPy."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import save_file
from scipy.special import erf, softmax

WIDTH, DEPTH = 128, 2
# Norm, query, key, value, out, norm, widen, narrow.
WHISPER_PARTS = (
    "self_attn_layer_norm",
    *(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")),
    *("final_layer_norm", "fc1", "fc2"),
)
DINOV2_PARTS = (
    "norm1",
    *(f"attention.attention.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "norm2", "mlp.fc1", "mlp.fc2"),
)
_PART_SHAPES = ((WIDTH,), *[(WIDTH, WIDTH)] * 4, (WIDTH,), (2 * WIDTH, WIDTH), (WIDTH, 2 * WIDTH))


def _random_weights(prefix, parts, affines, tables):
    for index in range(DEPTH):
        affines |= {
            f"{prefix}.{index}.{part}": shape for part, shape in zip(parts, _PART_SHAPES, strict=True)
        }
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=shape) for name, shape in tables.items()}
    for name, shape in affines.items():
        weights[f"{name}.weight"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        weights[f"{name}.bias"] = rng.normal(size=shape[0]) / 4
    return {name: values.astype(np.float32) for name, values in weights.items()}


def write_dinov2(path):
    affines = {"layernorm": (WIDTH,), "embeddings.patch_embeddings.projection": (WIDTH, 3, 14, 14)}
    tables = {"embeddings.cls_token": (1, 1, WIDTH), "embeddings.position_embeddings": (1, 1 + 37**2, WIDTH)}
    tables |= {f"encoder.layer.{i}.layer_scale{k}.lambda1": (WIDTH,) for i in range(DEPTH) for k in (1, 2)}
    weights = _random_weights("encoder.layer", DINOV2_PARTS, affines, tables)
    save_file(weights, path)
    return weights


def write_whisper(path):
    """As PyTorch exports it: matrices transposed and numbered, and known only by their operators' names."""
    affines = {"layer_norm": (WIDTH,), "conv1": (WIDTH, 80, 3), "conv2": (WIDTH, WIDTH, 3)}
    weights = _random_weights("layers", WHISPER_PARTS, affines, {"embed_positions.weight": (1500, WIDTH)})
    weights = {name: values for name, values in weights.items() if not name.endswith("k_proj.bias")}
    tensors, nodes = [], []
    for name, values in weights.items():
        if name.startswith("layers.") and values.ndim == 2:
            _, index, *inner, _ = name.split(".")
            name, values = f"onnx::MatMul_{len(nodes)}", values.T
            operator = "/".join([f"/layers.{index}", *inner, "MatMul"])
            nodes.append(helper.make_node("MatMul", ["x", name], [f"{operator}_output_0"], name=operator))
        tensors.append(numpy_helper.from_array(values, name))
    onnx.save(helper.make_model(helper.make_graph(nodes, "exported", [], [], tensors)), path)
    return weights


def gelu(values):
    return values * (1 + erf(values / np.sqrt(2))) / 2


def transformer(tokens, weights, prefix, parts, last_norm, epsilon):
    def apply(name, values):
        weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias", 0)
        if weight.ndim == 2:
            return values @ weight.T + bias
        centred = values - values.mean(axis=1, keepdims=True)
        return centred / np.sqrt(centred.var(axis=1, keepdims=True) + epsilon) * weight + bias

    for layer in (f"{prefix}.{index}" for index in range(DEPTH)):
        norm1, *projections, out, norm2, widen, narrow = (f"{layer}.{part}" for part in parts)
        scale1, scale2 = (weights.get(f"{layer}.layer_scale{k}.lambda1", 1) for k in (1, 2))
        heads = (np.hsplit(apply(name, apply(norm1, tokens)), WIDTH // 64) for name in projections)
        attended = np.hstack([softmax(q @ k.T / 8, axis=1) @ v for q, k, v in zip(*heads, strict=True)])
        tokens = tokens + scale1 * apply(out, attended)
        tokens = tokens + scale2 * apply(narrow, gelu(apply(widen, apply(norm2, tokens))))
    return apply(last_norm, tokens)
