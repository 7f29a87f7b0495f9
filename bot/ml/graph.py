"""Builds an 8-bit ONNX graph from a cross-encoder's safetensors.

Run as a script, with the weights, config.json and any adapter as arguments, it prints the graph. It
imports nothing from `bot`. The graph scores one pair at a time, so it needs no padding and no mask.
"""

import json
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
_FUSED_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
# With all eight bits, sums overflow on processors without VNNI, and scores differ by machine.
_LARGEST_WEIGHT = 63
_LARGEST_EMBEDDING = 127


def build(weights_file: Path, config_file: Path, adapter_file: Path | None = None) -> ModelProto:
    """Returns a graph from a pair's tokens to its logit: of a BERT, or of the adapter's DeBERTa."""
    config = json.loads(config_file.read_bytes())
    weights: Any = safetensors.safe_open(weights_file, "numpy")
    if adapter_file:
        return _Deberta(weights, config, safetensors.numpy.load_file(adapter_file)).build()
    is_plain_bert = (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
    if not is_plain_bert:
        raise ValueError("only a BERT model can be read from safetensors; this one needs ONNX")
    names = weights.keys()
    if "classifier.weight" not in names or len(weights.get_tensor("classifier.weight")) != 1:
        raise ValueError("it is not a cross-encoder that gives one score")
    return _Bert(weights, config, {}).build()


class _Builder(ABC):
    """Collects a graph's nodes and constants. Each step returns the name of its output."""

    prefix: str

    def __init__(
        self, weights: Any, config: dict[str, Any], adapter: dict[str, NDArray[Any]]
    ) -> None:
        self._weights = weights
        self._config = config
        self._adapter = adapter
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        self._model = ModelProto(opset_import=opsets, ir_version=8)
        self._graph = self._model.graph
        self._graph.name = "cross-encoder"

    def build(self) -> ModelProto:
        states = self._normalize(f"{self.prefix}.embeddings", self._embed())
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            updated = states
            # The score is read from the first token alone, so the last layer computes no other.
            if number == layers - 1:
                updated = self._node("Gather", states, self._integers(0), axis=1)
            states = self._layer(f"{self.prefix}.encoder.layer.{number}", updated, states)
        logit = self._exact_dense("classifier", self._pool(states))
        output = helper.make_tensor_value_info(logit, TensorProto.FLOAT, [1, 1, 1])
        self._graph.output.append(output)
        return self._model

    @abstractmethod
    def _embed(self) -> str:
        """Returns each token's first state."""

    @abstractmethod
    def _attend(self, name: str, states: str, context: str) -> str:
        """Has the tokens in `states` attend to all the tokens in `context`."""

    @abstractmethod
    def _pool(self, state: str) -> str:
        """Returns what the classifier reads."""

    def _layer(self, name: str, states: str, context: str) -> str:
        attended = self._attend(f"{name}.attention.self", states, context)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._normalize(f"{name}.attention.output", self._node("Add", attended, states))
        hidden = self._node("Gelu", self._dense(f"{name}.intermediate.dense", states))
        hidden = self._dense(f"{name}.output.dense", hidden)
        return self._normalize(f"{name}.output", self._node("Add", hidden, states))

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

    def _normalize(self, name: str, states: str) -> str:
        # The runtime's fused SkipLayerNormalization takes several times as long as Add and this.
        return self._node(
            "LayerNormalization",
            states,
            self._parameter(f"{name}.LayerNorm.weight"),
            self._parameter(f"{name}.LayerNorm.bias"),
            epsilon=float(self._config["layer_norm_eps"]),
        )

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self._graph.node)}"
        node = helper.make_node(operator, inputs, [output], **attributes)
        if operator in _FUSED_OPERATORS:
            node.domain = _FUSED
        self._graph.node.append(node)
        return output

    def _weight(self, name: str) -> NDArray[np.float32]:
        """Returns a weight as the adapter has changed it."""
        own = self._adapter[name] if name in self._adapter else self._weights.get_tensor(name)
        weight = np.asarray(own, np.float32)
        up = self._adapter.get(name.replace(".weight", ".up")) if weight.ndim == 2 else None
        if up is not None:
            weight += up.astype(np.float32) @ self._adapter[name.replace(".weight", ".down")]
        return weight

    def _parameter(self, name: str) -> str:
        return self._constant(self._weight(name))

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values, np.int64))

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def _input(self, name: str, kind: int, *width: int) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, [1, "tokens", *width]))
        return name


