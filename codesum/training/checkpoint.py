"""All that a run needs to go on, in one atomically written safetensors file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import nn
from torch.optim import Optimizer

from codesum.errors import CodesumError
from codesum.summarizers.devices import save_tensors, trained_weights

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class State:
    """Where a run stands. The step is the data position: batches depend on it alone."""

    recipe: list[dict[str, object]]
    corpus_digest: str
    processes: int
    scores_before: dict[str, float] | None = None
    step: int = 0
    seconds: float = 0.0
    validated_at: float = 0.0
    best_loss: float = float("inf")
    validations_since_best: int = 0


def save_checkpoint(folder: Path, state: State, objective: nn.Module, optimizer: Optimizer) -> None:
    """Write the weights, the optimiser's moments and the state."""
    tensors = {f"weight/{name}": value for name, value in trained_weights(objective).items()}
    for number, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"moment/{number}/{name}": value for name, value in moments.items()}
    save_tensors(tensors, folder / CHECKPOINT, {"state": json.dumps(asdict(state))})


def read_state(folder: Path) -> State:
    """Return the state in a folder's checkpoint."""
    path = folder / CHECKPOINT
    if not path.is_file():
        raise CodesumError(f"{folder}: no checkpoint to resume; the run finished or never began")
    try:
        with safe_open(path, "pt") as file:
            return State(**json.loads(file.metadata()["state"]))
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise CodesumError(f"{path}: damaged ({error})") from error


def restore(folder: Path, objective: nn.Module, optimizer: Optimizer) -> None:
    """Put a checkpoint's weights and moments back."""
    weights, saved = {}, optimizer.state_dict()
    for key, value in load_file(folder / CHECKPOINT).items():
        kind, _, name = key.partition("/")
        if kind == "weight":
            weights[name] = value
        else:
            number, _, moment = name.partition("/")
            saved["state"].setdefault(int(number), {})[moment] = value.clone()
    objective.load_state_dict(weights, strict=False)
    optimizer.load_state_dict(saved)
