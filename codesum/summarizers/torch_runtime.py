"""Esale on torch: for GPUs, for training, and for backbones that have no int8 graph."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from peft.tuners.lora import LoraLayer

from codesum.errors import CodesumError
from codesum.summarizers.base import Generated
from codesum.summarizers.devices import fast_dtype, load_weights
from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt, batches

_TOKENS_PER_BATCH = {"cpu": 4_000, "mps": 16_000, "cuda": 64_000}


def load_network(
    design: Design, backbone: Path, weights: Path, device: torch.device
) -> EsaleNetwork:
    """Return a trained network with its adapters merged, in the device's fast precision."""
    network = EsaleNetwork(design, backbone, torch.float32)
    load_weights(network, weights)
    for name, module in list(network.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            network.set_submodule(name, module.get_base_layer())
    dtype = fast_dtype(device)
    for parameter in network.parameters():
        # Buffers keep their precision: rounded rotary frequencies would shift every position.
        parameter.data = parameter.data.to(dtype)
    return network.to(device).eval()


class TorchRuntime:
    """Fills batches to a token budget, which is halved whenever the device runs out of memory."""

    def __init__(self, network: EsaleNetwork, end: int) -> None:
        self._network = network
        self._end = end
        self._budget = _TOKENS_PER_BATCH[network.backbone.device.type]

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, Generated]]:
        """Continue prompts that come shortest first, in order."""
        width = self._network.design.beam
        for batch in batches(prompts, self._budget // width):
            try:
                generated = self._network.generate(batch, self._end, width)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise CodesumError("the GPU is out of memory; use --device cpu") from error
                generated = None
            # Retrying outside the handler lets the failed batch's tensors be freed first.
            if generated is None:
                self._budget = min(self._budget, len(batch) * len(batch[-1].ids) * width // 2)
                yield from self.generate(batch)
            else:
                yield from zip(batch, generated, strict=True)
