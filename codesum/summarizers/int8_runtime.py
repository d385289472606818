"""Esale in int8 on ONNX Runtime, with one batch at a time on each core."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np

from codesum.summarizers.base import Generated
from codesum.summarizers.beam import MIN_CHOICES, Choices, beam_search
from codesum.summarizers.conversion import EMBEDDINGS, GRAPH
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt, batches
from codesum.workers import core_count

# Official builds report usage to Microsoft unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Plain attention is faster on prompts this short.
os.environ["ORT_GQA_DISABLE_FLASH_ATTENTION"] = "1"
import onnxruntime

# Tokens of attention memory for one batch; each takes 46 kB in the shipped model.
_MEMORY_TOKENS = 4000
# Prompts are read a few at a time, so that their activations stay in the core's cache.
_READ_TOKENS = 256
_MAX_WORKERS = 8


class Int8Runtime:
    """A prompt's result depends neither on its batch nor on the number of cores."""

    def __init__(self, folder: Path, design: Design, end: int) -> None:
        self._workers = min(core_count(), _MAX_WORKERS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Without this, 8-bit sums would saturate on x86 processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH, options, providers=["CPUExecutionProvider"]
        )
        self._embeddings = np.load(folder / EMBEDDINGS, mmap_mode="r")
        pasts = [value for value in self._session.get_inputs() if value.name.startswith("past")]
        self._memories, (_, self._heads, _, self._head_size) = len(pasts), pasts[0].shape
        self._design, self._end = design, end
        self._own = threading.local()

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[Generated]:
        """Continue prompts that come shortest first, in order."""
        pool = ThreadPoolExecutor(self._workers)
        try:
            for generated in pool.map(self._continue, self._even_batches(prompts)):
                yield from generated
        finally:
            pool.shutdown(cancel_futures=True)

    def _even_batches(self, prompts: Sequence[Prompt]) -> list[Sequence[Prompt]]:
        """Cut prompts into equal loads, as many for each core, so that no core ends early."""
        sizes = np.array([len(prompt.ids) for prompt in prompts]) + self._design.summary_tokens + 1
        rounds = -(-sizes.sum() * self._design.beam // (_MEMORY_TOKENS * self._workers))
        shares = np.linspace(0, sizes.sum(), rounds * self._workers + 1)
        cuts = np.unique(np.searchsorted(sizes.cumsum() - sizes / 2, shares))
        return [prompts[start:stop] for start, stop in pairwise(cuts)]

    def _memory(self, rows: int, capacity: int) -> np.ndarray:
        """Return this thread's attention memory, reused because fresh pages are slow."""
        shape = (self._memories, rows, self._heads, capacity, self._head_size)
        size = int(np.prod(shape))
        if getattr(self._own, "buffer", np.empty(0)).size < size:
            usual = 2 * _MEMORY_TOKENS * size // (rows * capacity)  # With room for padding.
            self._own.buffer = np.zeros(max(size, usual), np.float32)
        return self._own.buffer[:size].reshape(shape)

    def _run(self, ids: np.ndarray, lengths: np.ndarray, memory: np.ndarray) -> Choices:
        """Read tokens that bring each row to its length, updating the memory in place."""
        binding = self._session.io_binding()
        feeds = {
            "embedded": self._embeddings[ids].astype(np.float32),
            "last_positions": (lengths - 1).astype(np.int32),
            "longest": np.array(lengths.max(), np.int32),
            "last_columns": np.minimum(lengths, ids.shape[1])[:, None].astype(np.int64) - 1,
            "width": np.array([max(self._design.beam, MIN_CHOICES)], np.int64),
        }
        for name, value in feeds.items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("log_probs")
        binding.bind_output("tokens")
        start, stride, shape = memory.ctypes.data, memory.strides[0], memory.shape[1:]
        for number in range(self._memories):
            place = ("cpu", 0, np.float32, shape, start + number * stride)
            binding.bind_input(f"past{number}", *place)
            binding.bind_output(f"present{number}", *place)
        self._session.run_with_iobinding(binding)
        log_probs, tokens = binding.get_outputs()[:2]
        return log_probs.numpy().tolist(), tokens.numpy().tolist()

    def _continue(self, prompts: Sequence[Prompt]) -> list[Generated]:
        width, limit = self._design.beam, self._design.summary_tokens
        lengths = np.array([len(prompt.ids) for prompt in prompts])
        memory = self._memory(len(prompts) * width, int(lengths.max()) + limit + 1)
        first: Choices = ([], [])
        for group in batches(prompts, _READ_TOKENS):
            rows = slice(len(first[0]), len(first[0]) + len(group))
            ids = np.array([p.ids + (0,) * (len(group[-1].ids) - len(p.ids)) for p in group])
            log_probs, best = self._run(ids, lengths[rows], memory[:, rows])
            first = first[0] + log_probs, first[1] + best
        slots = list(range(len(prompts)))

        def step(rows: list[int], tokens: list[int]) -> Choices:
            nonlocal slots, lengths
            lengths = lengths[rows] + 1
            slots = _gather([slots[row] for row in rows], memory, int(lengths.max()))
            order = np.argsort(slots)
            ids = np.array(tokens)[order, None]
            log_probs, best = self._run(ids, lengths[order], memory[:, : len(rows)])
            return [log_probs[slot] for slot in slots], [best[slot] for slot in slots]

        return beam_search(first, step, self._end, width, limit)


def _gather(sources: list[int], memory: np.ndarray, length: int) -> list[int]:
    """Give each row its own slot among the first of the memory, copying as few as possible."""
    staying = {source: row for row, source in enumerate(sources) if source < len(sources)}
    free = (slot for slot in range(len(sources)) if slot not in staying)
    slots = [
        source if staying.get(source) == row else next(free) for row, source in enumerate(sources)
    ]
    for source, slot in zip(sources, slots, strict=True):
        if slot != source:
            # Layer by layer, since NumPy would take the interleaved whole for an overlap.
            for layer in memory:
                layer[slot, :, :length] = layer[source, :, :length]
    return slots
