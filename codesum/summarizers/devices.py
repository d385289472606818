"""Where torch runs, in what precision, and how weights reach a network."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from codesum.errors import CodesumError
from codesum.files import replacing


def torch_device(name: str) -> torch.device:
    """Return the named device, or for `auto` the best that is present."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        return torch.device(next((kind for kind in present if present[kind]), "cpu"))
    kind, _, number = name.partition(":")
    if not present.get(kind, True) or (number and int(number) >= torch.cuda.device_count()):
        raise CodesumError(f"torch finds no {name} device here; use --device cpu")
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """Return the lowest precision that the device multiplies natively."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def trained_weights(network: nn.Module) -> dict[str, Tensor]:
    """Return the weights that training changes."""
    return {name: p.detach() for name, p in network.named_parameters() if p.requires_grad}


def save_tensors(
    tensors: dict[str, Tensor], path: Path, notes: dict[str, str] | None = None
) -> None:
    """Write tensors atomically."""
    with replacing(path) as draft:
        draft.write_bytes(save({n: t.cpu().contiguous() for n, t in tensors.items()}, notes))


def load_weights(network: nn.Module, path: Path) -> None:
    """Load all the trained weights of a network, and nothing else."""
    try:
        weights = load_file(path)
        if weights.keys() != trained_weights(network).keys():
            raise CodesumError(f"{path}: does not fit the design in its folder")
        network.load_state_dict(weights, strict=False)
    except (SafetensorError, RuntimeError) as error:
        raise CodesumError(f"{path}: damaged, or not for this design ({error})") from error
