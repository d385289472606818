"""EditSum: edit the summary of the nearest documented function."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from codesum.summarizers.base import NO_DRAFT, Draft, Request
from codesum.summarizers.devices import load_weights, torch_device
from codesum.summarizers.editsum_network import EditSumNetwork, Inputs
from codesum.summarizers.editsum_words import PAD, Vocabulary, code_words
from codesum.summarizers.folder import WEIGHTS, Design

_BATCH = 32


def padded(rows: Sequence[list[int]]) -> Tensor:
    """Return rows of ids as one tensor."""
    width = max(map(len, rows))
    return torch.tensor([row + [PAD] * (width - len(row)) for row in rows])


def inputs_of(requests: Sequence[Request], vocabulary: Vocabulary, design: Design) -> Inputs:
    """Return each first prototype's summary, and the code words that ours adds and lacks."""
    summaries, inserted, deleted = [], [], []
    for function, (prototype, *_), _ in requests:
        ours, theirs = (code_words(f, design.code_tokens) for f in (function, prototype.function))
        shared = set(ours).intersection(theirs)
        summaries.append(vocabulary.summary_ids(prototype.summary, design.summary_tokens))
        inserted.append(vocabulary.code_ids(word for word in ours if word not in shared))
        deleted.append(vocabulary.code_ids(word for word in theirs if word not in shared))
    return Inputs(padded(summaries), padded(inserted), padded(deleted))


class EditSum:
    """A function for which nothing was retrieved gets no draft."""

    def __init__(self, network: EditSumNetwork, vocabulary: Vocabulary) -> None:
        self._network = network
        self._vocabulary = vocabulary

    def drafts(self, requests: Sequence[Request]) -> Iterator[tuple[int, Draft]]:
        """Yield each request's position and draft."""
        yield from ((i, NO_DRAFT) for i, request in enumerate(requests) if not request.prototypes)
        positions = [i for i, request in enumerate(requests) if request.prototypes]
        positions.sort(key=lambda i: len(requests[i].prototypes[0].summary))
        device = self._network.summary_words.weight.device
        for start in range(0, len(positions), _BATCH):
            batch = positions[start : start + _BATCH]
            inputs = inputs_of([requests[i] for i in batch], self._vocabulary, self._network.design)
            written = self._network.generate(Inputs(*(part.to(device) for part in inputs)))
            for position, generated in zip(batch, written, strict=True):
                spell = partial(
                    self._vocabulary.text, prototype=requests[position].prototypes[0].summary
                )
                yield position, generated.draft(spell)


def load_editsum(folder: Path, design: Design, device: str) -> EditSum:
    """Load a model folder."""
    vocabulary = Vocabulary.load(folder)
    network = EditSumNetwork(design, vocabulary)
    load_weights(network, folder / WEIGHTS)
    return EditSum(network.to(torch_device(device)).eval(), vocabulary)
