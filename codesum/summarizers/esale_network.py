"""Esale's network: one transformer that attention masks make an encoder or a decoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from codesum.errors import CodesumError
from codesum.summarizers.backbone import is_bidirectional
from codesum.summarizers.base import Generated
from codesum.summarizers.conversion import is_convertible
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt
from codesum.summarizers.shortcut import Shortcut, attention_bias
from codesum.summarizers.torch_beam import Scores, Step, search_logits

_FRESH_DECODER_LAYERS = 6
# Not cuDNN's, which is planned anew for each shape, and so at every step of decoding.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def causal_mask(length: int, code_end: Tensor | None) -> Tensor:
    """Return who may read whom. Tokens before `code_end`, if given, also read ahead to it."""
    position = torch.arange(length)
    mask = (position[None, :] <= position[:, None])[None]
    return mask if code_end is None else mask | (position < code_end[:, None, None])


class EsaleNetwork(nn.Module):
    """A pretrained backbone with LoRA adapters and, if the design asks, a fresh decoder."""

    def __init__(self, design: Design, backbone: Path, dtype: torch.dtype) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.design = design
        self.bidirectional = is_bidirectional(backbone)
        if design.decoder == "fresh" and not self.bidirectional:
            raise CodesumError("a fresh decoder needs a RoBERTa-family backbone")
        if design.prompt_layers and not is_convertible(backbone):
            raise CodesumError("prompt-layers needs a Llama-family backbone")
        # Only frozen weights may be kept in low precision.
        frozen = design.lora_rank and not self.bidirectional
        try:
            self.backbone = transformers.AutoModelForCausalLM.from_pretrained(
                backbone,
                dtype=dtype if frozen else torch.float32,
                attn_implementation="sdpa",
                use_safetensors=True,
                trust_remote_code=False,
                use_kernels=False,  # On a GPU, they would be downloaded and run.
                **({"is_decoder": True} if self.bidirectional else {}),
            )
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise CodesumError(f"cannot use {design.backbone} as a backbone: {cause}") from error
        config = self.backbone.config
        self.first_position = config.pad_token_id + 1 if self.bidirectional else 0
        self.shortcut = None
        if design.prompt_layers:
            if not 0 < design.prompt_layers < (layers := config.num_hidden_layers):
                raise CodesumError(f"prompt-layers must be below the backbone's {layers} layers")
            self.shortcut = Shortcut(self.backbone.base_model, design.prompt_layers)
        if design.lora_rank:
            self._add_adapters()
        self.decoder = None
        if design.decoder == "fresh":
            layer = nn.TransformerDecoderLayer(
                config.hidden_size, config.num_attention_heads, batch_first=True
            )
            self.decoder = nn.TransformerDecoder(layer, _FRESH_DECODER_LAYERS)

    def _add_adapters(self) -> None:
        lora = LoraConfig(
            r=self.design.lora_rank, lora_alpha=self.design.lora_alpha, target_modules="all-linear"
        )
        inject_adapter_in_model(lora, self.backbone)
        tied = self.backbone.get_input_embeddings().weight
        for name, parameter in self.backbone.named_parameters():
            # CodeBERT and UniXcoder are published without RoBERTa's output layers.
            if self.bidirectional and name.startswith("lm_head.") and parameter is not tied:
                parameter.requires_grad = True
            if parameter.requires_grad:
                parameter.data = parameter.data.float()

    def _pass(self, ids: Tensor, positions: Tensor, mask: Tensor, cache: Any = None) -> Tensor:
        """Take every token through every layer."""
        return self.backbone.base_model(
            input_ids=ids,
            position_ids=positions + self.first_position,
            attention_mask=attention_bias(mask, self.backbone.dtype),
            cache=cache,
            use_cache=cache is not None,
        ).last_hidden_state

    def encode(self, ids: Tensor, positions: Tensor, mask: Tensor, writing: Tensor) -> Tensor:
        """Return hidden states; `mask[b, i, j]` lets token i read token j.

        After the design's `prompt_layers`, only the `writing` tokens change.
        """
        if not self.shortcut:
            return self._pass(ids, positions, mask)
        model = self.backbone.base_model
        early = self.shortcut.read(model, ids, positions, mask)
        return self.shortcut.write(model, early, positions, mask, writing)

    def decode(self, ids: Tensor, memory: Tensor, readable: Tensor) -> Tensor:
        """Return the fresh decoder's hidden states, given the encoder's and which are real."""
        assert self.decoder is not None
        future = ~causal_mask(ids.shape[1], None)[0].to(ids.device)
        embedded = self.backbone.base_model.embeddings(input_ids=ids)
        return self.decoder(embedded, memory, tgt_mask=future, memory_key_padding_mask=~readable)

    def logits(self, hidden: Tensor) -> Tensor:
        """Return scores over the vocabulary."""
        head = (
            self.backbone.lm_head if self.bidirectional else self.backbone.get_output_embeddings()
        )
        return head(hidden)

    @torch.inference_mode()
    @sdpa_kernel(_ATTENTION_KERNELS)
    def generate(self, prompts: Sequence[Prompt], end: int, width: int) -> list[Generated]:
        """Continue a batch of prompts."""
        device = self.backbone.device
        length = max(len(prompt.ids) for prompt in prompts)
        padding = torch.tensor([length - len(prompt.ids) for prompt in prompts])
        ids = torch.tensor([(end,) * (length - len(p.ids)) + p.ids for p in prompts], device=device)
        code_end = padding + torch.tensor([prompt.code_length for prompt in prompts])
        positions = torch.arange(length) - padding[:, None]
        real = positions >= 0
        mask = causal_mask(length, code_end if self.bidirectional else None) & real[:, None]
        mask |= torch.eye(length, dtype=torch.bool)
        positions, mask, real = (each.to(device) for each in (positions.clamp(min=0), mask, real))
        cache, rows = transformers.DynamicCache(), torch.arange(len(ids), device=device)
        if self.decoder:
            step = self._fresh_step(self._pass(ids, positions, mask), real)
            first = step(rows, ids[:, -1])
        elif self.shortcut:
            model, before = self.backbone.base_model, positions[:, :-1]
            early = self.shortcut.read(model, ids[:, :-1], before, mask[:, :-1, :-1], cache)
            self.shortcut.remember(model, early, before, cache)
            step = self._shared_step(cache, real[:, :-1])
            first = step(rows, ids[:, -1])
        else:
            first = self._scores(ids, positions, mask, cache)
            step = self._shared_step(cache, real)
        return search_logits(first, step, end, width, self.design.summary_tokens)

    def _scores(self, ids: Tensor, positions: Tensor, mask: Tensor, cache: Any) -> Scores:
        """Take tokens through every layer, and score what follows the last."""
        if self.shortcut:
            model = self.backbone.base_model
            early = self.shortcut.read(model, ids, positions, mask, cache)
            hidden = model.norm(self.shortcut.finish(model, early, positions, mask, cache))
            states = self.shortcut.normed(early)
        else:
            hidden = states = self._pass(ids, positions, mask, cache)
        return self.logits(hidden[:, -1]), states[:, -1]

    def _shared_step(self, cache: Any, real: Tensor) -> Step:
        def step(rows: Tensor, tokens: Tensor) -> Scores:
            nonlocal real
            if not torch.equal(rows, torch.arange(len(real), device=rows.device)):
                cache.reorder_cache(rows)
            real = nn.functional.pad(real[rows], (0, 1), value=True)
            positions = real.sum(1, keepdim=True) - 1
            return self._scores(tokens[:, None], positions, real[:, None], cache)

        return step

    def _fresh_step(self, memory: Tensor, real: Tensor) -> Step:
        written = torch.zeros((len(memory), 0), dtype=torch.long, device=memory.device)

        def step(rows: Tensor, tokens: Tensor) -> Scores:
            nonlocal memory, real, written
            memory, real = memory[rows], real[rows]
            written = torch.cat([written[rows], tokens[:, None]], dim=1)
            states = self.decode(written, memory, real)[:, -1]
            return self.logits(states), states

        return step
