"""Train an adapter on packed rows for a set time."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor

from codesum.summarizers.devices import save_tensors, torch_device, trained_weights
from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import WEIGHTS, write_design

DEVICE = torch_device("auto")
_WARMUP = 0.03
_REPORTS = 10


def mixed_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16)


def compiled(network: EsaleNetwork) -> EsaleNetwork:
    # The first layer can then share the others' compiled code.
    network.backbone.enable_input_require_grads()
    for layer in network.to(DEVICE).backbone.base_model.layers:
        layer.compile(dynamic=False, disable=DEVICE.type != "cuda")
    return network


def _shuffled(rows: int, size: int) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(rows, device=DEVICE).split(size)[: rows // size]


def fit(
    network: EsaleNetwork,
    loss_of: Callable[[Tensor], Tensor],
    rows: int,
    size: int,
    learning_rate: float,
    minutes: float,
) -> None:
    """Lower the loss of batches of row numbers, with a rate that decays to zero."""
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    started, done, losses = 0.0, 0.0, []
    for step, batch in enumerate(_shuffled(rows, size), 1):
        optimizer.param_groups[0]["lr"] = learning_rate * min(done / _WARMUP, 1 - done)
        with mixed_precision():
            loss = loss_of(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        # The first step compiles, and is not counted.
        started = started or time.monotonic()
        before, done = done, (time.monotonic() - started) / 60 / minutes
        if int(done * _REPORTS) > int(before * _REPORTS):
            epochs, mean = step * size / rows, torch.stack(losses).mean()
            print(f"step {step}, epoch {epochs:.2f}: loss {mean:.3f}", flush=True)
            losses.clear()
        if done >= 1:
            return


def save_model(network: EsaleNetwork, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_design(folder, network.design)
    save_tensors({n: w.half() for n, w in trained_weights(network).items()}, folder / WEIGHTS)
