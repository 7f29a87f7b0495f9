"""Builds an 8-bit ONNX graph from a BERT cross-encoder's safetensors.

Run as a script, with the weights and config.json as arguments, it prints the graph. It imports
nothing from `bot`. The graph scores one pair at a time, so it needs no padding and no mask.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
_FUSED_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
# With all eight bits, sums overflow on processors without VNNI, and scores differ by machine.
_LARGEST_WEIGHT = 63
_LARGEST_EMBEDDING = 127


def build(weights_file: Path, config_file: Path) -> ModelProto:
    """Returns a graph from `input_ids` and `token_type_ids` to the pair's logit."""
    config = json.loads(config_file.read_bytes())
    is_plain_bert = (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
    if not is_plain_bert:
        raise ValueError("only a BERT model can be read from safetensors; this one needs ONNX")
    weights = safetensors.numpy.load_file(weights_file)
    if "classifier.weight" not in weights or len(weights["classifier.weight"]) != 1:
        raise ValueError("it is not a cross-encoder that gives one score")
    return _Builder(weights, config).build()


class _Builder:
    """Collects a graph's nodes and constants. Each step returns the name of its output."""

    def __init__(self, weights: dict[str, NDArray[Any]], config: dict[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> ModelProto:
        states = self._embed()
        layers = self._config["num_hidden_layers"]
        for number in range(layers - 1):
            states = self._layer(f"bert.encoder.layer.{number}", states, states)
        # The score is read from the first token alone, so the last layer computes no other.
        first_token = self._node("Gather", states, self._constant(np.array([0])), axis=1)
        states = self._layer(f"bert.encoder.layer.{layers - 1}", first_token, states)
        pooled = self._node("Tanh", self._exact_dense("bert.pooler.dense", states))
        logit = self._exact_dense("classifier", pooled)

        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(logit, TensorProto.FLOAT, [1, 1, 1])
        graph = helper.make_graph(self._nodes, "cross-encoder", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _embed(self) -> str:
        """Adds up the embeddings of each token's word, position and side of the pair."""
        table = self._weight("bert.embeddings.word_embeddings.weight")
        rows, scales = _quantize(table, _LARGEST_EMBEDDING)
        words = self._node("Gather", self._constant(rows), "input_ids")
        words = self._node("Cast", words, to=TensorProto.FLOAT)
        word_scales = self._node("Gather", self._constant(scales[:, None]), "input_ids")
        words = self._node("Mul", words, word_scales)

        length = self._node("Shape", "input_ids", start=1)
        position_table = self._parameter("bert.embeddings.position_embeddings.weight")
        positions = self._node("Slice", position_table, self._constant(np.array([0])), length)
        side_table = self._parameter("bert.embeddings.token_type_embeddings.weight")
        sides = self._node("Gather", side_table, "token_type_ids")
        return self._add_and_normalize(
            "bert.embeddings", self._node("Add", words, positions), sides
        )

    def _layer(self, name: str, states: str, context: str) -> str:
        """Updates the tokens in `states`, which attend to all the tokens in `context`."""
        attended = self._node(
            "MultiHeadAttention",
            self._dense(f"{name}.attention.self.query", states),
            self._dense(f"{name}.attention.self.key", context),
            self._dense(f"{name}.attention.self.value", context),
            num_heads=self._config["num_attention_heads"],
        )
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._add_and_normalize(f"{name}.attention.output", attended, states)
        hidden = self._node("Gelu", self._dense(f"{name}.intermediate.dense", states))
        hidden = self._dense(f"{name}.output.dense", hidden)
        return self._add_and_normalize(f"{name}.output", hidden, states)

    def _dense(self, name: str, states: str) -> str:
        rows, scales = _quantize(self._weight(f"{name}.weight"), _LARGEST_WEIGHT)
        no_zero_point = ""
        return self._node(
            "DynamicQuantizeMatMul",
            states,
            self._constant(rows.T),
            self._constant(scales),
            no_zero_point,
            self._parameter(f"{name}.bias"),
        )

    def _exact_dense(self, name: str, states: str) -> str:
        product = self._node("MatMul", states, self._constant(self._weight(f"{name}.weight").T))
        return self._node("Add", product, self._parameter(f"{name}.bias"))

    def _add_and_normalize(self, name: str, states: str, residual: str) -> str:
        # The runtime's fused SkipLayerNormalization takes several times as long as these two.
        return self._node(
            "LayerNormalization",
            self._node("Add", states, residual),
            self._parameter(f"{name}.LayerNorm.weight"),
            self._parameter(f"{name}.LayerNorm.bias"),
            epsilon=float(self._config["layer_norm_eps"]),
        )

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output], **attributes)
        if operator in _FUSED_OPERATORS:
            node.domain = _FUSED
        self._nodes.append(node)
        return output

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights[name], np.float32)

    def _parameter(self, name: str) -> str:
        return self._constant(self._weight(name))

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name


def _quantize(
    matrix: NDArray[np.float32], largest: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Returns the matrix in whole numbers up to `largest`, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / largest
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)


if __name__ == "__main__":
    sys.stdout.buffer.write(build(Path(sys.argv[1]), Path(sys.argv[2])).SerializeToString())
