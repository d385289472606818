"""Prove that an edit added doc comments and did nothing else."""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node

from codesum.errors import CodesumError
from codesum.languages.base import Function, Outline
from codesum.languages.outline import outline
from codesum.languages.source import decode
from codesum.languages.syntax import COMMENT_TYPES, Syntax, span

# libcst's parser recurses natively, so a deep enough tree would end the process.
_MAX_PYTHON_DEPTH = 400
_TOO_DEEP = "nested too deeply to edit safely"
_LAYOUT = COMMENT_TYPES | {"line_continuation", "\n"}
_Span = tuple[int, int]


class Insertion(NamedTuple):
    """UTF-8 text to put at an offset, to document a function."""

    offset: int
    text: bytes
    function: Function


def spliced(text: bytes, insertions: Sequence[Insertion]) -> bytes:
    """Return text with insertions, which come in order of offset."""
    pieces: list[bytes] = []
    position = 0
    for insertion in insertions:
        pieces += text[position : insertion.offset], insertion.text
        position = insertion.offset
    return b"".join((*pieces, text[position:]))


def _require(condition: bool, breach: str) -> None:
    if not condition:
        raise CodesumError(f"left as it was: the edit would {breach}. Please report this bug")


def verify(
    before: Syntax, old: Outline, result: bytes, insertions: Sequence[Insertion]
) -> dict[Function, Function]:
    """Map each function that now counts as documented to its new record; raise on any flaw."""
    source = decode(result, before.source.suffix)
    spans, shift = [], 0
    for offset, text, _ in insertions:
        spans.append((offset + shift, offset + shift + len(text)))
        shift += len(text)
    gaps = zip((0, *(end for _, end in spans)), (*(s for s, _ in spans), None), strict=True)
    kept = b"".join(source.text[start:end] for start, end in gaps)
    _require(source.encoding == before.source.encoding, "change the file's encoding")
    _require(source.stored(kept) == before.source.raw, "change existing bytes")

    after = Syntax(source)
    new = outline(after)
    _require(not new.problem, "break the file's syntax")
    _require(_same_code(before, after, spans), "change the code")
    _require(len(old.functions) == len(new.functions), "hide a function")
    if source.language == "python":
        _check_python(before, after)

    targets = {insertion.function for insertion in insertions}
    documented = {}
    for was, now in zip(old.functions, new.functions, strict=True):
        if was not in targets:
            _require(was.doc == now.doc, "change another function's doc")
        elif now.doc is not None and now.access == was.access:
            documented[was] = now
    if source.is_machine_made():
        # Only the first comment can have become the file's header.
        documented.pop(insertions[0].function, None)
    return documented


def _is_doc(node: Node) -> bool:
    if node.type == "expression_statement":
        return [child.type for child in node.children] == ["string"]
    return node.type in COMMENT_TYPES


def _same_code(before: Syntax, after: Syntax, spans: Sequence[_Span]) -> bool:
    """Tell whether the trees differ only by docs, which between them fill the inserted spans."""
    starts = [start for start, _ in spans]
    unexplained = sum(_ink(after.bytes[start:end]) for start, end in spans)

    def is_inserted(node: Node) -> bool:
        position = bisect_right(starts, node.start_byte) - 1
        return position >= 0 and node.end_byte <= spans[position][1] and _is_doc(node)

    pending = [(before.root, after.root)]
    while pending:
        old, new = pending.pop()
        if old.type != new.type:
            return False
        same_text = before.bytes[slice(*span(old))] == after.bytes[slice(*span(new))]
        if same_text and old.descendant_count == new.descendant_count:
            continue
        kept = []
        for child in new.children:
            if is_inserted(child):
                unexplained -= _ink(after.bytes[slice(*span(child))])
            else:
                kept.append(child)
        # Which node a comment or a line break hangs from has no meaning.
        was, now = ([n for n in nodes if n.type not in _LAYOUT] for nodes in (old.children, kept))
        if not was or len(was) != len(now):
            return False
        pending += zip(was, now, strict=True)
    return unexplained == 0


def _ink(text: bytes) -> int:
    return len(text.translate(None, b" \t\r\n"))


def _is_too_deep(root: Node) -> bool:
    level = [root]
    for depth in range(_MAX_PYTHON_DEPTH):
        room = _MAX_PYTHON_DEPTH - depth
        level = [child for node in level if node.descendant_count > room for child in node.children]
    return bool(level)


def _python_error_line(syntax: Syntax) -> int | None:
    """tree-sitter accepts bad indentation. libcst is slow, but reads newer Python than this one."""
    text = syntax.between(0, len(syntax.bytes))
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        import libcst

        try:
            libcst.parse_module(text)
        except libcst.ParserSyntaxError as newer:
            return newer.raw_line
        except libcst.CSTValidationError, libcst.CSTLogicError:
            return error.lineno or 1
    except MemoryError, RecursionError:  # As a chain of thousands of `elif`s is, to Python.
        raise CodesumError(_TOO_DEEP) from None
    return None


def _check_python(before: Syntax, after: Syntax) -> None:
    if _is_too_deep(after.root):
        raise CodesumError(_TOO_DEEP)
    if _python_error_line(after):
        line = _python_error_line(before)
        _require(line is not None, "break the file's syntax")
        raise CodesumError(f"not valid Python 3 near line {line}")
