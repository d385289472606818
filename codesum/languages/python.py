"""Python: PEP 257 docstrings."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import tree_sitter_python
from tree_sitter import Node

from codesum.languages.base import Access, Function, Hold, Slot
from codesum.languages.comments import wrap
from codesum.languages.python_holds import RuntimeDocs
from codesum.languages.syntax import Finding, Mend, Syntax, blank, code_children, span

_COMPOUND = frozenset(
    "block if_statement elif_clause else_clause try_statement except_clause finally_clause "
    "with_statement for_statement while_statement match_statement case_clause ERROR".split()
)
_EXEMPT_DECORATORS = frozenset({"overload", "override", "setter", "deleter"})
# These act on the function only while they precede its first statement.
_LEADING_DIRECTIVE = re.compile(r"#\s*(?:type:|pylint:|pyre-|noinspection\b)")
_TOKEN = (
    rb"(?s)#[^\n]*|\"\"\"(?:\\.|.)*?\"\"\"|'''(?:\\.|.)*?'''|\"(?:\\.|[^\"\n])*\"|"
    rb"'(?:\\.|[^'\n])*'|\\\r?\n|[()\[\]{}\n]"
)
_STAR = rb"(?:[\[,:=]|\breturn|\byield|\bin) *(\*)"
_BRACKETED = rb"[(\[{](?:[^()\[\]{}]|[(\[{][^()\[\]{}]*[)\]}])*[)\]}]"


def _join_bracketed_lines(text: bytes) -> bytes:
    """Hide line breaks and comments inside brackets, where the grammar misreads a dedent."""
    depth = 0

    def replace(match: re.Match[bytes]) -> bytes:
        nonlocal depth
        token = match[0]
        depth += (token in b"([{") - (token in b")]}")
        return b" " * len(token) if depth > 0 and token[:1] in b"#\\\n" else token

    return re.sub(_TOKEN, replace, text)


WIDTH = 88
FRAMES = ["%s", "if 1:\n%s", "if 1:\n %s"]
MENDS: list[Mend] = [
    _join_bracketed_lines,
    # Type parameters, which may have defaults.
    blank(rb"\b(?:def|class|type) +\w+(\[(?:[^\[\]\n]|\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\])*\])"),
    # Unpacking in subscripts, annotations and bare tuples.
    blank(_STAR + rb"(?=[(\[])"),
    blank(_STAR + rb"(?=\w)", b"_"),  # As part of the name, a parameter's star is kept.
    # Unpacking in comprehensions.
    blank(rb"[{(]\s*(\*\*?)(?:[^,()\[\]{}]|" + _BRACKETED + rb")*?\sfor\b"),
    # The keyword moves behind the next, because a statement's indent must hold.
    lambda text: re.sub(rb"(?m)((?:^|[;:])[ \t]*)lazy( +)(import|from)\b", rb"\1\3\2    ", text),
    blank(rb"(?:\bcase|[|,(\[]) *(\+)(?=\d)"),  # A plus sign in a pattern.
]


def grammar(suffix: str) -> object:
    """Return the Python grammar."""
    return tree_sitter_python.language()


def functions(syntax: Syntax) -> Iterator[Function]:
    """Find functions and methods, but not those nested in a function."""
    return _walk(syntax, syntax.root, (), Access.PUBLIC, RuntimeDocs(syntax))


def _walk(
    syntax: Syntax, parent: Node, scope: tuple[str, ...], access: Access, runtime: RuntimeDocs
) -> Iterator[Function]:
    for outer in parent.named_children:
        if outer.type in _COMPOUND:
            yield from _walk(syntax, outer, scope, access, runtime)
            continue
        node = outer
        if outer.type == "decorated_definition":
            node = outer.child_by_field_name("definition") or outer
        if node.type not in ("class_definition", "function_definition"):
            continue
        at, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if at is None or body is None:
            continue
        name = syntax.text(at)
        own = max(access, Access.PRIVATE) if name.startswith("_") else access
        if node.type == "class_definition":
            bases = code_children(node.child_by_field_name("superclasses"))
            syntax.supertypes.setdefault(name, []).extend(
                syntax.text(base).partition("[")[0].rpartition(".")[2]
                for base in bases
                if base.type != "keyword_argument"
            )
            yield from _walk(syntax, body, (*scope, name), own, runtime)
            continue
        decorators = [
            syntax.text(code_children(child)[0]).partition("(")[0].strip()
            for child in outer.named_children
            if child.type == "decorator"
        ]
        if any(decorator.rpartition(".")[2] in _EXEMPT_DECORATORS for decorator in decorators):
            own = Access.EXEMPT
        first = next(iter(code_children(body)), None)
        doc = _docstring(syntax, first)
        code = None
        if first and doc is not None:
            found = Finding(doc)
            code = syntax.between(outer.start_byte, first.start_byte).rstrip()
            code += syntax.between(first.end_byte, outer.end_byte)
        else:
            found = _place(syntax, node, first)
            found = found._replace(hold=found.hold or runtime.hold(name, scope, decorators))
        yield syntax.function(name, at, span(outer), scope, own, found, decorators, code)


def _docstring(syntax: Syntax, statement: Node | None) -> str | None:
    if statement is None or statement.type != "expression_statement":
        return None
    if statement.child_count != 1:
        return None
    value = statement.children[0]
    while value.type == "parenthesized_expression" and code_children(value):
        value = code_children(value)[0]
    pieces = []
    for string in code_children(value) if value.type == "concatenated_string" else [value]:
        if string.type != "string":
            return None
        opening, closing = string.children[0], string.children[-1]
        if syntax.text(opening).strip("\"'").lower() not in ("", "r", "u"):
            return None
        pieces.append(syntax.between(opening.end_byte, closing.start_byte))
    return "".join(pieces).strip()


def _place(syntax: Syntax, node: Node, first: Node | None) -> Finding:
    colon = next((child for child in reversed(node.children) if child.type == ":"), None)
    if first is None or colon is None:
        return Finding(hold=Hold("has no body"))
    start, line_end = first.start_byte, syntax.line_end(colon.start_byte)
    rest = syntax.between(colon.end_byte, line_end).strip()
    if rest.startswith("\\"):
        return Finding(hold=Hold("its body continues the signature's line"))
    if start < line_end:
        return _place_in_one_liner(syntax, node, colon.end_byte, start)
    for comment in reversed(list(syntax.comments_before(start))):
        if comment.start > line_end and _LEADING_DIRECTIVE.match(comment.text):
            line_end = syntax.line_end(comment.start)
    # Formatters want a blank line between a docstring and a nested definition.
    nested = first.type.endswith("_definition")
    below = syntax.between(line_end, start)
    crowded = nested and not re.search(r"\n\s*\n", below)
    indent = syntax.indent(start).rpartition("\f")[2]
    slot = Slot(line_end + 1, indent, "", "\n\n" if crowded else "\n")
    return Finding(
        slot=slot._replace(on_blank_line=not nested and below.startswith(("\n\n", "\n\r\n")))
    )


@lru_cache(maxsize=1)
def _indent_step(syntax: Syntax) -> str:
    for block in re.finditer(rb"(?m)^\w.*:[\r\n]+([ \t]+)(\S)", syntax.bytes):
        node = syntax.root.descendant_for_byte_range(*block.span(2))
        if node and node.start_byte == block.start(2):  # And so not inside a string.
            return block[1].decode()
    return "    "


def _place_in_one_liner(syntax: Syntax, node: Node, colon_end: int, start: int) -> Finding:
    last = syntax.root.descendant_for_byte_range(syntax.line_end(start) - 1, syntax.line_end(start))
    if last and last.type == "comment":
        return Finding(hold=Hold("moving its body down would take the line's comment along"))
    indent = syntax.indent(node.start_byte) + _indent_step(syntax)
    gap = syntax.between(colon_end, start)
    if indent.endswith(gap):
        # The old gap ends the new indent, so no trailing space is left behind.
        return Finding(slot=Slot(colon_end, indent, "\n", "\n" + indent.removesuffix(gap)))
    return Finding(slot=Slot(start, indent, "\n", "\n" + indent))


def escape(text: str) -> str:
    """Return text that neither ends a docstring nor starts a doctest."""
    return re.sub(r">{3,}", ">>", re.sub(r'"{2,}', "''", text))


def render(summary: str, body: Sequence[str], width: int, inline: bool) -> list[str]:
    """Return a docstring, raw if the text holds a backslash."""
    import libcst

    opening = 'r"""' if "\\" in "".join((summary, *body)) else '"""'
    # The body holds types from the source, which may have quotes of their own.
    lines = [*wrap(opening + summary, width), *map(escape, body)]
    fits = len(lines) == 1 and not summary.endswith(('"', "\\"))
    literal = libcst.SimpleString("\n".join(lines) + ('"""' if fits else '\n"""'))
    return libcst.Module([]).code_for_node(libcst.Expr(literal)).split("\n")
