"""JavaScript and TypeScript, with JSX: JSDoc."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from codesum.languages.base import Access, Function
from codesum.languages.comments import (
    NEXT_LINE,
    BlockRules,
    find_doc_block,
    render_block,
    without_tags,
)
from codesum.languages.syntax import COMMENT_TYPES, Mend, Syntax, blank, code_children

_DECLARED = frozenset({"function_declaration", "generator_function_declaration"})
_FUNCTIONS = _DECLARED | {"function_expression", "generator_function", "arrow_function"}
_SIGNATURES = frozenset({"function_signature", "method_signature", "abstract_method_signature"})
_CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
_TRANSPARENT = frozenset({"parenthesized_expression", "as_expression", "satisfies_expression"})
_COMPOUND = frozenset(
    "statement_block if_statement else_clause try_statement catch_clause finally_clause "
    "ERROR".split()
)
_COMPONENT_WRAPPER = re.compile(r"(?:React\.)?(?:memo|forwardRef)|observer")
_EXPORTS = ("module.exports", "exports")
_TYPE_ARGUMENTS = rb"<(?:=>|// .*|[^<>`]|" * 6 + rb"(?!)" + rb")++>" * 6  # Nested up to six deep.
_RULES = BlockRules(
    opening=re.compile(r"/\*\*(?![*/])"),
    directive=re.compile(
        r"(?:lint|rome)-(?:disable-next-line|ignore)\b(?!-file)"
        r"|@ts-(?:ignore|expect-error)|\$Flow[A-Z]|(?:istanbul|[cv]8|node:coverage) ignore (?!file)"
        r"|(?:prettier|biome|deno-fmt|dprint)-ignore\b(?!-(?:all|file))|[@#]__[A-Z_]+__"
        rf"|{NEXT_LINE}"
    ),
    header_tags=frozenset(
        "file fileoverview overview packageDocumentation module flow jsx jsxFrag jsxImportSource "
        "jsxRuntime".split()
    ),
    unrelated=re.compile(
        r"(?m)@callback\b|@typedef \{[Ff]unction\}"
        r"|\A(?![\s\S]*@(?:param|return))[\s\S]*(?:@typedef|^[ \t]*@import)\b"
        r"|\A(?:eslint|globals?|jshint)[ -][a-z]+[-:,]"
    ),
)

WIDTH = 80
FRAMES = ["%s", "module.exports = %s", "class _ {\n%s\n}", "module.exports = {\n%s\n}"]
MENDS: list[Mend] = [
    blank(rb"\bexport\s+(type)\s+\*"),
    blank(rb"[<,\n][ \t]*((?:in\s+out|in|out)\s+)(?=[A-Z]\w*\s*(?:[,>=]|extends\b))"),  # Variance.
    lambda text: text.replace(b"&", b"|"),  # Bare in JSX; elsewhere the two parse alike.
    blank(rb"(\bimport\(\s*[\"'][^\"'\n]*[\"']\s*\))(?=\s*[.>])", b"x"),  # Import types.
    blank(rb"\bfrom\s*[\"'][^\"'\n]*[\"'] *((?:with|assert)\s*\{[^{}]*\})"),
    # Keywords used as names.
    blank(rb"\b(using|abstract|accessor|unique)\b(?!\s+[\w$#\[*\"'])", b"x"),
    blank(rb"[\[,]\s*(any|boolean|never|number|object|string|symbol|unknown)(?=\??:)", b"x"),
    blank(rb"(?m)^[ \t]*(in)(?:stanceof)?(?=[\d_$]|\??:)", b"x"),
    blank(rb"\b(?:let|const|var) +(as)\b|(?m:^[ \t]*)(as) ?[=.]", b"x"),
    blank(rb"\babstract +(override) "),
    blank(rb"\\[\\`n$ux]"),  # Escapes in a template literal type, or in a raw template.
    lambda text: re.sub(rb"\baccessor(?= +[\w#])", b"readonly", text),
    blank(rb"[\w)](" + _TYPE_ARGUMENTS + rb")`"),  # On a template's tag.
    blank(rb"(?m)^[ \t]+(" + _TYPE_ARGUMENTS + rb")\("),  # On a call signature after no semicolon.
    blank(rb"\bimport +(defer(?= +\*)|source(?= +[\w$]+ +from\b))"),
    blank(rb"\b(import\.(?:defer|source))\(", b"x"),
]


def grammar(suffix: str) -> object:
    """Return the grammar by suffix, because `<T>x` is a cast in one and JSX in the others."""
    if "ts" not in suffix:
        import tree_sitter_javascript

        return tree_sitter_javascript.language()
    import tree_sitter_typescript as typescript

    return typescript.language_tsx() if suffix == ".tsx" else typescript.language_typescript()


def functions(syntax: Syntax) -> list[Function]:
    """Find top-level functions and class members; an overload set is one function."""
    merged: list[Function] = []
    first: Function | None = None  # Of an overload set that still lacks its body.
    for function, is_signature in _Reader(syntax).statements(syntax.root, (), Access.PUBLIC):
        if first and first.qualified_name == function.qualified_name:
            # The doc stands above the first signature, so its sections must name those parameters.
            same = _parameter_names(first) == _parameter_names(function)
            code = function.code if same else f"{first.code}\n{function.code}"
            merged[-1] = first._replace(code=code, doc=merged[-1].doc or function.doc)
        else:
            merged.append(first := function)
        first = first if is_signature else None
    return merged


def _parameter_names(function: Function) -> list[str]:
    return re.findall(r"(?:^|,)\W*([\w$]+)", function.parameter_text)


# Each function, and whether it is a signature with no body.
_Found = Iterator[tuple[Function, bool]]


class _Reader:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax

    def statements(self, parent: Node, scope: tuple[str, ...], access: Access) -> _Found:
        for statement in parent.named_children:
            if statement.type in _COMPOUND:
                yield from self.statements(statement, scope, access)
                continue
            node: Node | None = statement
            if statement.type == "export_statement":
                field = statement.child_by_field_name
                node = field("declaration") or field("value")
                if node is None and any(child.type == "=" for child in statement.children):
                    node = code_children(statement)[-1]
            elif statement.type == "expression_statement":
                node = next(iter(code_children(statement)), None)
            if node:
                yield from self._statement(statement, node, scope, access)

    def _statement(
        self, statement: Node, node: Node, scope: tuple[str, ...], access: Access
    ) -> _Found:
        starts = [statement.start_byte, node.start_byte]
        if node.type in ("lexical_declaration", "variable_declaration"):
            for position, declarator in enumerate(code_children(node)):
                at, value = map(declarator.child_by_field_name, ("name", "value"))
                own = [declarator.start_byte] if position else [*starts, declarator.start_byte]
                if at and value and at.type == "identifier":
                    yield from self._value(self._syntax.text(at), at, value, own, scope, access)
        elif node.type == "assignment_expression":
            yield from self._assignment(node, starts, scope, access)
        elif node.type in ("internal_module", "module"):
            if body := node.child_by_field_name("body"):
                yield from self.statements(body, (*scope, self._syntax.field(node, "name")), access)
        elif node.type == "interface_declaration":
            # Its methods are never gaps, but their docs are inherited.
            name, body = self._syntax.field(node, "name"), node.child_by_field_name("body")
            self._syntax.add_supertypes(name, node, ("extends_type_clause",))
            members = self._members(body, (*scope, name), Access.EXEMPT)
            yield from ((function, False) for function, _ in members)
        elif statement.type == "expression_statement":
            yield from self._wrapped(node, scope)
        else:
            yield from self._exported(node, starts, scope, access)

    def _exported(
        self, value: Node, starts: list[int], scope: tuple[str, ...], access: Access
    ) -> _Found:
        """Read a value that goes by its own name, or by `default` if it has none."""
        value = _unwrapped(value)
        if value.type == "object":
            yield from self._members(value, scope, access)
        else:
            at = self._component(value).child_by_field_name("name")
            name = self._syntax.text(at) or "default"
            yield from self._value(name, at or value, value, starts, scope, access)

    def _assignment(
        self, node: Node, starts: list[int], scope: tuple[str, ...], access: Access
    ) -> _Found:
        left, value = map(node.child_by_field_name, ("left", "right"))
        if left is None or value is None:
            return
        target = self._syntax.text(left)
        owner, _, name = target.rpartition(".")
        at = left.child_by_field_name("property") or left
        if target in _EXPORTS:
            yield from self._exported(value, starts, scope, access)
        elif name == "prototype" and value.type == "object":
            yield from self._members(value, (*scope, owner), access)
        elif left.type in ("identifier", "member_expression"):
            if owner and owner not in _EXPORTS:
                scope = (*scope, owner.removesuffix(".prototype"))
            # `window.onload = ...` and its like install a callback.
            own = Access.EXEMPT if owner and re.fullmatch(r"on[a-z]+", name) else access
            yield from self._value(name, at, value, starts, scope, own)

    def _value(
        self,
        name: str,
        at: Node,
        value: Node,
        starts: list[int],
        scope: tuple[str, ...],
        access: Access,
        decorators: Sequence[str] = (),
    ) -> _Found:
        """Read whatever is bound to a name. Its doc goes at the first of `starts`."""
        value = _unwrapped(value)
        if name.startswith(("_", "#")):
            access = max(access, Access.PRIVATE)
        if (
            self._component(value).type in _FUNCTIONS
            or value.type in _SIGNATURES
            or value.type == "method_definition"
        ):
            syntax = self._syntax
            inner = [*starts[1:], value.start_byte]
            found = find_doc_block(syntax, starts[0], inner, _RULES)
            extent = (starts[0], value.end_byte)
            function = syntax.function(name, at, extent, scope, access, found, decorators)
            yield function, value.type in _SIGNATURES
        elif value.type in _CLASSES:
            self._syntax.add_supertypes(name, value, ("class_heritage",))
            yield from self._members(value.child_by_field_name("body"), (*scope, name), access)
        elif value.type == "object":
            yield from self._members(value, (*scope, name), Access.EXEMPT)
        else:
            yield from self._wrapped(value, scope)

    def _component(self, value: Node) -> Node:
        """Look through calls such as `memo`, whose result stands for the function given."""
        while value.type == "call_expression":
            given = code_children(value.child_by_field_name("arguments"))
            if not (given and _COMPONENT_WRAPPER.fullmatch(self._syntax.field(value, "function"))):
                break
            value = given[0]
        return value

    def _wrapped(self, node: Node, scope: tuple[str, ...]) -> _Found:
        """Read an IIFE or a module wrapper: nothing there is reported, but its docs teach."""
        node = _unwrapped(node)
        if node.type in ("call_expression", "unary_expression", "member_expression", "arguments"):
            # A long chain of calls would exhaust the stack, and no wrapper is one.
            for child in code_children(node):
                if (node.type, child.type) != ("member_expression", "call_expression"):
                    yield from self._wrapped(child, scope)
        elif node.type == "object":
            yield from self._members(node, scope, Access.EXEMPT)
        elif node.type in _FUNCTIONS:
            body = node.child_by_field_name("body")
            if body and body.type == "statement_block":
                yield from self.statements(body, scope, Access.EXEMPT)

    def _members(self, body: Node | None, scope: tuple[str, ...], access: Access) -> _Found:
        # The TypeScript grammar makes a method's decorators its siblings, not its children.
        siblings: list[Node] = []
        for member in code_children(body):
            if member.type == "decorator":
                siblings.append(member)
                continue
            parts, siblings = [*siblings, *member.children], []
            field = member.child_by_field_name
            at = field("name") or field("property") or field("key")
            value = member if "method" in member.type else field("value")
            if at is None or value is None:
                continue
            head = [p for p in parts if p.end_byte <= at.end_byte and p.type not in COMMENT_TYPES]
            words = [self._syntax.text(part) for part in head[:-1]]
            name = self._syntax.text(at).strip("\"'")
            own = max(access, Access.PRIVATE) if "private" in words else access
            if name == "constructor" or "set" in words or _unwrapped(value).type == "object":
                own = Access.EXEMPT
            decorators = [word[1:].partition("(")[0] for word in words if word.startswith("@")]
            starts = [part.start_byte for part in head]
            yield from self._value(name, at, value, starts, scope, own, decorators)


def _unwrapped(node: Node) -> Node:
    """Look through parentheses, casts and chained assignments."""
    while node.type in _TRANSPARENT or node.type == "assignment_expression":
        inner = code_children(node)
        if not inner:
            break
        node = inner[0] if node.type in _TRANSPARENT else inner[-1]
    return node


def escape(text: str) -> str:
    """Return text with no tag or hint that a compiler or bundler would act on."""
    return without_tags(text).replace("@internal", "internal").replace("*/", "*\\/")


render = render_block
