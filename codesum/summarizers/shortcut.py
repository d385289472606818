"""Lets a prompt skip a Llama's late layers, on torch.

The sentence needs only the prompt's keys and values from those layers, and one linear map predicts
them all from the prompt's state after the early ones. The sentence's own tokens pass every layer.
"""

from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb


def attention_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """Return what attention adds to its scores, where `mask[b, i, j]` lets token i read token j."""
    return torch.where(mask, 0.0, torch.finfo(dtype).min / 2).to(dtype)[:, None]


def _through(
    model: Any, layers: Any, hidden: Tensor, positions: Tensor, mask: Tensor, cache: Any
) -> Tensor:
    turns, bias = model.rotary_emb(hidden, positions), attention_bias(mask, model.dtype)
    for layer in layers:
        hidden = layer(hidden, position_embeddings=turns, attention_mask=bias, cache=cache)
    return hidden


class Shortcut(nn.Module):
    """Until it is trained, it gives what the late layers would make of the early state."""

    def __init__(self, model: Any, depth: int) -> None:
        super().__init__()
        self._depth, self._config = depth, model.config
        own = [
            torch.stack([layer.self_attn.k_proj.weight, layer.self_attn.v_proj.weight]).float()
            * layer.input_layernorm.weight
            for layer in model.layers[depth:]
        ]
        self.weight = nn.Parameter(torch.stack(own).detach())

    def normed(self, early: Tensor) -> Tensor:
        """Return the map's input."""
        return nn.functional.rms_norm(early, early.shape[-1:], eps=self._config.rms_norm_eps)

    def read(
        self, model: Any, ids: Tensor, positions: Tensor, mask: Tensor, cache: Any = None
    ) -> Tensor:
        """Return the tokens' states after the early layers."""
        early = model.layers[: self._depth]
        return _through(model, early, model.embed_tokens(ids), positions, mask, cache)

    def finish(
        self, model: Any, early: Tensor, positions: Tensor, mask: Tensor, cache: Any
    ) -> Tensor:
        """Return the tokens' states after the late layers, given those after the early ones."""
        return _through(model, model.layers[self._depth :], early, positions, mask, cache)

    def remember(self, model: Any, early: Tensor, positions: Tensor, cache: Any) -> None:
        """Add the tokens' keys and values in every late layer to a cache."""
        found = nn.functional.linear(self.normed(early), self.weight.flatten(end_dim=2))
        by_head = found.unflatten(-1, (len(self.weight), 2, self._config.num_key_value_heads, -1))
        turns = model.rotary_emb(early, positions)
        for number, (keys, values) in enumerate(by_head.permute(2, 3, 0, 4, 1, 5), self._depth):
            turned, _ = apply_rotary_pos_emb(keys, keys[:, :0], *turns)
            cache.update(turned, values, number)

    def write(
        self, model: Any, early: Tensor, positions: Tensor, mask: Tensor, writing: Tensor
    ) -> Tensor:
        """Return the last hidden states, having taken the `writing` tokens through the rest."""
        cache = transformers.DynamicCache()
        self.remember(model, early, positions, cache)
        rows = torch.arange(len(early), device=early.device)[:, None]
        # Each row's writing tokens, padded with others, which no token reads and nothing keeps.
        columns = (~writing).byte().argsort(stable=True)[:, : int(writing.sum(1).max())]
        real, reads = writing[rows, columns], mask[rows, columns]
        among = reads.take_along_dim(columns[:, None], 2) & real[:, None]
        readable = torch.cat([reads & ~writing[:, None], among], 2)
        start = early[rows, columns]
        deep = self.finish(model, start, positions[rows, columns], readable, cache)
        return model.norm(early.index_put((rows, columns), deep.where(real[..., None], start)))
