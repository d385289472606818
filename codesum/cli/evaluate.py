from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from codesum.cli import options

Format = Literal["text", "json"]


def evaluate(
    sources: Annotated[
        list[Path],
        Argument(exists=True, help="Corpora, or repositories to hide a third of the docs in."),
    ],
    output_format: Annotated[Format, Option(help="How to print the scores.")] = "text",
    limit: Annotated[
        int | None, Option(min=1, help="Score at most this many functions of each source.")
    ] = None,
    no_prototypes: Annotated[
        bool, Option("--no-prototypes", help="Hide a repository's other docs too.")
    ] = False,
    model: options.ModelOption = None,
    index: options.IndexOption = None,
    beam: options.BeamOption = None,
    device: options.DeviceOption = "auto",
    no_cache: options.NoCacheOption = False,
) -> None:
    """Score a model's summaries against those that the code's authors wrote."""
    import json

    from codesum.summarizers.engine import Engine
    from codesum.terminal import print_table
    from codesum.training import evaluation

    engine = Engine(model or "esale", index, device, beam, not no_cache)
    result = evaluation.evaluate(sources, engine, limit, prototypes=not no_prototypes)
    if output_format == "json":
        print(json.dumps(result._asdict()))
        return
    rows = [(name, *scores.values()) for name, scores in result.scores.items()]
    header = (f"{result.functions} functions", *result.name_baseline)
    print_table(header, [*rows, ("name alone", *result.name_baseline.values())])
