"""A model folder: JSON and safetensors, so that loading one runs no code."""

import json
from pathlib import Path
from typing import NamedTuple

from codesum.errors import CodesumError
from codesum.files import replacing
from codesum.tables import overlay, read_versioned

FORMAT = 1
MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
INDEX = "index"
CRITIC = "critic.safetensors"
CALIBRATION = "confidence.json"
ARCHITECTURES = ("esale", "editsum")


class Design(NamedTuple):
    """The shape of a model: all that is needed, beside its weights, to run it."""

    arch: str = "esale"
    code_tokens: int = 88
    summary_tokens: int = 32
    beam: int = 1
    # Esale
    backbone: str = ""
    revision: str = ""
    decoder: str = "shared"
    lora_rank: int = 32  # Zero trains every weight.
    lora_alpha: float = 32.0
    prompt_layers: int = 0  # The layers that a prompt's tokens pass through. Zero is all.
    # EditSum
    embedding_size: int = 300
    hidden_size: int = 512
    vocabulary_size: int = 50_000
    shared_words: bool = False


def shipped(name: str) -> Path:
    """Return a file or folder under models/, in a wheel or in a checkout."""
    package = Path(__file__).parents[1]
    return (package if (package / "models").is_dir() else package.parent) / "models" / name


def read_design(folder: Path) -> Design:
    """Return the design of the model in a folder."""
    path = folder / MANIFEST
    design = overlay(Design(), read_versioned(path, "a model", FORMAT), path)
    if design.arch not in ARCHITECTURES:
        raise CodesumError(f"{path}: unknown architecture {design.arch!r}")
    return design


def write_design(folder: Path, design: Design) -> None:
    """Write a model's manifest."""
    table = {key.replace("_", "-"): value for key, value in design._asdict().items()}
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps({"format": FORMAT, **table}, indent=2) + "\n")
