"""Progress, warnings and tables. Text from files and models is shown as text."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol


def printable(text: str) -> str:
    """Spell out characters that a terminal would obey or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def note(message: str) -> None:
    """Print one line on stderr."""
    print(printable(message), file=sys.stderr)


@contextmanager
def until_pipe_closes() -> Iterator[None]:
    """End the block quietly if whatever reads stdout, such as `head`, goes away."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def plural(count: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Advance(Protocol):
    """Moves a progress bar on, and sets the text beside it."""

    def __call__(self, amount: float = 1, detail: str = "") -> None: ...


@contextmanager
def progress(description: str, total: float | None, hidden: bool = False) -> Iterator[Advance]:
    """Show a bar on stderr while the block runs, if stderr is a terminal."""
    if hidden or not sys.stderr.isatty():
        yield lambda amount=1, detail="": None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.fields[detail]}", markup=False),
    )
    console = Console(stderr=True, soft_wrap=True)
    # On the same screen, results have to be printed above the bar.
    shared = sys.stdout.isatty()
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=shared) as bar:
        task = bar.add_task(description, total=total, detail="")
        yield lambda amount=1, detail="": bar.update(task, advance=amount, detail=detail)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on stdout: a label, then right-aligned figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    figures = (Column(title, justify="right", no_wrap=True) for title in header[1:])
    table = Table(
        Column(header[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, show_edge=False
    )
    for row in rows:
        table.add_row(*(f"{c:.1f}" if isinstance(c, float) else printable(str(c)) for c in row))
    Console(markup=False, emoji=False, highlight=False).print(table)
