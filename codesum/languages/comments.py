"""Reading and writing doc comments that stand above their function."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codesum.languages.base import Hold
from codesum.languages.syntax import Comment, Finding, Syntax

_LICENCE = re.compile(
    r"^\W*(?:(?i:copyright):?\s+(?:\([cC]\)|©|\d|[A-Z])|©|\([cC]\) [A-Z\d]"
    r"|SPDX-License-Identifier|(?:Licensed|Released|Distributed) under|(?:The )?MIT Licen[cs]e)"
    r"|@(?:licen[cs]e|copyright)\b",
    re.MULTILINE,
)
_SIGNATURE_TAG = re.compile(r"@(?:param|returns?)\b")
_TAG = re.compile(r"(?<!\S)@(\w+)")
_BLOCK_MARGIN = re.compile(r"^[ \t]*\*+ ?", re.MULTILINE)
# What tools for any language read as a note on the next line.
NEXT_LINE = (
    r"[\w-]{1,30}:\s*(?:disable|ignore)-next-line|nosemgrep|(?:codeql|lgtm) ?\[|skipcq"
    r"|noinspection\b|codesum:\s*ignore"
)
SHARED_LINE = Hold("shares its line with other code, so a comment cannot stand above it")


def is_licence(text: str) -> bool:
    """Tell whether a comment is a licence header rather than a function's doc."""
    if "(b)" in text.lower():  # Then "(c)" is the next item of a list.
        text = re.sub(r"(?m)^\W*\([cC]\)", "-", text)
    return bool(_LICENCE.search(text)) and not _SIGNATURE_TAG.search(text)


def block_text(comment: str) -> str:
    """Return what a `/* */` comment says, without its frame."""
    return _BLOCK_MARGIN.sub("", comment[2:-2].strip("*")).strip()


class BlockRules(NamedTuple):
    """How a language tells a function's `/** */` doc from other comments."""

    opening: re.Pattern[str]
    # Comments that act on the next line; a new doc goes above these.
    directive: re.Pattern[str]
    # Tags that make a block describe the file, if it is no member's and has no signature's tags.
    header_tags: frozenset[str] = frozenset()
    # Blocks that describe something else wherever they stand.
    unrelated: re.Pattern[str] | None = None

    def is_about_something_else(self, text: str, on_a_member: bool) -> bool:
        """Tell whether the text of a block above a function is not that function's doc."""
        if self.unrelated and self.unrelated.search(text):
            return True
        if on_a_member or _SIGNATURE_TAG.search(text):
            return False
        return is_licence(text) or not self.header_tags.isdisjoint(_TAG.findall(text))


def find_doc_block(syntax: Syntax, start: int, inner: Iterable[int], rules: BlockRules) -> Finding:
    """Find the doc of the declaration at `start`, or the place for one.

    A doc may also stand before any `inner` offset, such as one that follows the decorators.
    """
    opening, directive = rules.opening, rules.directive
    above = list(syntax.comments_before(start))
    hold = None
    for comment in (*(c for offset in inner for c in syntax.comments_before(offset)), *above):
        if not opening.match(comment.text):
            continue
        text = block_text(comment.text)
        on_a_member = comment.attached and syntax.indent(comment.start) not in ("", " ")
        if rules.is_about_something_else(text, on_a_member):
            break
        if any(re.search(r"\w", line) and not directive.search(line) for line in text.split("\n")):
            return Finding(text)
        if comment.attached and not comment.text.startswith("/***"):
            hold = Hold("has a doc block with no description; a second block would compete with it")
    for comment in above:
        if comment.attached and directive.search(comment.text):
            same_line = syntax.line(comment.start) == syntax.line(start)
            start = comment.start if comment.starts_line or same_line else start
    return Finding(None, syntax.slot_above(start), hold)


def attached_lines(syntax: Syntax, start: int) -> list[Comment]:
    """Return the comments on the lines directly above an offset, top first."""
    if not syntax.starts_line(start):
        return []
    run = []
    for comment in syntax.comments_before(start):
        if not (comment.attached and comment.starts_line):
            break
        run.append(comment)
    return run[::-1]


def wrap(text: str, width: int, margin: str = "") -> list[str]:
    """Break text into lines at spaces only, each behind the margin."""
    room = max(width - len(margin), 30)
    lines = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
    return [margin + line for line in lines]


def behind(margin: str, summary: str, body: Sequence[str], width: int) -> list[str]:
    """Return a wrapped summary and the lines below it, each behind the margin."""
    return [*wrap(summary, width, margin), *((margin + line).rstrip() for line in body)]


def render_block(summary: str, body: Sequence[str], width: int, inline: bool) -> list[str]:
    """Return a `/** */` comment."""
    return [f"/** {summary} */"] if inline else ["/**", *behind(" * ", summary, body, width), " */"]


def without_tags(text: str) -> str:
    """Remove the marks that would make a tool read a word as a tag or a bundler hint."""
    return re.sub(r"(?<![\w@])@+(?=\S)|[@#]+(?=__)", "", text)
