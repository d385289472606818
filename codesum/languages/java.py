"""Java: Javadoc."""

import html
import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Node

from codesum.languages.base import Access, Function
from codesum.languages.comments import (
    NEXT_LINE,
    BlockRules,
    attached_lines,
    find_doc_block,
    render_block,
)
from codesum.languages.syntax import Finding, Mend, Syntax, blank, span

_TYPES = frozenset(
    f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")
)
_METHODS = frozenset(
    {"method_declaration", "constructor_declaration", "compact_constructor_declaration"}
)
_HERITAGE = ("superclass", "super_interfaces", "extends_interfaces")
_PATTERN = rb"[\w\s.,?<>()\[\]]{0,300}?"
_RULES = BlockRules(
    opening=re.compile(r"/\*\*(?!/)"),
    directive=re.compile(NEXT_LINE + r"|SUPPRESS CHECKSTYLE"),
)

WIDTH = 100
FRAMES = ["class _ {\n%s\n}"]
MENDS: list[Mend] = [
    blank(rb"(@[\w.]+(?:\([^()]*\))?)\s*\.\.\."),  # An annotation on varargs.
    blank(rb"\bimport (module) "),
    blank(rb"(?<=[\da-fA-F])_{2,}(?=[\da-fA-F])", b"0"),  # In a number.
    blank(rb"\b(?:case|instanceof) +(final |(?:\w+\.)+(?=\w+\())"),  # Patterns.
    blank(rb"[(,]\s*((?:[A-Z]\w*\.)+)(?=[A-Z]\w*\()"),
    blank(rb"\bcase +(%b\b_\b%b)(?=\s+when\b|\s*(?:->|:))" % (_PATTERN, _PATTERN), b"x"),
    blank(rb"(?<![\w.])(this|super)\s*\(", b"x"),  # Statements before a constructor call.
]


def grammar(suffix: str) -> object:
    """Return the Java grammar."""
    return tree_sitter_java.language()


def functions(syntax: Syntax) -> Iterator[Function]:
    """Find the methods and constructors of named types that are not local."""
    return _walk(syntax, syntax.root, (), Access.PUBLIC, public_by_default=False)


def _walk(
    syntax: Syntax, parent: Node, scope: tuple[str, ...], access: Access, public_by_default: bool
) -> Iterator[Function]:
    for node in parent.named_children:
        if node.type in ("enum_body_declarations", "ERROR"):
            yield from _walk(syntax, node, scope, access, public_by_default)
        at = node.child_by_field_name("name")
        if at is None or not (node.type in _TYPES or node.type in _METHODS):
            continue
        name = syntax.text(at)
        modifiers = node.children[0].children if node.children[0].type == "modifiers" else []
        keywords = {modifier.type for modifier in modifiers}
        if node.type in _TYPES:
            own = max(access, Access.PRIVATE) if "private" in keywords else access
            syntax.add_supertypes(name, node, _HERITAGE)
            if body := node.child_by_field_name("body"):
                is_interface = body.type in ("interface_body", "annotation_type_body")
                yield from _walk(syntax, body, (*scope, name), own, is_interface)
            continue
        annotations = [syntax.field(m, "name") for m in modifiers if m.type.endswith("annotation")]
        visible = keywords & {"public", "protected"} or (
            public_by_default and "private" not in keywords
        )
        own = access if visible else max(access, Access.PRIVATE)
        if {"Override", "java.lang.Override"}.intersection(annotations):
            own = Access.EXEMPT
        found = _find_doc(syntax, node, modifiers)
        yield syntax.function(name, at, span(node), scope, own, found, annotations)


def _find_doc(syntax: Syntax, node: Node, modifiers: list[Node]) -> Finding:
    # javadoc ignores a doc below an annotation, but its author has documented the method.
    inner = [child.start_byte for child in (*modifiers[1:], *node.children[1:3])]
    for start in (node.start_byte, *inner) if syntax.holds(b"///") else ():
        above = attached_lines(syntax, start)
        markdown = [line.text[3:].strip() for line in above if re.match(r"///(?!/)", line.text)]
        if re.search(r"\w", "".join(markdown)):
            return Finding("\n".join(markdown))
    return find_doc_block(syntax, node.start_byte, inner, _RULES)


def escape(text: str) -> str:
    """Return HTML in ASCII, since the compiler's source encoding is unknown."""
    text = html.escape(text, quote=False).replace("@", "&#64;").replace("*/", "*&#47;")
    text = text.replace("\\u", "&#92;u").encode("ascii", "xmlcharrefreplace").decode()
    return re.sub(r"`([\w.()\[\] -]+)`", r"{@code \1}", text)


render = render_block
