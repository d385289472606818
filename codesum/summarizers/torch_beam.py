"""Beam search over a torch network's logits."""

from collections.abc import Callable

import torch
from torch import Tensor

from codesum.summarizers.base import Generated
from codesum.summarizers.beam import MIN_CHOICES, Choices, beam_search

# Each row's logits for the next token, and its state.
Scores = tuple[Tensor, Tensor]
# Given rows of the last step to continue and a token for each, returns their scores.
Step = Callable[[Tensor, Tensor], Scores]


def search_logits(first: Scores, step: Step, end: int, width: int, limit: int) -> list[Generated]:
    """Return each example's best text, given its first scores."""

    def choices(logits: Tensor, states: Tensor) -> Choices:
        top = logits.float().log_softmax(-1).topk(min(max(width, MIN_CHOICES), logits.shape[-1]))
        return top.values.tolist(), top.indices.tolist(), list(states.float().numpy(force=True))

    def advance(rows: list[int], tokens: list[int]) -> Choices:
        return choices(*step(*torch.tensor([rows, tokens], device=first[0].device)))

    return beam_search(choices(*first), advance, end, width, limit)
