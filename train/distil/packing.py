"""Lay examples out in rows of one length, and run a Llama over them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from codesum.summarizers.esale_network import EsaleNetwork
from examples import Example

ROW = 320
NONE = -1
_OPEN_ROWS = 32


class Rows(NamedTuple):
    """One value for each token. `answer` is the next token wherever one is to be learned."""

    ids: Tensor
    position: Tensor
    example: Tensor
    branch: Tensor  # Zero in the code.
    answer: Tensor
    author: Tensor

    def take(self, rows: Tensor | slice) -> Rows:
        return Rows(*(field[rows].long() for field in self))


def _fill(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Put each example in the fullest of a few open rows that has room for it."""
    rows: list[tuple[int, list[Example]]] = []
    for example in examples:
        if (length := example.length) > ROW:
            continue
        at = next((n for n, (room, _) in enumerate(rows) if room >= length), None)
        room, row = (ROW, []) if at is None else rows.pop(at)
        rows.append((room - length, [*row, example]))
        rows.sort(key=lambda open_row: open_row[0])
        if len(rows) > _OPEN_ROWS:
            yield rows.pop(0)[1]
    yield from (row for _, row in rows)


def pack(examples: Sequence[Example], device: torch.device) -> Rows:
    filled = list(_fill(examples))
    table = np.full((len(Rows._fields), len(filled), ROW), NONE, np.int32)
    table[:2] = 0
    for number, row in enumerate(filled):
        (ids, position, example, branch, answer, author), end = table[:, number], 0
        for place, (code, branches, _) in enumerate(row):
            first, end = end, end + len(code)
            ids[first:end], position[first:end], branch[first:end] = code, np.arange(len(code)), 0
            for fork, (cue, target, by) in enumerate(branches, 1):
                start, end = end, end + len(cue) + len(target) - 1
                ids[start:end], branch[start:end] = cue + target[:-1], fork
                position[start:end] = np.arange(len(code), len(code) + end - start)
                answer[end - len(target) : end], author[start:end] = target, by
            example[first:end] = place
    return Rows(*torch.from_numpy(table).to(device))


def answering_states(network: EsaleNetwork, rows: Rows) -> Tensor:
    """Return the last hidden state of each token that has an answer."""
    branch, example, answers = rows.branch[:, None], rows.example[:, None], rows.answer != NONE
    readable = (example == example.mT) & ((branch == 0) | (branch == branch.mT))
    return network.encode(rows.ids, rows.position, readable.tril(), answers)[answers]
