"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


def _check_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise BadParameter("use auto, cpu, cuda, cuda:N or mps")
    return name


_FILES = "Selection"
_MODEL = "Model"

Paths = Annotated[list[Path] | None, Argument(help="Files or folders.", show_default=".")]
Sources = Annotated[list[Path], Argument(exists=True, help="Repositories, or JSONL or CSV files.")]
StagedOption = Annotated[
    bool,
    Option("--staged", help="Only gaps that the staged changes add.", rich_help_panel=_FILES),
]
SinceOption = Annotated[
    str | None,
    Option(metavar="REF", help="Only gaps added since the merge base.", rich_help_panel=_FILES),
]
HookOption = Annotated[
    bool,
    Option(
        "--hook",
        help="For pre-commit: --staged in a commit, --since under --from-ref, otherwise every gap.",
        rich_help_panel=_FILES,
    ),
]
PrivateOption = Annotated[
    bool, Option("--include-private", help="Private functions too.", rich_help_panel=_FILES)
]
ExcludeOption = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Leave out paths, in .gitignore syntax.", rich_help_panel=_FILES),
]
NoCacheOption = Annotated[bool, Option("--no-cache", help="Neither read nor write cached results.")]
ModelOption = Annotated[
    str | None,
    Option(
        help="esale, editsum, retrieve or a folder written by train.",
        show_default="esale",
        rich_help_panel=_MODEL,
    ),
]
IndexOption = Annotated[
    Path | None,
    Option(help="Draw prototypes from a folder written by index.", rich_help_panel=_MODEL),
]
BeamOption = Annotated[
    int | None,
    Option(min=1, max=32, help="Beam width.", show_default="the model's", rich_help_panel=_MODEL),
]
DeviceOption = Annotated[
    str, Option(callback=_check_device, help="auto, cpu, cuda or mps.", rich_help_panel=_MODEL)
]