class _Bert(_Builder):
    """A token's position and its side of the pair are added to its word."""

    prefix = "bert"

    def _embed(self) -> str:
        ids = self._input("input_ids", TensorProto.INT64)
        table = self._weight("bert.embeddings.word_embeddings.weight")
        rows, scales = _quantize(table, _LARGEST_EMBEDDING)
        words = self._node("Gather", self._constant(rows), ids)
        words = self._node("Cast", words, to=TensorProto.FLOAT)
        words = self._node("Mul", words, self._node("Gather", self._constant(scales[:, None]), ids))

        length = self._node("Shape", ids, start=1)
        position_table = self._parameter("bert.embeddings.position_embeddings.weight")
        positions = self._node("Slice", position_table, self._integers(0), length)
        side_table = self._parameter("bert.embeddings.token_type_embeddings.weight")
        sides = self._node("Gather", side_table, self._input("token_type_ids", TensorProto.INT64))
        return self._node("Add", self._node("Add", words, positions), sides)

    def _attend(self, name: str, states: str, context: str) -> str:
        return self._node(
            "MultiHeadAttention",
            self._dense(f"{name}.query", states),
            self._dense(f"{name}.key", context),
            self._dense(f"{name}.value", context),
            num_heads=self._config["num_attention_heads"],
        )

    def _pool(self, state: str) -> str:
        return self._node("Tanh", self._exact_dense("bert.pooler.dense", state))


class _Deberta(_Builder):
    """Two tokens' distance adds to their attention. A pair may have at most 128 tokens.

    Up to there each distance has an embedding of its own, whose projections are constants.
    The graph is given its tokens' embeddings, since their table is larger than all the rest.
    """

    prefix = "deberta"

    def _embed(self) -> str:
        words = self._input("inputs_embeds", TensorProto.FLOAT, self._config["hidden_size"])
        self._heads = self._config["num_attention_heads"]
        self._scale = (3 * self._config["hidden_size"] / self._heads) ** -0.5
        table = self._weight("deberta.encoder.rel_embeddings.weight")
        reach = len(table) // 4
        table = table[reach:-reach] - table[reach:-reach].mean(1, keepdims=True)
        table /= np.sqrt(table.var(1, keepdims=True) + self._config["layer_norm_eps"])
        table *= self._weight("deberta.encoder.LayerNorm.weight")
        self._distances = table + self._weight("deberta.encoder.LayerNorm.bias")

        # A pair of n tokens uses the distances from -n to n. Tokens i and j take number i - j + n.
        length = self._node("Shape", words, start=1, end=2)
        self._in_use = [self._node(each, self._integers(reach), length) for each in ("Sub", "Add")]
        positions = np.arange(reach)
        numbers = np.tile(positions[:, None] - positions, (1, self._heads, 1, 1))
        ends = self._node("Concat", length, length, axis=0)
        numbers_in_use = self._node(
            "Slice", self._constant(numbers), self._integers(0, 0), ends, self._integers(2, 3)
        )
        self._by_query = self._node("Add", numbers_in_use, length)
        self._by_key = self._node("Sub", length, numbers_in_use)
        return words

    def _attend(self, name: str, states: str, context: str) -> str:
        queries = self._dense(f"{name}.query_proj", states)
        keys = self._dense(f"{name}.key_proj", context)
        numbers = [self._by_query, self._by_key]
        if states != context:
            first = self._integers(0)
            numbers = [self._node("Gather", n, first, axis=2 + at) for at, n in enumerate(numbers)]
        of_queries = self._by_distance(queries, f"{name}.key_proj", numbers[0])
        of_keys = self._by_distance(keys, f"{name}.query_proj", numbers[1])
        bias = self._node("Add", of_queries, self._node("Transpose", of_keys, perm=[0, 1, 3, 2]))
        values = self._dense(f"{name}.value_proj", context)
        inputs = [queries, keys, values, "", "", bias]
        return self._node("MultiHeadAttention", *inputs, num_heads=self._heads, scale=self._scale)

    def _by_distance(self, tokens: str, projection: str, numbers: str) -> str:
        """Scores each token against its distance to each other token."""
        projected = self._distances @ self._weight(f"{projection}.weight").T
        projected = (projected + self._weight(f"{projection}.bias")) * self._scale
        table = self._constant(projected.T.reshape(self._heads, -1, len(projected)))
        in_use = self._node("Slice", table, *self._in_use, self._integers(2))
        by_head = self._node("Reshape", tokens, self._integers(1, 0, self._heads, -1))
        scores = self._node("MatMul", self._node("Transpose", by_head, perm=[0, 2, 1, 3]), in_use)
        return self._node("GatherElements", scores, numbers, axis=3)

    def _pool(self, state: str) -> str:
        return self._node("Gelu", self._exact_dense("pooler.dense", state))


def _quantize(
    matrix: NDArray[np.float32], largest: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Returns the matrix in whole numbers up to `largest`, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / largest
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)


if __name__ == "__main__":
    sys.stdout.buffer.write(build(*map(Path, sys.argv[1:])).SerializeToString())
