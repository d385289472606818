"""Patterns in .gitignore syntax, with git's verdict on one file or folder."""

import re
from collections.abc import Iterable

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from codesum.errors import CodesumError


class Rules:
    """The folders above a path are not its concern: whoever walks down has asked about them.

    pathspec's own verdict mixes theirs in, which goes wrong after `*` and with `!`.
    """

    def __init__(self, lines: Iterable[str], strict: bool = False) -> None:
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in lines:
            folders_only = line.rstrip().endswith("/")
            try:
                pattern = GitIgnoreSpecPattern(line.rstrip()[:-1] if folders_only else line)
            except (ValueError, re.PatternError) as error:
                if strict:
                    raise CodesumError(f"bad exclude pattern {line!r}: {error}") from error
                continue  # git does not complain of it either.
            if pattern.regex and pattern.include is not None:
                self._rules.append((pattern.regex, pattern.include, folders_only))

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """Return the verdict of the last pattern that matches a relative path, if any does."""
        for regex, ignored, folders_only in reversed(self._rules):
            # A group is captured only where it is a folder above the path that matches.
            if (is_folder or not folders_only) and (m := regex.search(path)) and not m.lastgroup:
                return ignored
        return None
