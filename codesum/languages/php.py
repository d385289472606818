"""PHP: PHPDoc blocks."""

import re
from collections.abc import Iterator

import tree_sitter_php
from tree_sitter import Node

from codesum.languages.base import Access, Function
from codesum.languages.comments import (
    NEXT_LINE,
    BlockRules,
    find_doc_block,
    render_block,
    without_tags,
)
from codesum.languages.syntax import Mend, Syntax, blank, code_children, span

_TYPES = frozenset(f"{kind}_declaration" for kind in ("class", "interface", "trait", "enum"))
_COMPOUND = frozenset(
    "namespace_definition compound_statement if_statement else_clause else_if_clause "
    "colon_block declare_statement try_statement catch_clause finally_clause "
    "switch_statement switch_block case_statement default_statement ERROR".split()
)
_RULES = BlockRules(
    opening=re.compile(r"/\*\*\s"),
    directive=re.compile(
        r"phpcs:ignore|@phpstan-ignore|@psalm-suppress|@codingStandardsIgnoreLine"
        rf"|@phan-suppress-next|@codeCoverageIgnore\b|@SuppressWarnings|{NEXT_LINE}"
    ),
    header_tags=frozenset({"file", "package"}),
)
_HALT = re.compile(rb"(?i)__halt_compiler\b")
_IN_CODE = rb"(?m)^(?![ \t]*(?://|#|/?\*)).*?"  # On a line that is no comment.

WIDTH = 100
FRAMES = ["<?php class _ {\n%s\n}", "<?php\n%s", "%s"]
MENDS: list[Mend] = [
    blank(_IN_CODE + rb"(?i:\b__halt_compiler)\(\);((?s:.*))"),
    # The body of a heredoc.
    blank(_IN_CODE + rb"<<< *[\"']?(\w+)[\"']?\r?\n(?![ \t]*\1\b)((?s:.*?))\n[ \t]*\1\b"),
    # Keywords as the names of constants and of trait methods.
    blank(rb"\bconst +(\w+) *=|(?m:^[ \t]*)(\w+) +as +\w[\w ]*;", b"x"),
    blank(rb"\(void\)"),
    blank(rb"\b(exit|die)\(", b"x"),  # With a named argument.
]


def grammar(suffix: str) -> object:
    """Return the grammar for PHP embedded in HTML."""
    return tree_sitter_php.language_php()


def functions(syntax: Syntax) -> Iterator[Function]:
    """Find named functions and the methods of named types."""
    return _walk(syntax, syntax.root, ())


def _walk(syntax: Syntax, parent: Node, scope: tuple[str, ...]) -> Iterator[Function]:
    for node in parent.named_children:
        if _HALT.match(syntax.bytes, node.start_byte):
            return  # The rest of the file is data.
        if node.type in _COMPOUND:
            yield from _walk(syntax, node, scope)
        elif node.type in _TYPES and (body := node.child_by_field_name("body")):
            name = syntax.field(node, "name")
            syntax.add_supertypes(name, node, ("base_clause", "class_interface_clause"))
            yield from _walk(syntax, body, (name,))
        elif node.type in ("function_definition", "method_declaration") and (
            at := node.child_by_field_name("name")
        ):
            yield _function(syntax, node, at, scope)


def _function(syntax: Syntax, node: Node, at: Node, scope: tuple[str, ...]) -> Function:
    name = syntax.text(at)
    groups = code_children(node.child_by_field_name("attributes"))
    attributes = [
        syntax.text(attribute).partition("(")[0].strip().lstrip("\\")
        for group in groups
        for attribute in code_children(group)
    ]
    head = [child for child in node.children if child.end_byte <= at.start_byte]
    private = any(syntax.text(child).lower() == "private" for child in head)
    access = Access.PRIVATE if private else Access.PUBLIC
    if (scope and name.startswith("__")) or "override" in map(str.lower, attributes):
        access = Access.EXEMPT
    inner = [child.start_byte for child in (*groups[1:], *head[1:])]
    found = find_doc_block(syntax, node.start_byte, inner, _RULES)
    return syntax.function(name, at, span(node), scope, access, found, attributes)


def escape(text: str) -> str:
    """Return text with no word that an annotation reader would act on."""
    return without_tags(text).replace("*/", "* /")


render = render_block
