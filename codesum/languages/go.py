"""Go: godoc comments that gofmt leaves as they are."""

import re
from collections.abc import Iterator, Sequence

import tree_sitter_go
from tree_sitter import Node

from codesum.languages.base import Access, Function, Hold
from codesum.languages.comments import (
    NEXT_LINE,
    SHARED_LINE,
    attached_lines,
    behind,
    block_text,
    is_licence,
)
from codesum.languages.syntax import Finding, Mend, Syntax, blank, code_children, span

_DIRECTIVE = re.compile(
    r"//(?:[a-z0-9]+:[a-z0-9]|(?:export|extern|line) )"
    rf"|/[/*]\s*(?:nolint\b|lint:|#nosec\b|\+[a-z]|revive:|{NEXT_LINE})"
)
_PADDING = re.compile(r"\S {2,}(?:\{|//)")
_ALIGNED = Hold("gofmt aligns it with the lines around it; put a blank line above it first")

WIDTH = 80
FRAMES = ["%s\n"]
MENDS: list[Mend] = [
    # These two when shadowed, or `new(expression)`. Given a type, they must keep their names.
    blank(
        rb"\b(new|make)\((?!\s*\**(?:\[|map\[|(?:<-\s*)?(?:chan|func|struct|interface)\b))", b"x"
    ),
    blank(rb"\b(new)\((?:\[|map\[)(?:(?:struct|interface)\{\}|[\w\[\].*])*+(?<!func)[{(]", b"x"),
    blank(rb"(?m)^func +\([^()]*\) *\w+(\[(?:[^\[\]]|\[[^\[\]]*\])*\])\("),  # A generic method.
]


def grammar(suffix: str) -> object:
    """Return the Go grammar."""
    return tree_sitter_go.language()


def functions(syntax: Syntax) -> Iterator[Function]:
    """Find functions and methods."""
    declarations = code_children(syntax.root)
    aligned = _aligned(syntax, declarations)
    for node in declarations:
        at = node.child_by_field_name("name")
        if at is None or node.type not in ("function_declaration", "method_declaration"):
            continue
        name = syntax.text(at)
        receivers = code_children(node.child_by_field_name("receiver"))
        scope = tuple(
            re.findall(r"\w+", syntax.field(receivers[0], "type"))[:1] if receivers else ()
        )
        access = Access.PUBLIC if all(n[:1].isupper() for n in (*scope, name)) else Access.PRIVATE
        if not scope and name in ("init", "main", "_"):
            access = Access.EXEMPT
        found = _find_doc(syntax, node.start_byte)
        if found.doc is None and node.start_byte in aligned:
            found = found._replace(hold=_ALIGNED)
        yield syntax.function(name, at, span(node), scope, access, found)


def _aligned(syntax: Syntax, declarations: list[Node]) -> set[int]:
    """Return where a comment would split a run of padded one-line declarations.

    gofmt would then remove the padding, and an edit may only insert.
    """
    runs: list[list[int]] = []
    previous_line = -1
    for node in declarations:
        line = syntax.line(node.start_byte)
        if line == syntax.line(node.end_byte):
            if line != previous_line + 1:
                runs.append([])
            runs[-1].append(node.start_byte)
            previous_line = line
    return {
        start
        for run in runs
        if run[1:] and _PADDING.search(syntax.between(run[0], syntax.line_end(run[-1])))
        for start in run[1:]
    }


def _find_doc(syntax: Syntax, start: int) -> Finding:
    if not syntax.starts_line(start):
        return Finding(hold=SHARED_LINE)
    comments = attached_lines(syntax, start)
    text = "\n".join(
        block_text(comment.text) if comment.text.startswith("/*") else comment.text[2:].strip()
        for comment in comments
        if not _DIRECTIVE.match(comment.text)
    ).strip()
    if is_licence(text):
        comments = []
    elif re.search(r"\w", text):
        return Finding(text)
    slot = syntax.slot_above(comments[0].start if comments else start)
    if comments and comments[0].text != "//":
        slot = slot._replace(after=f"\n{slot.indent}//\n")
    line_above = syntax.between(syntax.line_start(max(slot.offset - 1, 0)), slot.offset)
    # gofmt puts a blank line before every documented declaration.
    return Finding(slot=slot._replace(before="\n" if line_above.strip() else ""))


def escape(text: str) -> str:
    """Return text with nothing that gofmt would reflow or a tool would obey."""
    text = re.sub(r"''+|``+", '"', text)
    return re.sub(r"(?<!\S)[+#]+(?=\w)|(?<=Deprecated):+", "", text)


def render(summary: str, body: Sequence[str], width: int, inline: bool) -> list[str]:
    """Return `//` lines."""
    return behind("// ", summary, body, width)
