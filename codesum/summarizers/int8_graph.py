"""A Llama network as ONNX graphs in which every matrix product is int8.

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

from codesum.summarizers.conversion import EMBEDDINGS, GRAPHS

_CONTRIB = "com.microsoft"
_MLP = ("gate", "up", "down")
_POSITIONS = 2048
# A normed, rotated channel is close to a standard normal; four deviations fill the range.
_NORMED_SCALE = 4 / 127


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.zero = self.constant(np.uint8(128))

    def input(self, name: str, shape: list[Any], kind: int = TensorProto.FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, kind: int = TensorProto.FLOAT) -> str:
        self.outputs.append(helper.make_tensor_value_info(name, kind, None))
        return name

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

    def product(self, quantized: str, weight: np.ndarray, input_scale: str) -> str:
        """Multiply by a weight of shape (outputs, inputs), scaled output by output."""
        # Without VNNI, x86 adds neighbouring products in 16 bits, so their sum must fit too.
        neighbours = weight[:, :-1:2] + weight[:, 1::2]
        scale = np.maximum(*(np.abs(w).max(axis=1) for w in (weight, neighbours))).clip(1e-12) / 127
        rounded = self.constant(np.rint(weight / scale[:, None]).astype(np.int8).T)
        scales = input_scale, self.constant(scale)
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
        return self.product(quantized, weight, column)

    def save(self, path: Path) -> None:
        model = helper.make_model(
            helper.make_graph(self.nodes, path.stem, self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)],
            ir_version=10,
        )
        onnx.save_model(model, str(path), save_as_external_data=True, location=f"{path.stem}.bin")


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
    """Write three graphs and the embedding table; `take` gives a module's weight in float32.

    A prompt's last token, and each one after it, passes the early layers and then the late ones.
    The others stop after `prompt_layers`, where a shortcut gives their keys and values in all the
    late layers at once. Without one, only the last layer is late, which changes nothing.
    """
    size, layers = config["hidden_size"], config["num_hidden_layers"]
    depth = prompt_layers or layers - 1
    heads, epsilon = config["num_attention_heads"], config["rms_norm_eps"]
    key_heads, head_size = config.get("num_key_value_heads", heads), size // heads
    noise = np.random.default_rng(0).standard_normal((size, size))
    rotation = np.linalg.qr(noise)[0].astype(np.float32)
    angles = np.outer(np.arange(_POSITIONS), rope_base ** (-np.arange(0, head_size, 2) / head_size))
    waves = [wave(angles).astype(np.float32) for wave in (np.cos, np.sin)]

    def read(graph: _Graph, normed: str, weight: np.ndarray) -> str:
        return graph.product(normed, weight @ rotation, graph.constant(np.float32(_NORMED_SCALE)))

    def add_to(graph: _Graph, stream: str, value: str, weight: np.ndarray) -> str:
        return graph.add("Add", stream, graph.row_scaled_product(value, rotation.T @ weight))

    def attention_weight(layer: int) -> np.ndarray:
        joined = np.concatenate([take(f"model.layers.{layer}.self_attn.{p}_proj") for p in "qkv"])
        return joined * take(f"model.layers.{layer}.input_layernorm")

    attention = [attention_weight(layer) for layer in range(layers)]

    def add_layers(graph: _Graph, chosen: range) -> str:
        given = graph.input("stream", ["rows", "columns", size])
        places = (
            graph.input("last_positions", ["rows"], TensorProto.INT32),
            graph.input("longest", [], TensorProto.INT32),
            *map(graph.constant, waves),
        )
        grid = graph.add("Concat", graph.add("Shape", given, end=2), graph.constant([-1]), axis=0)
        flat = graph.constant([-1, size])
        stream = graph.add("Reshape", given, flat)
        for number, layer in enumerate(chosen):
            prefix, memory = f"model.layers.{layer}", (2 * number, 2 * number + 1)
            asking = read(graph, graph.normed(stream, size, epsilon), attention[layer])
            attended = graph.add(
                "GroupQueryAttention",
                *(graph.add("Reshape", asking, grid), "", ""),
                *(graph.input(f"past{n}", ["rows", key_heads, "room", head_size]) for n in memory),
                *places,
                more=tuple(graph.output(f"present{n}") for n in memory),
                domain=_CONTRIB,
                num_heads=heads,
                kv_num_heads=key_heads,
                do_rotary=1,
            )
            attended = graph.add("Reshape", attended, flat)
            stream = add_to(graph, stream, attended, take(f"{prefix}.self_attn.o_proj"))
            normed = graph.normed(stream, size, epsilon)
            norm = take(f"{prefix}.post_attention_layernorm")
            *widening, down = _evened(norm, *(take(f"{prefix}.mlp.{part}_proj") for part in _MLP))
            gate, up = (read(graph, normed, weight * norm) for weight in widening)
            gated = graph.add("Mul", graph.add("QuickGelu", gate, alpha=1.0, domain=_CONTRIB), up)
            stream = add_to(graph, stream, gated, down)
        return stream

    early, late, shortcut = graphs = _Graph(), _Graph(), _Graph()
    early.output("deeper")
    stream = add_layers(early, range(depth))
    early.add("Reshape", stream, early.add("Shape", "stream"), output="deeper")

    table = take("model.embed_tokens")
    np.save(folder / EMBEDDINGS, (table @ rotation).astype(np.float16))
    head = table if config.get("tie_word_embeddings") else take("lm_head")
    log_probs, tokens = late.output("log_probs"), late.output("tokens", TensorProto.INT64)
    states = late.output("states")
    normed = late.normed(add_layers(late, range(depth, layers)), size, epsilon)
    scores = late.add("LogSoftmax", read(late, normed, head * take("model.norm")))
    width = late.input("width", [1], TensorProto.INT64)
    late.add("TopK", scores, width, output=log_probs, more=(tokens,))
    unrotated = read(late, late.normed("stream", size, epsilon), np.eye(size, dtype=np.float32))
    late.add("Identity", unrotated, output=states)

    normed = shortcut.normed(shortcut.input("stream", ["rows", "columns", size]), size, epsilon)
    weights = take("shortcut") if prompt_layers else attention[-1][size:]
    pairs = weights.reshape(layers - depth, 2, key_heads * head_size, size)
    keys, values = (read(shortcut, normed, np.concatenate(w)) for w in pairs.swapaxes(0, 1))
    turns = map(shortcut.constant, ([0], *waves))
    shortcut.add("RotaryEmbedding", keys, *turns, output=shortcut.output("keys"), domain=_CONTRIB)
    shortcut.add("Identity", values, output=shortcut.output("values"))

    for graph, name in zip(graphs, GRAPHS, strict=True):
        graph.save(folder / name)
