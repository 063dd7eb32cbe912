"""DINOv2 (Oquab et al. 2023), from a small RGB picture to its class token."""

import math
from pathlib import Path

import cv2
import numpy as np
import onnx
from safetensors.numpy import load_file

from toddle.weights.graph import Affine, Graph, Layer, Weights

# A quarter of the usual 224 px in area, and so in time.
_SIDE_PX = 112
# ImageNet's statistics, with which the model was trained.
_MEAN = np.array([0.485, 0.456, 0.406])[:, None, None]
_DEVIATION = np.array([0.229, 0.224, 0.225])[:, None, None]


def build_dinov2(safetensors: Path) -> onnx.ModelProto:
    weights = load_file(safetensors)

    def affine(name: str) -> Affine:
        return Affine(weights[f"{name}.weight"].T, weights[f"{name}.bias"])

    def layer(name: str) -> Layer:
        return Layer(
            attention_norm=affine(f"{name}.norm1"),
            query=affine(f"{name}.attention.attention.query"),
            key=affine(f"{name}.attention.attention.key"),
            value=affine(f"{name}.attention.attention.value"),
            attention_out=affine(f"{name}.attention.output.dense").scaled(
                weights[f"{name}.layer_scale1.lambda1"]
            ),
            perceptron_norm=affine(f"{name}.norm2"),
            widen=affine(f"{name}.mlp.fc1"),
            narrow=affine(f"{name}.mlp.fc2").scaled(weights[f"{name}.layer_scale2.lambda1"]),
        )

    kernels = weights["embeddings.patch_embeddings.projection.weight"]
    width, _, patch_px, _ = kernels.shape
    side = _SIDE_PX // patch_px
    table = weights["embeddings.position_embeddings"]
    offsets = _resized_positions(table[0, 1:], side) + weights["embeddings.patch_embeddings.projection.bias"]

    graph = Graph()
    pixels = graph.op("Mul", graph.op("Sub", "picture", _MEAN), 1 / _DEVIATION)
    patches = graph.op("Reshape", graph.op("Conv", pixels, kernels, strides=[patch_px] * 2), [1, width, -1])
    patches = graph.op("Add", graph.op("Transpose", patches, perm=[0, 2, 1]), offsets)
    tokens = graph.op("Concat", weights["embeddings.cls_token"] + table[:, :1], patches, axis=1)
    depth = sum(name.endswith("fc1.bias") for name in weights)
    layers = [layer(f"encoder.layer.{index}") for index in range(depth)]
    token = graph.transformer(tokens, layers, affine("layernorm"), epsilon=1e-6, first_only=True)
    vector = graph.op("Flatten", token)
    return graph.model(("picture", [1, 3, _SIDE_PX, _SIDE_PX]), vector, ("description", [1, width]))


def _resized_positions(table: Weights, side: int) -> Weights:
    """OpenCV's bicubic is the one that `transformers` uses: a = -0.75, pixel centres, no antialiasing."""
    planes = table.T.reshape(table.shape[1], math.isqrt(len(table)), -1)
    resized = [cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]
    return np.array(resized, np.float32).T
