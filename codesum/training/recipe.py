"""What to train and how: defaults, then a TOML recipe, then the command's options."""

from pathlib import Path
from typing import NamedTuple

from codesum.errors import CodesumError
from codesum.summarizers.backbone import backbone_folder, is_bidirectional
from codesum.summarizers.folder import ARCHITECTURES, Design, read_design, shipped
from codesum.tables import overlay, read_toml

TASKS = ("awp", "ulm", "mlm")


class Schedule(NamedTuple):
    """The `[training]` table of a recipe. A limit of zero is no limit."""

    start: str = ""  # The model to continue from.
    seed: int = 0
    batch_size: int = 16  # For each process.
    learning_rate: float = 3e-4
    warmup: float = 0.03
    epoch_decay: float = 0.0  # Zero decays the rate linearly over the run instead.
    weight_decay: float = 0.0
    clip_norm: float = 1.0
    epochs: float = 3.0
    max_steps: int = 0
    max_minutes: float = 0.0
    validations: int = 10
    validation_rows: int = 128
    patience: int = 3
    balance: bool = False
    compile: bool = False
    # Esale
    tasks: tuple[str, ...] = TASKS
    multitask_share: float = 0.3
    freeze_encoder: bool = False
    prototype_share: float = 0.7
    description_share: float = 0.3
    # EditSum
    dropout: float = 0.3
    self_pair_share: float = 0.05  # Teaches that identical code needs no edit.


class Recipe(NamedTuple):
    """A model's design and its schedule."""

    design: Design
    schedule: Schedule


_EDITSUM_SCHEDULE = Schedule(batch_size=64, learning_rate=1e-3, clip_norm=5.0, epochs=30.0)
# Learning people's docs only with prototypes spares the plain wording that Esale falls back on.
_CONTINUED_ESALE_SCHEDULE = Schedule(tasks=(), prototype_share=1.0)
_AT_LEAST_ONE = [
    "code_tokens",
    "summary_tokens",
    "beam",
    "embedding_size",
    "hidden_size",
    "vocabulary_size",
    "batch_size",
    "validations",
    "validation_rows",
]
_SHARES = (
    "warmup",
    "epoch_decay",
    "multitask_share",
    "prototype_share",
    "description_share",
    "dropout",
    "self_pair_share",
)


def build_recipe(
    config: Path | None, arch: str | None, backbone: str | None, max_minutes: float | None
) -> Recipe:
    """Return the recipe. With no design of the user's, it continues from the shipped model."""
    table = read_toml(config) if config else {}
    model, training = table.pop("model", {}), table.pop("training", {})
    if table or not isinstance(model, dict) or not isinstance(training, dict):
        raise CodesumError(f"{config}: a recipe holds only the tables [model] and [training]")
    model |= {key: value for key, value in (("arch", arch), ("backbone", backbone)) if value}
    arch = overlay(Design(), model, config).arch
    if arch not in ARCHITECTURES:
        raise CodesumError(f"unknown architecture {arch!r}; use {' or '.join(ARCHITECTURES)}")
    if arch == "editsum" and "backbone" in model:
        raise CodesumError("EditSum has no backbone; leave out --backbone")

    keeps_shape = model.keys() <= {"arch", "beam", "code-tokens", "summary-tokens"}
    schedule = _CONTINUED_ESALE_SCHEDULE if keeps_shape else Schedule()
    schedule = _EDITSUM_SCHEDULE if arch == "editsum" else schedule
    schedule = overlay(schedule._replace(start=arch if keeps_shape else ""), training, config)
    if max_minutes is not None:
        schedule = schedule._replace(max_minutes=max_minutes)
    design = (
        Design(arch, code_tokens=100, summary_tokens=15, beam=10) if arch == "editsum" else Design()
    )
    if schedule.start:
        start = shipped(schedule.start) if schedule.start in ARCHITECTURES else Path(schedule.start)
        design, schedule = read_design(start), schedule._replace(start=str(start.resolve()))
        if design.arch != model.get("arch", design.arch):
            raise CodesumError(f"{config}: start is a model of {design.arch}, not of {arch}")
    design = overlay(design, model, config)
    if arch == "esale":
        design = _with_backbone(design, rank_chosen=bool(schedule.start) or "lora-rank" in model)
        if not design.lora_rank and "learning-rate" not in training:
            schedule = schedule._replace(learning_rate=5e-5)
    recipe = Recipe(design, schedule)
    _check(recipe, config)
    return recipe


def _with_backbone(design: Design, rank_chosen: bool) -> Design:
    if not design.backbone:
        usual = read_design(shipped("esale"))
        design = design._replace(backbone=usual.backbone, revision=usual.revision)
    if Path(design.backbone).is_dir():
        design = design._replace(backbone=str(Path(design.backbone).resolve()), revision="")
    folder = backbone_folder(design)
    if not Path(design.backbone).is_absolute():
        # The weights fit this revision only, whatever the hub serves later.
        design = design._replace(revision=folder.name)
    return design._replace(lora_rank=0) if is_bidirectional(folder) and not rank_chosen else design


def _check(recipe: Recipe, origin: Path | None) -> None:
    design, schedule = recipe
    for name, value in (design._asdict() | schedule._asdict()).items():
        low = 1 if name in _AT_LEAST_ONE else 0
        if type(value) in (int, float) and (value < low or (name in _SHARES and value > 1)):
            bounds = "between 0 and 1" if name in _SHARES else f"at least {low}"
            raise CodesumError(f"{origin}: {name.replace('_', '-')} must be {bounds}")
    if not set(schedule.tasks) <= set(TASKS):
        raise CodesumError(f"{origin}: tasks must be among {', '.join(TASKS)}")
    if design.decoder not in ("shared", "fresh"):
        raise CodesumError(f"{origin}: decoder must be shared or fresh")
    if schedule.freeze_encoder and design.decoder != "fresh":
        raise CodesumError(f'{origin}: freeze-encoder needs decoder = "fresh"')
    if not (schedule.epochs or schedule.max_steps or schedule.max_minutes):
        raise CodesumError(f"{origin}: set epochs, max-steps or max-minutes")
