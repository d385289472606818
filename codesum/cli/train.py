from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from codesum.cli import options


def train(
    sources: options.Sources,
    output: Annotated[Path, Option("--output", "-o", file_okay=False, help="The model folder.")],
    arch: Annotated[str | None, Option(help="esale (the default) or editsum.")] = None,
    backbone: Annotated[
        str | None, Option(help="Start Esale from this Hugging Face model or folder.")
    ] = None,
    config: Annotated[Path | None, Option(exists=True, dir_okay=False, help="A recipe.")] = None,
    max_minutes: Annotated[float | None, Option(min=0.001, help="Limit the training time.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue an interrupted run.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing model.")] = False,
    device: options.DeviceOption = "auto",
) -> None:
    """Train a model on corpora or repositories, by default continuing from the shipped one."""
    from codesum.errors import CodesumError
    from codesum.summarizers.base import require_torch
    from codesum.terminal import note

    require_torch("training")
    from codesum.training import run
    from codesum.training.checkpoint import read_state
    from codesum.training.recipe import build_recipe

    state = read_state(output) if resume else None
    if state:
        began_with = run.recipe_of(state).design.arch
        if arch not in (None, began_with):
            raise CodesumError(f"{output} holds a run of {began_with}, not of {arch}")
        asked = (
            build_recipe(config, began_with, backbone, max_minutes) if config or backbone else None
        )
        run.check_resumable(state, asked, max_minutes)
        if max_minutes is not None:
            state.recipe[1]["max_minutes"] = max_minutes
        recipe = run.recipe_of(state)
    else:
        run.check_output(output, overwrite)
        recipe = build_recipe(config, arch, backbone, max_minutes)
    if not run.train(sources, output, recipe, state, device):
        note(f"Interrupted. {output} holds the best weights so far; --resume continues the run.")
        raise Exit(130)
