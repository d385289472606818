"""The command line, and the one place where failures become messages and exit codes."""

import atexit
import gc
import io
import signal
import sys
from typing import Annotated

import typer

from codesum import __version__
from codesum.cli.annotate import annotate
from codesum.cli.check import check
from codesum.cli.evaluate import evaluate
from codesum.cli.index import index
from codesum.cli.mine import mine
from codesum.cli.summarize import summarize
from codesum.cli.train import train
from codesum.errors import CodesumError, explain
from codesum.terminal import note, until_pipe_closes

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for command in (check, annotate, summarize, mine, index, train, evaluate):
    app.command()(until_pipe_closes()(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"codesum {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find undocumented functions and write their doc comments with a local model."""
    # Frequent collections free little, except in training, where a cycle may hold large tensors.
    if context.invoked_subcommand != "train":
        gc.set_threshold(50_000)


def main() -> None:
    """Run a command. Exit 0: clean or done. 1: findings. 2: could not run or handle a file."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Spares the interpreter its last collections, which free only what the system will.
    atexit.register(gc.freeze)
    # Being told to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="codesum")
    except CodesumError as error:
        note(f"codesum: {error}")
    except OSError as error:
        note(f"codesum: {f'{error.filename}: ' if error.filename else ''}{explain(error)}")
    except Exception:
        import traceback

        traceback.print_exc()
        note(f"codesum {__version__} failed. This is a bug; please report it with the text above.")
    sys.exit(2)
