"""Writes an ONNX graph one operator at a time, with the transformer layer that both encoders share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Weights = NDArray[np.float32]
Shape = Sequence[int | str]

# In both Whisper and DINOv2.
_HEAD_SIZE = 64
# The domain of ONNX Runtime's own fused operators.
_FUSED = "com.microsoft"
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]


@dataclass(frozen=True)
class Affine:
    """The weight and bias of a layer norm, or of a linear map, whose weight is inputs by outputs."""

    weight: Weights
    bias: Weights

    def scaled(self, gains: Weights) -> "Affine":
        return Affine(self.weight * gains, self.bias * gains)


@dataclass(frozen=True)
class Layer:
    """A transformer layer that normalises before attention and before its GELU perceptron."""

    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    attention_out: Affine
    perceptron_norm: Affine
    widen: Affine
    narrow: Affine


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator and name its result. An input is an earlier result, or else a constant."""
        result = f"{kind}_{len(self._nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, given: Any) -> str:
        array = np.asarray(given)
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def gelu(self, values: str) -> str:
        return self.op("Gelu", values, domain=_FUSED)

    def transformer(
        self,
        tokens: str,
        layers: Sequence[Layer],
        last_norm: Affine,
        epsilon: float,
        first_only: bool = False,
    ) -> str:
        """From tokens [1, N, D] to the same, or to the first alone, which spares most of the last layer."""

        def normalised(values: str, norm: Affine) -> str:
            return self.op("LayerNormalization", values, norm.weight, norm.bias, epsilon=epsilon)

        for layer in layers:
            asking = context = normalised(tokens, layer.attention_norm)
            if first_only and layer is layers[-1]:
                asking, tokens = (self.op("Slice", every, [0], [1], [1]) for every in (asking, tokens))
            tokens = self.op("Add", tokens, self._attention(asking, context, layer))
            wide = self.gelu(self._linear(normalised(tokens, layer.perceptron_norm), layer.widen))
            tokens = self.op("Add", tokens, self._linear(wide, layer.narrow))
        return normalised(tokens, last_norm)

    def _attention(self, asking: str, context: str, layer: Layer) -> str:
        attended = self.op(
            "MultiHeadAttention",
            self._linear(asking, layer.query),
            self._linear(context, layer.key),
            self._linear(context, layer.value),
            num_heads=len(layer.query.bias) // _HEAD_SIZE,
            domain=_FUSED,
        )
        return self._linear(attended, layer.attention_out)

    def _linear(self, values: str, linear: Affine) -> str:
        return self.op("Add", self.op("MatMul", values, linear.weight), linear.bias)

    def model(self, given: tuple[str, Shape], result: str, gives: tuple[str, Shape]) -> onnx.ModelProto:
        """The finished file. `given` and `gives` are the names and shapes of its input and output."""
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name, shape in (given, gives)
        )
        nodes = [*self._nodes, helper.make_node("Identity", [result], [gives[0]])]
        graph = helper.make_graph(nodes, "encoder", inputs, outputs, self._constants)
        return helper.make_model(graph, opset_imports=_OPSETS, ir_version=8, producer_name="toddle")
