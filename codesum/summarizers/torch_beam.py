"""Beam search over a torch network's logits."""

from collections.abc import Callable

import torch
from torch import Tensor

from codesum.summarizers.base import Generated
from codesum.summarizers.beam import MIN_CHOICES, Choices, beam_search

# Given rows of the last step to continue and a token for each, returns the next logits.
Step = Callable[[Tensor, Tensor], Tensor]


def search_logits(first: Tensor, step: Step, end: int, width: int, limit: int) -> list[Generated]:
    """Return each example's best text, given its first logits."""

    def choices(logits: Tensor) -> Choices:
        top = logits.float().log_softmax(-1).topk(min(max(width, MIN_CHOICES), logits.shape[-1]))
        return top.values.tolist(), top.indices.tolist()

    def advance(rows: list[int], tokens: list[int]) -> Choices:
        return choices(step(*torch.tensor([rows, tokens], device=first.device)))

    return beam_search(choices(first), advance, end, width, limit)
