from pathlib import Path
from typing import Annotated

from typer import Option

from codesum.cli import options


def index(
    sources: options.Sources,
    output: Annotated[Path, Option("--output", "-o", file_okay=False, help="The index folder.")],
) -> None:
    """Build a Whoosh index of documented functions, for --index."""
    from codesum.retrieval.store import write_index
    from codesum.terminal import note, plural
    from codesum.training.rows import pairs_from

    count = write_index(pairs_from(sources), output)
    note(f"Indexed {plural(count, 'function')}. Use them with: codesum annotate --index {output}")
