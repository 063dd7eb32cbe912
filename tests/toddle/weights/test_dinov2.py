import numpy as np
import onnx

from brain.senses.encoders import PictureEncoder
from tests.toddle.weights.random_models import DINOV2_PARTS, WIDTH, transformer, write_dinov2
from toddle.weights.dinov2 import build_dinov2


def bicubic(old, new):
    """Keys's cubic convolution with a = -0.75, as a matrix, for shrinking by enough to stay off the edges."""
    gap = np.abs(((np.arange(new) + 0.5) * old / new - 0.5)[:, None] - np.arange(old))
    return np.select(
        [gap < 1, gap < 2], [np.polyval([1.25, -2.25, 0, 1], gap), -0.75 * (gap - 1) * (gap - 2) ** 2]
    )


def test_the_graph_computes_the_class_token(tmp_path):
    weights = write_dinov2(tmp_path / "model.safetensors")
    model = build_dinov2(tmp_path / "model.safetensors")
    onnx.checker.check_model(model)
    onnx.save(model, tmp_path / "sight.onnx")
    bgr = np.random.default_rng(1).integers(0, 256, (112, 112, 3), np.uint8)

    pixels = (bgr[:, :, ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    kernels, bias = (weights[f"embeddings.patch_embeddings.projection.{name}"] for name in ("weight", "bias"))
    patches = np.einsum("yixjc,dcij->yxd", pixels.reshape(8, 14, 8, 14, 3), kernels) + bias
    table, shrink = weights["embeddings.position_embeddings"][0], bicubic(37, 8)
    patches += np.einsum("yi,xj,ijd->yxd", shrink, shrink, table[1:].reshape(37, 37, WIDTH))
    tokens = np.vstack((weights["embeddings.cls_token"][0] + table[0], patches.reshape(64, WIDTH)))
    expected = transformer(tokens, weights, "encoder.layer", DINOV2_PARTS, "layernorm", 1e-6)[0]

    np.testing.assert_allclose(PictureEncoder(tmp_path / "sight.onnx").describe(bgr), expected, atol=1e-4)
