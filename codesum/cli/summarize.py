from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from codesum.cli import options

_WINDOW = 4000


def summarize(
    file: Annotated[
        Path,
        Argument(
            exists=True, dir_okay=False, allow_dash=True, help="JSONL of {language, code}, or -."
        ),
    ],
    model: options.ModelOption = None,
    index: options.IndexOption = None,
    beam: options.BeamOption = None,
    device: options.DeviceOption = "auto",
    no_cache: options.NoCacheOption = False,
) -> None:
    """Print a JSON line of {summary, confidence} for each function, in order."""
    import json
    from itertools import batched

    from codesum.errors import CodesumError
    from codesum.summarizers.engine import Engine
    from codesum.terminal import note, progress
    from codesum.training.rows import function_of, read_rows

    engine = Engine(model or "esale", index, device, beam, not no_cache)
    rows, failed = read_rows(file, function_of), False
    for window in batched(rows, _WINDOW, strict=False):
        functions = [row for row in window if not isinstance(row, CodesumError)]
        with progress("Summarizing", len(functions)) as advance:
            summaries = iter(engine.summarize(functions, advance=advance))
        for row in window:
            if isinstance(row, CodesumError):
                # A bad row keeps its place, so that the output still lines up with the input.
                failed = True
                note(str(row))
                print(json.dumps({"summary": "", "confidence": 0.0, "error": str(row)}))
            else:
                text, confidence = next(summaries)
                print(json.dumps({"summary": text, "confidence": confidence}))
    raise Exit(2 if failed else 0)
