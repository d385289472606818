"""Esale's three summary-focused tasks, served by one pass over the code.

An example is laid out as `[code][prototypes and cue][summary][masked summary]`. The action word
is read at the end of the code. The summary reads leftwards. The masked summary reads the prompt
and all of itself, but not the summary, and nothing else reads it. Descriptions of parameters and
results follow, each reading only the code and itself, as it will when it has a prompt of its own.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from codesum.summarizers.esale_network import EsaleNetwork, causal_mask
from codesum.summarizers.prompt import Prompt

ACTION_WORDS = 40
_MASK_RATE = 0.15
_IGNORED = -100


class Example(NamedTuple):
    """A prompt, its summary's tokens with the end mark, and the class of its action word."""

    prompt: Prompt
    target: list[int]
    action: int
    # The cue and the tokens of each description to learn beside the summary.
    descriptions: Sequence[tuple[list[int], list[int]]] = ()

    def length(self, copies: int = 1) -> int:
        """Return the number of tokens when laid out with so many copies of the summary."""
        described = sum(len(cue) + len(target) - 1 for cue, target in self.descriptions)
        return len(self.prompt.ids) + copies * (len(self.target) - 1) + described


class Batch(NamedTuple):
    """Each label is ignored except where its task makes a prediction."""

    ids: Tensor
    positions: Tensor
    mask: Tensor
    next_words: Tensor
    masked_words: Tensor
    actions: Tensor

    @property
    def writing(self) -> Tensor:
        """Which tokens predict a word."""
        return (self.next_words != _IGNORED) | (self.masked_words != _IGNORED)


def lay_out(
    examples: Sequence[Example],
    tasks: Sequence[str],
    mask_id: int,
    bidirectional: bool,
    rng: Random,
) -> Batch:
    """Return the tensors for a batch of examples."""
    copies = 2 if "mlm" in tasks else 1
    longest = max(example.length(copies) for example in examples)
    # A few distinct shapes let matrix kernels be reused.
    shape = (len(examples), -(-longest // 4) * 4)
    ids = torch.full(shape, examples[0].target[-1])
    positions = torch.zeros(shape, dtype=torch.long)
    next_words, masked_words, actions = (torch.full(shape, _IGNORED) for _ in range(3))
    code_end = torch.tensor([example.prompt.code_length for example in examples])
    mask = causal_mask(shape[1], code_end if bidirectional else None)
    mask = mask.expand(*shape, -1).clone()
    for row, (prompt, target, action, descriptions) in enumerate(examples):
        summary, start = torch.tensor(target[:-1]), len(prompt.ids)
        end = start + len(summary)
        ids[row, :end] = torch.tensor((*prompt.ids, *target[:-1]))
        positions[row, :end] = torch.arange(end)
        if "ulm" in tasks:
            next_words[row, start - 1 : end] = torch.tensor(target)
        if "awp" in tasks:
            actions[row, prompt.code_length - 1] = action
        if "mlm" in tasks:
            block = slice(end, end + len(summary))
            hidden = rng.sample(range(len(summary)), max(1, round(_MASK_RATE * len(summary))))
            ids[row, block] = summary.index_fill(0, torch.tensor(hidden), mask_id)
            positions[row, block] = positions[row, start:end]
            masked_words[row, block][hidden] = summary[hidden]
            mask[row, block, start:end] = False
            mask[row, block, block] = True
            end = block.stop
        for cue, text in descriptions if "ulm" in tasks else ():
            block = slice(end, end + len(cue) + len(text) - 1)
            ids[row, block] = torch.tensor((*cue, *text[:-1]))
            positions[row, block] = prompt.code_length + torch.arange(block.stop - end)
            next_words[row, block.stop - len(text) : block.stop] = torch.tensor(text)
            mask[row, block, prompt.code_length : end] = False
            end = block.stop
    return Batch(ids, positions, mask, next_words, masked_words, actions)


class EsaleObjective(nn.Module):
    """The sum of the tasks' losses. Vocabulary logits are computed at targets only."""

    def __init__(self, network: EsaleNetwork) -> None:
        super().__init__()
        self.network = network
        self.action_head = nn.Linear(network.backbone.config.hidden_size, ACTION_WORDS + 1)
        nn.init.zeros_(self.action_head.weight)

    def forward(self, batch: Batch, fine_tuning: bool, frozen: bool = False) -> Tensor:
        """Return the loss. In fine-tuning a fresh decoder, if there is one, writes the summary."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and not (fine_tuning and frozen)):
            hidden = self.network.encode(batch.ids, batch.positions, batch.mask, batch.writing)
        if fine_tuning and self.network.decoder:
            return self._decoder_loss(batch, hidden)
        losses = [
            cross_entropy(head(hidden[chosen]).float(), labels[chosen])
            for head, labels in (
                (self.network.logits, batch.next_words),
                (self.network.logits, batch.masked_words),
                (self.action_head, batch.actions),
            )
            if (chosen := labels != _IGNORED).any()
        ]
        return torch.stack(losses).sum()

    def _decoder_loss(self, batch: Batch, memory: Tensor) -> Tensor:
        predicts = batch.next_words != _IGNORED
        lengths = predicts.sum(1).tolist()
        inputs = nn.utils.rnn.pad_sequence(batch.ids[predicts].split(lengths), batch_first=True)
        columns = torch.arange(batch.ids.shape[1], device=memory.device)
        prompt = columns <= predicts.int().argmax(1, keepdim=True)
        hidden = self.network.decode(inputs, memory, prompt)
        hidden = hidden[columns[: inputs.shape[1]] < predicts.sum(1, keepdim=True)]
        return cross_entropy(self.network.logits(hidden).float(), batch.next_words[predicts])
