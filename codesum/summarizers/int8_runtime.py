"""Esale in int8 on ONNX Runtime, with one batch on each core."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from codesum.summarizers.base import Generated
from codesum.summarizers.beam import MIN_CHOICES, Choices
from codesum.summarizers.conversion import EMBEDDINGS, GRAPHS
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt, batches
from codesum.summarizers.rolling_batch import RollingBatch
from codesum.workers import core_count

# Official builds report usage to Microsoft unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Plain attention is faster on prompts this short.
os.environ["ORT_GQA_DISABLE_FLASH_ATTENTION"] = "1"
import onnxruntime

# Prompts are read a few at a time, so that their activations stay in the core's cache.
_READ_TOKENS = 384
_MAX_WORKERS = 8


class Int8Runtime:
    """A prompt's result depends neither on its batch nor on the number of cores."""

    def __init__(self, folder: Path, design: Design, end: int) -> None:
        self._workers = min(core_count(), _MAX_WORKERS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        onnxruntime.disable_telemetry_events()
        self._early, self._late, self._shortcut = (
            onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])
            for name in GRAPHS
        )
        self._embeddings = np.load(folder / EMBEDDINGS, mmap_mode="r")
        early, late = (
            [value.shape for value in session.get_inputs() if value.name.startswith("past")]
            for session in (self._early, self._late)
        )
        _, heads, _, head_size = late[0]
        self._token_shape = len(early) + len(late), heads, head_size
        self._first_late = len(early)
        self._design, self._end = design, end

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, Generated]]:
        """Continue prompts that come shortest first, and yield each when it is done."""
        # With the longest first, the next prompts always fit the rows that others leave.
        groups = list(batches(prompts, _READ_TOKENS // self._design.beam))[::-1]
        waiting = iter(groups)
        results: SimpleQueue[tuple[Prompt, Generated] | Future[None]] = SimpleQueue()

        def work() -> None:
            batch = RollingBatch(
                self._read, self._predict, self._token_shape, self._design, waiting
            )
            for result in batch.generate(self._end, len(prompts) * self._design.beam):
                results.put(result)

        with ThreadPoolExecutor(self._workers) as pool:
            try:
                for _ in range(self._workers):
                    pool.submit(work).add_done_callback(results.put)
                for _ in prompts:
                    while isinstance(result := results.get(), Future):
                        result.result()
                    yield result
            finally:
                groups.clear()

    def _read(self, ids: np.ndarray, lengths: np.ndarray, memory: np.ndarray) -> None:
        """Fill the memory from the start of each row's prompt."""
        early, late = np.split(memory, [self._first_late])
        stream = _run(self._early, self._embeddings[ids].astype(np.float32), lengths, early)[0]
        rows, columns = ids.shape
        _, heads, head_size = self._token_shape
        for kind, found in enumerate(self._shortcut.run(["keys", "values"], {"stream": stream})):
            by_layer = found.reshape(rows, columns, -1, heads, head_size).transpose(2, 0, 3, 1, 4)
            late[kind::2, :, :, :columns] = by_layer

    def _predict(self, ids: np.ndarray, lengths: np.ndarray, memory: np.ndarray) -> Choices:
        """Take one more token of each row through every layer."""
        early, late = np.split(memory, [self._first_late])
        stream = _run(self._early, self._embeddings[ids].astype(np.float32), lengths, early)[0]
        width = np.array([max(self._design.beam, MIN_CHOICES)], np.int64)
        log_probs, tokens, states = _run(self._late, stream, lengths, late, width=width)
        return log_probs.tolist(), tokens.tolist(), list(states[:, 0])


def _run(
    session: onnxruntime.InferenceSession,
    stream: np.ndarray,
    lengths: np.ndarray,
    memory: np.ndarray,
    **feeds: np.ndarray,
) -> list[np.ndarray]:
    """Run layers on tokens that bring each row to its length, updating their memory in place."""
    binding = session.io_binding()
    feeds |= {
        "stream": stream,
        "last_positions": (lengths - 1).astype(np.int32),
        "longest": np.array(lengths.max(), np.int32),
    }
    for name, value in feeds.items():
        binding.bind_cpu_input(name, value)
    results = session.get_outputs()[: -len(memory) or None]
    for result in results:
        binding.bind_output(result.name)
    start, stride, shape = memory.ctypes.data, memory.strides[0], memory.shape[1:]
    for number in range(len(memory)):
        place = ("cpu", 0, np.float32, shape, start + number * stride)
        binding.bind_input(f"past{number}", *place)
        binding.bind_output(f"present{number}", *place)
    session.run_with_iobinding(binding)
    return [value.numpy() for value in binding.get_outputs()[: len(results)]]
