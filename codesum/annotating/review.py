"""`annotate --interactive`: a person decides on each proposed comment."""

import math
import re
import signal
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from pygments.lexers import get_lexer_by_name
from rich.console import Console
from rich.prompt import Prompt
from rich.syntax import Syntax
from rich.text import Text

from codesum.annotating.composer import Proposal
from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.repository.project import shown
from codesum.sections.entries import Doc
from codesum.sections.layout import comment_lines
from codesum.terminal import printable

_SHOWN_LINES = 25
_TYPED = (math.inf, math.inf)  # A person's own words have no confidence to show.
# What keys such as the arrows send where there is no line editing, as when stdout is redirected.
_KEY_CODE = re.compile(r"\x1b[\[O][\d;]*[A-Za-z~]")
_QUESTION = "[b]a[/]ccept, [b]e[/]dit, [b]t[/]ry another, [b]s[/]kip, [b]q[/]uit"


class Review:
    """Talks on stderr, so that `--diff` can still be redirected."""

    def __init__(self) -> None:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise CodesumError("--interactive needs a terminal")
        self._console = Console(stderr=True)
        self.has_quit = False
        with suppress(ImportError):
            import readline  # noqa: F401  (gives prompts line editing, in builds that have it)
        if sys.platform != "win32":
            # A closed terminal then ends the input, and what was accepted is still written.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)

    def decide(
        self,
        path: Path,
        function: Function,
        proposal: Proposal,
        threshold: float,
        alternatives: Callable[[], list[Proposal]],
        refusal: Callable[[Doc], str | None],
    ) -> Doc | None:
        """Return the doc to write, or None to leave the function alone."""

        def others(first: Proposal = proposal) -> Iterator[Proposal]:
            yield from cycle([*alternatives(), first])

        if self.has_quit:
            return None
        remaining = others()
        try:
            self._show_code(path, function)
            while True:
                self._show_proposal(function, proposal, threshold)
                choice = Prompt.ask(
                    _QUESTION, console=self._console, choices=[*"aetsq"], show_choices=False
                )
                if choice == "t":
                    proposal = next(remaining)
                elif choice == "e":
                    # Shown again before it is accepted, since escaping may change what was typed.
                    edited = self._edited(proposal.doc)
                    proposal = proposal if edited == proposal.doc else Proposal(edited, *_TYPED)
                elif choice != "a":
                    self.has_quit = choice == "q"
                    return None
                elif reason := refusal(proposal.doc):
                    self._console.print(Text(f"Not written: {reason}.", style="red"))
                else:
                    return proposal.doc
        except KeyboardInterrupt, EOFError, OSError:
            self.has_quit = True
            return None

    def _edited(self, doc: Doc) -> Doc:
        def ask(subject: str, text: str) -> str:
            # On a line of its own, since line editing redraws the answer's line from its start.
            question = Text(printable(f"{subject} (empty keeps it):") + "\n")
            return text and (_KEY_CODE.sub("", self._console.input(question)).strip() or text)

        summary = ask("summary", doc.summary or ".")
        entries = (entry._replace(text=ask(entry.subject, entry.text)) for entry in doc.entries)
        return doc._replace(summary=summary, entries=tuple(entries))

    def _highlight(self, lines: list[str], function: Function) -> None:
        code = "\n".join(printable(line.rstrip().expandtabs(4)) for line in lines)
        # The option lets PHP be highlighted with no opening tag.
        lexer = get_lexer_by_name(function.language, startinline=True)
        self._console.print(Syntax(code, lexer, theme="ansi_dark", word_wrap=True))

    def _show_code(self, path: Path, function: Function) -> None:
        place = f"{shown(path)}:{function.line} {function.qualified_name}"
        self._console.rule(Text(printable(place)), align="left")
        # The code starts after its first line's indent; Python's slot lies one level deeper.
        indent, depth = function.slot.indent if function.slot else "", len(function.scope)
        if function.language == "python":
            indent = indent[: len(indent) * depth // (depth + 1)]
        lines = textwrap.dedent(indent + function.code).split("\n")
        self._highlight(lines[:_SHOWN_LINES] + ["..."] * (len(lines) > _SHOWN_LINES), function)

    def _show_proposal(self, function: Function, proposal: Proposal, threshold: float) -> None:
        doubtful = proposal.confidence < threshold
        comment = map(printable, comment_lines(function, proposal.doc))
        self._console.print(
            Text("\n".join(["", *comment]), style="yellow" if doubtful else "green")
        )
        if math.isfinite(proposal.confidence):
            self._console.print(f"confidence {proposal.confidence:.2f}{' (doubtful)' * doubtful}")
