"""Merge an adapter into its backbone and convert it to an int8 graph, without torch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from codesum.errors import CodesumError
from codesum.files import cache_folder
from codesum.repository.cache import digest, stamp
from codesum.summarizers.backbone import backbone_config
from codesum.summarizers.folder import Design
from codesum.terminal import note

GRAPHS = ("early.onnx", "late.onnx", "shortcut.onnx")
EMBEDDINGS = "embeddings.npy"
_KEPT_CONVERSIONS = 4
_SIZES = "sizes"


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    older = {"rope_theta": config.get("rope_theta", 10_000)} | (config.get("rope_scaling") or {})
    return config.get("rope_parameters") or older


def is_convertible(backbone: Path) -> bool:
    """Tell whether a backbone is a plain Llama, as SmolLM2 is."""
    config = backbone_config(backbone)
    if (
        config.get("model_type") != "llama"
        or config.get("attention_bias")
        or config.get("mlp_bias")
    ):
        return False
    head = config["hidden_size"] // config["num_attention_heads"]
    rope = _rope(config)
    plain_rope = rope.get("rope_type", rope.get("type", "default")) == "default"
    return plain_rope and config.get("head_dim", head) == head and config["hidden_act"] == "silu"


def _sizes(folder: Path) -> str:
    return str(sorted((f.name, f.stat().st_size) for f in folder.iterdir() if f.name != _SIZES))


def _is_whole(folder: Path) -> bool:
    return (folder / _SIZES).is_file() and (folder / _SIZES).read_bytes() == _sizes(folder).encode()


def converted(design: Design, backbone: Path, weights: Path) -> Path:
    """Return the converted model in the user's cache, making it if need be."""
    code = (Path(__file__).with_name(name) for name in ("conversion.py", "int8_graph.py"))
    parts = weights.read_bytes(), stamp(backbone.glob("*.*")), *map(Path.read_bytes, code)
    shape = design.lora_alpha, design.lora_rank, design.prompt_layers
    models = (cache_folder() / "int8").resolve()
    folder = models / digest(*parts, str(shape)).hex()
    if not _is_whole(folder):
        from filelock import FileLock

        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(models.with_suffix(".lock")):
            if not _is_whole(folder):
                note("Preparing the model for this machine. This happens once.")
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                _convert(design, backbone, weights, folder)
                (folder / _SIZES).write_text(_sizes(folder))
                by_age = sorted(models.iterdir(), key=lambda path: path.stat().st_mtime)
                for stale in by_age[:-_KEPT_CONVERSIONS]:
                    shutil.rmtree(stale, ignore_errors=True)
    return folder


class _MergedWeights:
    """A backbone's weights in float32, with what training changed applied."""

    def __init__(self, design: Design, backbone: Path, weights: Path) -> None:
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
        from safetensors.numpy import load_file

        self._base: dict[str, np.ndarray] = {}
        for shard in backbone.glob("*.safetensors"):
            self._base |= load_file(shard)
        self.unused = {n.removeprefix("backbone."): w for n, w in load_file(weights).items()}
        self._scale = design.lora_alpha / design.lora_rank if design.lora_rank else None

    def take(self, module: str) -> np.ndarray:
        name = f"{module}.weight"
        if self._scale is None or module == "shortcut":
            return self.unused.pop(name).astype(np.float32)
        weight = self._base.pop(name).astype(np.float32)
        if module.endswith("_proj"):
            down, up = (self.unused.pop(f"{module}.lora_{s}.default.weight") for s in "AB")
            weight += self._scale * up.astype(np.float32) @ down.astype(np.float32)
        return weight


def _convert(design: Design, backbone: Path, weights: Path, folder: Path) -> None:
    from safetensors import SafetensorError

    from codesum.summarizers.int8_graph import write_graph

    config = backbone_config(backbone)
    try:
        merged = _MergedWeights(design, backbone, weights)
        write_graph(config, _rope(config)["rope_theta"], design.prompt_layers, merged.take, folder)
        if merged.unused:
            raise KeyError(next(iter(merged.unused)))
    except (SafetensorError, KeyError, ValueError) as error:
        raise CodesumError(f"{weights}: damaged, or not for this backbone ({error})") from error
