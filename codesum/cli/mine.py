from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def mine(
    repositories: Annotated[list[Path], Argument(exists=True, file_okay=False)],
    output: Annotated[Path, Option("--output", "-o", dir_okay=False, help="The JSONL to write.")],
    max_per_repository: Annotated[
        int | None, Option(min=1, help="Keep at most this many pairs from each repository.")
    ] = None,
) -> None:
    """Turn documented repositories into a JSONL corpus."""
    import gzip
    from collections import Counter

    from codesum.errors import CodesumError
    from codesum.files import replacing
    from codesum.terminal import note, plural, progress
    from codesum.training import mining
    from codesum.training.rows import is_table, row_of

    if str(output) == "-" or is_table(output):
        raise CodesumError(f"{output}: mine writes a JSONL file; name it like corpus.jsonl")
    counts: Counter[str] = Counter()
    opener = gzip.open if output.suffix == ".gz" else open
    output.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(output) as draft,
        opener(draft, "wb") as file,
        progress("Mining", len(repositories)) as advance,
    ):
        for pairs in mining.mine(repositories, max_per_repository):
            file.write("".join(map(row_of, pairs)).encode())
            counts.update(pair.function.language for pair in pairs)
            advance(1, plural(counts.total(), "pair"))
        if not counts:
            raise CodesumError("found no documented function with a usable summary")
    by_language = ", ".join(f"{count} {language}" for language, count in counts.most_common())
    note(f"Wrote {plural(counts.total(), 'pair')} to {output}: {by_language}.")
