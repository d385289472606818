"""Merge an adapter into its backbone and convert it to CTranslate2 int8, without torch."""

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
    parts = weights.read_bytes(), stamp(backbone.glob("*.*")), Path(__file__).read_bytes()
    models = cache_folder() / "int8"
    folder = models / digest(*parts, str((design.lora_alpha, design.lora_rank))).hex()
    if not _is_whole(folder):
        from filelock import FileLock

        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(cache_folder() / "int8.lock"):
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
        if self._scale is None:
            return self.unused.pop(name).astype(np.float32)
        weight = self._base.pop(name).astype(np.float32)
        if module.endswith("_proj"):
            down, up = (self.unused.pop(f"{module}.lora_{s}.default.weight") for s in "AB")
            weight += self._scale * up.astype(np.float32) @ down.astype(np.float32)
        return weight


def _convert(design: Design, backbone: Path, weights: Path, folder: Path) -> None:
    from ctranslate2.specs import Activation, TransformerDecoderModelSpec
    from safetensors import SafetensorError

    config = backbone_config(backbone)
    heads = config["num_attention_heads"]
    key_heads = config.get("num_key_value_heads", heads)
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=_rope(config)["rope_theta"],
        num_heads_kv=None if key_heads == heads else key_heads,
    )
    try:
        merged = _MergedWeights(design, backbone, weights)
        _fill(spec.decoder, merged, config.get("tie_word_embeddings", False))
        if merged.unused:
            raise KeyError(next(iter(merged.unused)))
    except (SafetensorError, KeyError, ValueError) as error:
        raise CodesumError(f"{weights}: damaged, or not for this backbone ({error})") from error
    # The runtime is given ids, so each token's name is its number.
    spec.register_vocabulary([str(number) for number in range(config["vocab_size"])])
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))


def _fill(decoder: Any, merged: _MergedWeights, tied: bool) -> None:
    decoder.scale_embeddings = False
    decoder.embeddings.weight = merged.take("model.embed_tokens")
    decoder.projection.weight = decoder.embeddings.weight if tied else merged.take("lm_head")
    decoder.layer_norm.gamma = merged.take("model.norm")
    for number, layer in enumerate(decoder.layer):
        prefix = f"model.layers.{number}"
        attention, feed_forward = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = merged.take(f"{prefix}.input_layernorm")
        attention.linear[0].weight = np.concatenate(
            [merged.take(f"{prefix}.self_attn.{part}_proj") for part in "qkv"]
        )
        attention.linear[1].weight = merged.take(f"{prefix}.self_attn.o_proj")
        feed_forward.layer_norm.gamma = merged.take(f"{prefix}.post_attention_layernorm")
        feed_forward.linear_0.weight = merged.take(f"{prefix}.mlp.gate_proj")
        feed_forward.linear_0_noact.weight = merged.take(f"{prefix}.mlp.up_proj")
        feed_forward.linear_1.weight = merged.take(f"{prefix}.mlp.down_proj")
