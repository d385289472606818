"""The one extractor that `check`, `annotate`, `mine` and `summarize` share."""

import re
import zlib
from collections.abc import Iterator

from codesum import languages
from codesum.errors import CodesumError
from codesum.languages.base import Function, Outline
from codesum.languages.source import Source, decode
from codesum.languages.syntax import COMMENT_TYPES, Syntax


def outline_of(raw: bytes, suffix: str) -> Outline:
    """Outline a file's bytes. Generated and minified files have no functions."""
    try:
        source = decode(raw, suffix)
    except CodesumError as error:
        return Outline([], {}, str(error))
    return Outline([], {}) if source.is_machine_made() else outline(Syntax(source))


def outline(syntax: Syntax) -> Outline:
    """Outline a parsed file."""
    try:
        found = languages.load(syntax.source.language).functions(syntax)
        functions = sorted(found, key=lambda function: (function.line, function.column))
    except RecursionError:
        return Outline([], {}, "nested too deeply to read")
    file = zlib.crc32(syntax.bytes)
    functions = [function._replace(place=(file, n)) for n, function in enumerate(functions)]
    return Outline(functions, syntax.supertypes, _problem(syntax, functions))


def _comment_ended_by_cr(syntax: Syntax) -> int | None:
    """Most compilers end a line comment at a CR, where a grammar may read on over code."""
    for found in re.finditer(rb"\r[ \t]*\S", syntax.bytes):
        node = syntax.root.descendant_for_byte_range(*found.span())
        is_block = node and syntax.bytes.startswith(b"/*", node.start_byte)
        if node and node.type in COMMENT_TYPES and not is_block:
            return syntax.line(found.start())
    return None


def _problem(syntax: Syntax, functions: list[Function]) -> str | None:
    if line := _comment_ended_by_cr(syntax):
        return f"line {line} ends in a bare CR; save it with LF or CRLF line endings"
    line = syntax.error_line()
    marker = b"\n=======" in syntax.bytes and re.search(rb"(?m)^<{7} ", syntax.bytes)
    # Ruby's grammar can take a conflict marker for a heredoc and see no error.
    if marker and (line or syntax.source.suffix == ".rb"):
        return f"unresolved merge conflict at line {syntax.line(marker.start())}"
    if line:
        return f"syntax error near line {line}, so the file was not fully checked"
    for function in functions:
        if "\ufffd" in function.name:
            return f"the name on line {function.line} is not UTF-8; save the file as UTF-8"
    return None


def framed(language: str, code: str) -> Iterator[Syntax]:
    """Parse a function that has no file around it, in each place where it might stand."""
    suffixes = languages.SUFFIXES[language][:1]
    if languages.family(language) == "javascript":
        suffixes = (".js", ".ts", ".tsx")
    for suffix in suffixes:
        for frame in languages.load(language).FRAMES:
            text = (frame % code).encode(errors="replace")
            yield Syntax(Source(suffix, text, text, "utf-8"))


def bare_function(language: str, code: str) -> Function:
    """Read one function given with no file around it, as corpora give them."""
    best = None
    for found in map(outline, framed(language, code)):
        if found.functions and not found.problem:
            return _unframed(found.functions[0], language)
        best = best or next(iter(found.functions), None)
    if best:
        # Error recovery may have cut the function short.
        return _unframed(best if best.doc else best._replace(code=code), language)
    called = re.search(r"\b(?!func\b|function\b)(\w+) ?\(", code[:1000])
    return Function(language, called[1] if called else "", code)


def _unframed(function: Function, language: str) -> Function:
    code = function.code.removeprefix("module.exports = ")
    anonymous = function.name == "default" and languages.family(language) == "javascript"
    scope = tuple(name for name in function.scope if name != "_")
    return Function(language, "" if anonymous else function.name, code, scope, function.doc)
