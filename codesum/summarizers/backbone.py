"""The pretrained network under Esale: a local folder, or one download from Hugging Face."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from codesum.errors import CodesumError
from codesum.summarizers.folder import Design
from codesum.terminal import note

_REQUIRED = ("config.json", "tokenizer.json")
_PATTERNS = ["config.json", "tokenizer*.json", "special_tokens_map.json", "model*.safetensors*"]
_LONGEST_WAIT = 86_400  # Seconds.


def _is_complete(folder: Path) -> bool:
    return all((folder / name).is_file() for name in _REQUIRED) and any(
        folder.glob("*.safetensors")
    )


def backbone_folder(design: Design) -> Path:
    """Return the backbone's folder. The network is used only if it is not on disk yet."""
    folder = Path(design.backbone)
    if not folder.is_absolute():
        folder = _from_hub(design.backbone, design.revision or None)
    if not _is_complete(folder):
        raise CodesumError(
            f"backbone {design.backbone} must hold {', '.join(_REQUIRED)} and safetensors weights"
        )
    return folder


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants

    # A commit's place in the hub's cache is documented, and the client is slow to import.
    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if revision and _is_complete(pinned := repository / "snapshots" / revision):
        return pinned
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str) and _is_complete(Path(cached).parent):
            return Path(cached).parent
    from huggingface_hub import snapshot_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # Users of slow mirrors set these to years, which overflows the client's socket timer.
    for setting in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, setting, min(getattr(constants, setting), _LONGEST_WAIT))
    note(f"Downloading {name}. This happens once; your code is not sent anywhere.")
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_PATTERNS))
    # The hub client raises its HTTP library's errors as well as its own.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise CodesumError(
            f"could not download {name} ({cause}). Check the name, the connection, HTTPS_PROXY "
            f"and HF_HUB_OFFLINE, then run again; or copy {constants.HF_HUB_CACHE} from a "
            "machine on which codesum has run"
        ) from error


def backbone_config(folder: Path) -> dict[str, Any]:
    """Return a backbone's configuration."""
    return json.loads((folder / "config.json").read_bytes())


def is_bidirectional(folder: Path) -> bool:
    """Tell whether a backbone is of the RoBERTa family, as UniXcoder and CodeBERT are."""
    return "roberta" in backbone_config(folder).get("model_type", "")
