"""What became of each gap, and the exit code."""

from dataclasses import dataclass
from pathlib import Path

from codesum.languages.base import Function
from codesum.repository.project import shown
from codesum.terminal import note, plural


@dataclass
class Tally:
    """Counts outcomes, and says at once why a function or a file was left alone."""

    written: int = 0
    files: int = 0
    held: int = 0
    doubtful: int = 0
    runtime_docs: int = 0
    failed: int = 0

    def hold(self, path: Path, function: Function, reason: str) -> None:
        """Record a function that is left alone for a reason other than doubt."""
        self.held += 1
        note(f"{shown(path)}:{function.line}: {function.qualified_name} held back: {reason}")

    def fail(self, path: Path, cause: str) -> None:
        """Record a file that could not be handled and stays as it was."""
        self.failed += 1
        note(f"{shown(path)}: {cause}")

    def close(self, dry_run: bool) -> None:
        """Print the counts, and the options that would write more."""
        note(
            f"{plural(self.written, 'comment')} {'proposed' if dry_run else 'written'} in "
            f"{plural(self.files, 'file')}, {self.held + self.doubtful} held back, "
            f"{plural(self.failed, 'file')} failed."
        )
        if self.doubtful:
            note(f"{self.doubtful} withheld as doubtful; --min-confidence 0 writes them.")
        if self.runtime_docs:
            note(f"{self.runtime_docs} read at run time; --include-runtime-docs writes them.")
