"""A Llama network as an ONNX graph in which every matrix product is int8.

A few channels of the residual stream are far larger than the rest, which int8 handles badly.
RMS norm is unchanged by a rotation, so the whole stream is rotated: the function stays the
same, the large values spread over all channels, and normed inputs fit one fixed scale.
Other inputs are scaled row by row, so no row's result depends on the rest of its batch.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from codesum.summarizers.conversion import EMBEDDINGS, GRAPH

_CONTRIB = "com.microsoft"
_MLP = ("gate", "up", "down")
_POSITIONS = 2048
# A normed, rotated channel is close to a standard normal; four deviations fill the range.
_NORMED_SCALE = 4 / 127


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.zero = self.constant(np.uint8(128))

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, kind: str, *inputs: str, more: tuple[str, ...] = (), **options: Any) -> str:
        name = options.pop("output", f"value{len(self.nodes)}")
        self.nodes.append(helper.make_node(kind, inputs, [name, *more], **options))
        return name

    def normed(self, stream: str, size: int, epsilon: float) -> str:
        ones = self.constant(np.ones(size, np.float32))
        normed = self.add("SimplifiedLayerNormalization", stream, ones, epsilon=epsilon)
        return self.add(
            "QuantizeLinear", normed, self.constant(np.float32(_NORMED_SCALE)), self.zero
        )

    def product(self, quantized: str, weight: np.ndarray, input_scale: float) -> str:
        """Multiply by a weight of shape (outputs, inputs), scaled output by output."""
        scale = np.abs(weight).max(axis=1).clip(1e-12) / 127
        rounded = self.constant(np.rint(weight / scale[:, None]).astype(np.int8).T)
        scales = self.constant(np.float32(input_scale)), self.constant(scale)
        return self.add(
            "MatMulIntegerToFloat", quantized, rounded, *scales, self.zero, domain=_CONTRIB
        )

    def row_scaled_product(self, value: str, weight: np.ndarray) -> str:
        """Multiply rows that are each rounded to their own peak, in few passes over them."""
        high, low = (
            self.add(kind, value, self.constant([1]), keepdims=0)
            for kind in ("ReduceMax", "ReduceMin")
        )
        peak = self.add("Max", high, self.add("Neg", low), self.constant(np.float32(1e-9)))
        scales = self.add("Div", peak, self.constant(np.float32(127)))
        zeros = self.add("Expand", self.zero, self.add("Shape", scales))
        quantized = self.add("QuantizeLinear", value, scales, zeros, axis=0)
        column = self.add("Unsqueeze", scales, self.constant([1]))
        return self.add("Mul", self.product(quantized, weight, 1), column)


def _evened(
    norm: np.ndarray, gate: np.ndarray, up: np.ndarray, down: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move half of each hidden channel's size into `down`, whose input rounds worst of all."""
    size = np.linalg.norm(gate * norm, axis=1) * np.linalg.norm(up * norm, axis=1)
    scale = np.sqrt(size.clip(1e-6) / np.linalg.norm(down, axis=0).clip(1e-6))
    return gate, up / scale[:, None], down * scale


def write_graph(
    config: dict[str, Any],
    rope_base: float,
    prompt_layers: int,
    take: Callable[[str], np.ndarray],
    folder: Path,
) -> None:
    """Write the graph and its embedding table; `take` gives a module's weight in float32.

    After `prompt_layers`, only each row's last token goes on. Later layers take the other tokens'
    keys and values from where they stopped, which for the last layer alone changes nothing.
    """
    size, layers = config["hidden_size"], config["num_hidden_layers"]
    depth = min(prompt_layers or layers, layers - 1)
    heads, epsilon = config["num_attention_heads"], config["rms_norm_eps"]
    key_heads, head_size = config.get("num_key_value_heads", heads), size // heads
    noise = np.random.default_rng(0).standard_normal((size, size))
    rotation = np.linalg.qr(noise)[0].astype(np.float32)
    graph = _Graph()

    def read(normed: str, norm: np.ndarray, weight: np.ndarray) -> str:
        return graph.product(normed, (weight * norm) @ rotation, _NORMED_SCALE)

    def add_to(stream: str, value: str, weight: np.ndarray) -> str:
        return graph.add("Add", stream, graph.row_scaled_product(value, rotation.T @ weight))

    angles = np.outer(np.arange(_POSITIONS), rope_base ** (-np.arange(0, head_size, 2) / head_size))
    turns = [graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
    stream, last_rows = "embedded", graph.add("Unsqueeze", "last_tokens", graph.constant([1]))
    for layer in range(layers):
        prefix, memory = f"model.layers.{layer}", (2 * layer, 2 * layer + 1)
        joined = np.concatenate([take(f"{prefix}.self_attn.{part}_proj") for part in "qkv"])
        normed = graph.normed(stream, size, epsilon)
        if layer == depth:
            stopped, stream = normed, graph.add("Gather", stream, "last_tokens")
        elif layer > depth:
            normed = graph.add("ScatterND", stopped, last_rows, normed)
        asking = read(normed, take(f"{prefix}.input_layernorm"), joined)
        attended = graph.add(
            "GroupQueryAttention",
            graph.add("Reshape", asking, "grid"),
            *("", "", *(f"past{n}" for n in memory), "last_positions", "longest", *turns),
            more=tuple(f"present{n}" for n in memory),
            domain=_CONTRIB,
            num_heads=heads,
            kv_num_heads=key_heads,
            do_rotary=1,
        )
        attended = graph.add("Reshape", attended, graph.constant([-1, size]))
        if layer >= depth:
            attended = graph.add("Gather", attended, "last_tokens")
        stream = add_to(stream, attended, take(f"{prefix}.self_attn.o_proj"))
        normed, norm = (
            graph.normed(stream, size, epsilon),
            take(f"{prefix}.post_attention_layernorm"),
        )
        *widening, down = _evened(norm, *(take(f"{prefix}.mlp.{part}_proj") for part in _MLP))
        gate, up = (read(normed, norm, weight) for weight in widening)
        gated = graph.add("Mul", graph.add("QuickGelu", gate, alpha=1.0, domain=_CONTRIB), up)
        stream = add_to(stream, gated, down)

    table = take("model.embed_tokens")
    np.save(folder / EMBEDDINGS, (table @ rotation).astype(np.float16))
    head = table if config.get("tie_word_embeddings") else take("lm_head")
    logits = read(graph.normed(stream, size, epsilon), take("model.norm"), head)
    graph.add(
        "TopK", graph.add("LogSoftmax", logits), "width", output="log_probs", more=("tokens",)
    )
    _save(graph, folder, size, 2 * layers, ["rows", key_heads, "capacity", head_size])


def _save(graph: _Graph, folder: Path, size: int, memories: int, memory_shape: list[Any]) -> None:
    declare, real = helper.make_tensor_value_info, TensorProto.FLOAT
    inputs = [
        declare("embedded", real, ["read", size]),
        declare("grid", TensorProto.INT64, [3]),
        declare("last_positions", TensorProto.INT32, ["rows"]),
        declare("longest", TensorProto.INT32, []),
        declare("last_tokens", TensorProto.INT64, ["rows"]),
        declare("width", TensorProto.INT64, [1]),
        *(declare(f"past{n}", real, memory_shape) for n in range(memories)),
    ]
    outputs = [
        declare("log_probs", real, None),
        declare("tokens", TensorProto.INT64, None),
        *(declare(f"present{n}", real, None) for n in range(memories)),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "esale", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=10,
    )
    onnx.save_model(model, str(folder / GRAPH), save_as_external_data=True, location="weights.bin")
