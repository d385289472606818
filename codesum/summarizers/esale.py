"""Esale: prompts in, drafts out, on whichever runtime suits the machine."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from shutil import which
from typing import Protocol

from codesum.summarizers.backbone import backbone_config, backbone_folder
from codesum.summarizers.base import Doubt, Draft, Generated, Request, has_torch, require_torch
from codesum.summarizers.critic import Critic
from codesum.summarizers.folder import CRITIC, WEIGHTS, Design
from codesum.summarizers.prompt import Prompt, PromptBuilder


class Runtime(Protocol):
    """Runs the network."""

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, Generated]]:
        """Continue prompts that come shortest first, and yield each when it is done."""


class Esale:
    """Batches by length, and summarizes identical prompts once."""

    def __init__(self, prompts: PromptBuilder, runtime: Runtime, doubt: Doubt = None) -> None:
        self._prompts = prompts
        self._runtime = runtime
        self._doubt = doubt

    def drafts(self, requests: Sequence[Request]) -> Iterator[tuple[int, Draft]]:
        """Yield each request's position and draft, as each is done."""
        askers: dict[Prompt, list[int]] = {}
        for position, request in enumerate(requests):
            askers.setdefault(self._prompts.asking(request), []).append(position)
        # Sorting by content as well makes the batches independent of the order of the files.
        ordered = sorted(askers, key=lambda prompt: (len(prompt.ids), prompt.ids))
        for prompt, generated in self._runtime.generate(ordered):
            draft = generated.draft(self._prompts.text, self._doubt)
            yield from ((position, draft) for position in askers[prompt])


def _gpu_is_usable() -> bool:
    """Importing torch takes seconds, so it is asked only where a GPU's driver is present."""
    if not has_torch():
        return False
    if sys.platform != "darwin" and not (which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return False
    from codesum.summarizers.devices import torch_device

    return torch_device("auto").type != "cpu"


def load_esale(folder: Path, design: Design, device: str) -> Esale:
    """Load a model folder: in int8 on a CPU if its backbone allows, otherwise on torch."""
    from codesum.summarizers import conversion

    on_cpu = device == "cpu" or (device == "auto" and not _gpu_is_usable())
    if not on_cpu:
        require_torch(f"--device {device}")
    backbone = backbone_folder(design)
    prompts, doubt = PromptBuilder(backbone, design.code_tokens), None
    if (folder / CRITIC).exists():
        doubt = Critic.load(folder / CRITIC, backbone_config(backbone)["hidden_size"]).doubt
    if on_cpu and conversion.is_convertible(backbone):
        from codesum.summarizers.int8_runtime import Int8Runtime

        converted = conversion.converted(design, backbone, folder / WEIGHTS)
        return Esale(prompts, Int8Runtime(converted, design, prompts.end), doubt)
    require_torch(f"a model on {design.backbone}")
    from codesum.summarizers.devices import torch_device
    from codesum.summarizers.torch_runtime import TorchRuntime, load_network

    network = load_network(design, backbone, folder / WEIGHTS, torch_device(device))
    return Esale(prompts, TorchRuntime(network, prompts.end), doubt)
