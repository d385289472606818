"""Batched beam search for every torch model. A width of one is greedy decoding."""

from collections.abc import Callable

import torch
from torch import Tensor

from codesum.summarizers.base import Generated

# Given rows of the last step to continue and a token for each, returns the next logits.
Step = Callable[[Tensor, Tensor], Tensor]


def beam_search(logits: Tensor, step: Step, end: int, width: int, limit: int) -> list[Generated]:
    """Return each example's best text by mean log-probability, given its first logits."""
    live = [(example, Generated([], 0.0, False)) for example in range(len(logits))]
    done: list[list[Generated]] = [[] for _ in live]
    while live:
        top = logits.float().log_softmax(-1).topk(min(width, logits.shape[-1]))
        log_probs, tokens = top.values.tolist(), top.indices.tolist()
        options: dict[int, list[tuple[float, int, int]]] = {}
        for row, (example, text) in enumerate(live):
            options.setdefault(example, []).extend(
                (text.log_prob + log_prob, row, token)
                for log_prob, token in zip(log_probs[row], tokens[row], strict=True)
            )
        parents, live, moves = live, [], []
        for example, ranked in options.items():
            for score, row, token in sorted(ranked, reverse=True)[: width - len(done[example])]:
                ids = parents[row][1].ids
                text = Generated(ids if token == end else [*ids, token], score, token == end)
                if text.finished or len(text.ids) > limit:
                    done[example].append(text)
                else:
                    live.append((example, text))
                    moves.append((row, token))
        if live:
            logits = step(*torch.tensor(moves, device=logits.device).T.contiguous())
    return [
        max(texts, key=lambda text: (text.finished, text.log_prob / (len(text.ids) + 1)))
        for texts in done
    ]
