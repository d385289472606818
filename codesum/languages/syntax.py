"""A parsed file, with the position questions that every language asks."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, reduce
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from codesum import languages
from codesum.languages.base import Access, Function, Hold, Slot
from codesum.languages.source import Source

COMMENT_TYPES = frozenset({"comment", "line_comment", "block_comment"})
_IGNORE = re.compile(rb"(?:#|//|/\*)\s*codesum:\s*ignore\b")
_COMMENT_RUN = rb"(?m)^[ \t]*#.*(?:\n\s*#.*){100,}"
_INDENT = re.compile(rb"[ \t\f]*")

Mend = Callable[[bytes], bytes]


def blank(pattern: bytes, filler: bytes = b" ") -> Mend:
    """Return a mend that overwrites the group that matches last, keeping every offset."""

    def overwrite(match: re.Match[bytes]) -> bytes:
        start, end = (position - match.start() for position in match.span(match.lastindex or 0))
        return match[0][:start] + filler * (end - start) + match[0][end:]

    return lambda text: re.sub(pattern, overwrite, text)


@cache
def _parser(suffix: str) -> Parser:
    return Parser(Language(languages.load(languages.BY_SUFFIX[suffix]).grammar(suffix)))


def _mended(text: bytes, mends: Sequence[Mend]) -> Iterator[bytes]:
    """Yield text with every mend, then less each in turn, since one can spoil valid code."""
    useful = [mend for mend in mends if mend(text) != text]
    for left_out in (None, *useful):
        kept = (mend for mend in useful if mend is not left_out)
        yield reduce(lambda so_far, mend: mend(so_far), kept, text)


def _first_error(node: Node) -> int:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node.start_byte


class Comment(NamedTuple):
    """A comment in the run that precedes some code."""

    start: int
    text: str
    starts_line: bool
    attached: bool  # No blank line lies between it and the code.


class Syntax:
    """A source file and its tree. Text is always cut from the source, never from a node."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.bytes = source.text
        # Filled by languages in which a method inherits the doc of the one it overrides.
        self.supertypes: dict[str, list[str]] = {}
        self.root = self._parse()
        # Whether the file holds some bytes anywhere; if not, no function need be searched for them.
        self.holds = cache(self.bytes.__contains__)

    def _parse(self) -> Node:
        parser, text = _parser(self.source.suffix), self.bytes
        if self.source.encoding == "ascii":
            text = re.sub(rb"[\x80-\xff]", b"_", text)
        if self.source.suffix == ".py" and text.count(b"#") > 500:
            # The Python grammar takes quadratic time over a long run of comment lines.
            text = re.sub(_COMMENT_RUN, lambda run: run[0].replace(b"\n", b" "), text)
        # Some grammars insist on a final newline.
        root = parser.parse(text if text.endswith(b"\n") else text + b"\n").root_node
        if root.has_error:
            # The TSX grammar reads what JavaScript's does not: keyword attributes, most of Flow.
            second = [_parser(".tsx")] if self.source.language == "javascript" else []
            for mended in _mended(text, languages.load(self.source.language).MENDS):
                for attempt in (parser, *second):
                    tree = attempt.parse(mended + b"\n").root_node
                    if not tree.has_error:
                        return tree
                    # An earlier error is one that a mend removed, or made; the later one is real.
                    root = max(root, tree, key=_first_error)
        return root

    def error_line(self) -> int | None:
        """Return the line of the first syntax error, if there is one."""
        return self.line(_first_error(self.root)) if self.root.has_error else None

    def text(self, node: Node | None) -> str:
        """Return a node's source text, or nothing for no node."""
        return self.between(node.start_byte, node.end_byte) if node else ""

    def field(self, node: Node, name: str) -> str:
        """Return the source text of a node's field."""
        return self.text(node.child_by_field_name(name))

    def between(self, start: int, end: int) -> str:
        """Return the source text between two offsets."""
        return self.bytes[start:end].decode(errors="replace")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, io.BytesIO(self.bytes + b"\n")))]

    def line(self, offset: int) -> int:
        """Return the number of the line that holds an offset, from 1."""
        return min(bisect_right(self._line_starts, offset), len(self._line_starts) - 1)

    def line_start(self, offset: int) -> int:
        """Return the offset at which the line that holds an offset starts."""
        return self._line_starts[self.line(offset) - 1]

    def line_end(self, offset: int) -> int:
        """Return the offset of the newline that ends the line that holds an offset."""
        return self._line_starts[self.line(offset)] - 1

    def indent(self, offset: int) -> str:
        """Return the white space that starts the line that holds an offset."""
        match = _INDENT.match(self.bytes, self.line_start(offset))
        return match[0].decode() if match else ""

    def starts_line(self, offset: int) -> bool:
        """Tell whether only white space precedes an offset on its line."""
        return bool(_INDENT.fullmatch(self.bytes, self.line_start(offset), offset))

    def add_supertypes(self, name: str, node: Node, clauses: Sequence[str]) -> None:
        """Record the simple names in a type's `extends` and `implements` clauses."""
        text = " ".join(self.text(child) for child in node.named_children if child.type in clauses)
        text = re.sub(r"<[^<>]*(?:<[^<>]*>[^<>]*)*>", "", text)
        self.supertypes.setdefault(name, []).extend(re.findall(r"\b[A-Z]\w*(?![\w.\\])", text))

    def comments_before(self, offset: int) -> Iterator[Comment]:
        """Yield the comments between an offset and the code before it, nearest first."""
        attached = True
        while True:
            end = offset
            while end and self.bytes[end - 1] in b" \t\f\r\n":
                end -= 1
            node = self.root.descendant_for_byte_range(end - 1, end) if end else None
            if node is None or node.type not in COMMENT_TYPES:
                return
            attached = attached and self.bytes.count(b"\n", end, offset) < 2
            offset = node.start_byte
            yield Comment(offset, self.between(offset, end), self.starts_line(offset), attached)

    def slot_above(self, offset: int) -> Slot:
        """Return the slot on the line above an offset, or inline if code precedes it."""
        if not self.starts_line(offset):
            return Slot(offset, "", "", " ", inline=True)
        indent = self.indent(offset).rpartition("\f")[2]
        return Slot(offset - len(indent), indent, "", "\n")

    def function(
        self,
        name: str,
        at: Node,
        span: tuple[int, int],
        scope: tuple[str, ...],
        access: Access,
        found: Finding,
        decorators: Sequence[str] = (),
        code: str | None = None,
    ) -> Function:
        """Build the record of the function that fills `span` and is named `at` a node."""
        offset = at.start_byte
        if self.holds(b"codesum:") and self._is_ignored(span[0], offset):
            access = Access.EXEMPT
        return Function(
            language=self.source.language,
            name=name,
            code=self.between(*span) if code is None else code,
            scope=scope,
            doc=found.doc,
            line=self.line(offset),
            column=self._column(offset),
            access=access,
            decorators=tuple(decorators),
            slot=found.slot,
            hold=found.hold,
        )

    def _column(self, offset: int) -> int:
        width = offset - self.line_start(offset)
        # Decoding a huge line once for each function on it would take quadratic time.
        return 1 + (len(self.between(offset - width, offset)) if width < 2000 else width)

    def _is_ignored(self, start: int, name: int) -> bool:
        above = (
            c.text.encode() for c in self.comments_before(start) if c.attached and c.starts_line
        )
        return any(map(_IGNORE.search, (self.bytes[start : self.line_end(name)], *above)))


class Finding(NamedTuple):
    """A function's doc or, if it has none, where one goes and any reason not to write it."""

    doc: str | None = None
    slot: Slot | None = None
    hold: Hold | None = None


def code_children(node: Node | None) -> list[Node]:
    """Return a node's named children other than comments."""
    return [c for c in node.named_children if c.type not in COMMENT_TYPES] if node else []


def span(node: Node) -> tuple[int, int]:
    """Return the offsets at which a node starts and ends."""
    return node.start_byte, node.end_byte
