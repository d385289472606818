"""Esale on CTranslate2 in int8, with one replica for each core."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ctranslate2

from codesum.summarizers.base import Generated
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt
from codesum.workers import core_count

_BATCH = 16
# CTranslate2 reads a batch at full speed only as far as its shortest prompt.
_MAX_SPREAD = 8
_MAX_REPLICAS = 8


def _batches(prompts: Sequence[Prompt]) -> Iterator[Sequence[Prompt]]:
    start = 0
    for stop, prompt in enumerate(prompts):
        if stop - start == _BATCH or len(prompt.ids) - len(prompts[start].ids) > _MAX_SPREAD:
            yield prompts[start:stop]
            start = stop
    if prompts:
        yield prompts[start:]


class Int8Runtime:
    """Batches depend on the prompts alone, never on the number of cores."""

    def __init__(self, folder: Path, design: Design, end: int) -> None:
        cores = core_count()
        self._replicas = min(cores, _MAX_REPLICAS)
        self._generator = ctranslate2.Generator(
            str(folder),
            compute_type="int8",
            inter_threads=self._replicas,
            intra_threads=cores // self._replicas,
            max_queued_batches=-1,
        )
        self._design = design
        self._end = end

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[Generated]:
        """Continue prompts that come shortest first, in order."""
        # A short queue keeps every replica busy, yet lets Ctrl-C end the run soon.
        running: deque[list[Any]] = deque()
        for batch in _batches(prompts):
            running.append(self._submit(batch))
            if len(running) > 2 * self._replicas:
                yield from map(self._collect, running.popleft())
        for results in running:
            yield from map(self._collect, results)

    def _submit(self, batch: Sequence[Prompt]) -> list[Any]:
        return self._generator.generate_batch(
            [list(map(str, prompt.ids)) for prompt in batch],
            asynchronous=True,
            beam_size=self._design.beam,
            end_token=[self._end],
            max_length=self._design.summary_tokens + 1,
            include_prompt_in_result=False,
            return_end_token=True,
            return_scores=True,
        )

    def _collect(self, pending: Any) -> Generated:
        result = pending.result()
        ids = result.sequences_ids[0]
        finished = ids[-1:] == [self._end]
        # The score is the mean over the tokens.
        return Generated(ids[:-1] if finished else ids, result.scores[0] * len(ids), finished)
