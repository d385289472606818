"""One core's batch, in which new prompts take the rows of finished ones.

Every step reads all the weights however few its rows, so a batch that is left to drain is slow.
For the same reason, a new prompt's last token joins the other rows' step.
"""

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from codesum.summarizers.base import Generated
from codesum.summarizers.beam import Choices, rolling_search
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt

# Given token ids that bring each row to its length, both update the rows' memory in place.
Read = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
Predict = Callable[[np.ndarray, np.ndarray, np.ndarray], Choices]
# Tokens of attention memory for one batch; each takes 46 kB in the shipped model.
_MEMORY_TOKENS = 4000
# When prompts fill less than this of a row, the memory is cut anew into more and shorter rows.
_LEAST_FILL = 0.6


class RollingBatch:
    """Takes groups of prompts, the longest first, from a supply that it shares with other cores."""

    def __init__(
        self,
        read: Read,
        predict: Predict,
        token_shape: tuple[int, int, int],
        design: Design,
        waiting: Iterator[Sequence[Prompt]],
    ) -> None:
        self._read, self._predict = read, predict
        self._token_shape, self._waiting = token_shape, waiting
        self._width, self._limit = design.beam, design.summary_tokens
        self._group: Sequence[Prompt] = ()
        self._taken: list[Prompt] = []
        self._slots: list[int] = []
        self._lengths: list[int] = []
        self._buffer = np.empty(0, np.float32)
        self._memory: np.ndarray = self._buffer

    def generate(self, end: int, most_rows: int) -> Iterator[tuple[Prompt, Generated]]:
        """Yield each prompt that this batch takes, with its continuation."""
        while group := self._next_group():
            capacity = len(group[-1].ids) + self._limit + 1
            rows = min(_MEMORY_TOKENS // capacity, most_rows)
            self._cut_memory(max(rows, len(group) * self._width), capacity)
            self._taken.clear()
            for number, text in rolling_search(
                self._step([], []), self._step, end, self._width, self._limit
            ):
                yield self._taken[number], text

    def _next_group(self) -> Sequence[Prompt]:
        self._group = self._group or next(self._waiting, ())
        return self._group

    def _cut_memory(self, rows: int, capacity: int) -> None:
        """Reuse one buffer, because fresh pages are slow."""
        memories, heads, head_size = self._token_shape
        shape = (memories, rows, heads, capacity, head_size)
        if self._buffer.size < prod(shape):
            size = max(rows * capacity, _MEMORY_TOKENS) * prod(self._token_shape)
            self._buffer = np.zeros(size, np.float32)
        self._memory = self._buffer[: prod(shape)].reshape(shape)

    def _admit(self, used: int) -> list[Prompt]:
        """Read as many prompts as fit after the rows in use, each but for its last token."""
        _, rows, _, capacity, _ = self._memory.shape
        new: list[Prompt] = []
        while group := self._next_group():
            start, sizes = used + len(new), [len(prompt.ids) for prompt in group]
            needed = used + (len(new) + len(group)) * self._width
            if needed > rows or sizes[-1] + self._limit + 1 < _LEAST_FILL * capacity:
                break
            ids = np.array([p.ids[:-1] + (0,) * (sizes[-1] - len(p.ids)) for p in group])
            self._read(ids, np.array(sizes) - 1, self._memory[:, start : start + len(group)])
            new += group
            self._group = ()
        return new

    def _step(self, rows: list[int], tokens: list[int]) -> Choices:
        lengths = [self._lengths[row] + 1 for row in rows]
        slots = _gather([self._slots[row] for row in rows], self._memory, max(lengths, default=0))
        for prompt in self._admit(len(rows)):
            self._taken.append(prompt)
            slots.append(len(slots))
            lengths.append(len(prompt.ids))
            tokens = [*tokens, prompt.ids[-1]]
        self._slots, self._lengths = slots, lengths
        if not slots:
            return [], [], []
        order, memory = np.argsort(slots), self._memory[:, : len(slots)]
        ids = np.array(tokens)[order, None]
        log_probs, best, states = self._predict(ids, np.array(lengths)[order], memory)
        return [log_probs[s] for s in slots], [best[s] for s in slots], [states[s] for s in slots]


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
