"""What a function takes, gives back and raises, from its syntax tree alone."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from codesum.languages import family
from codesum.languages.base import Function
from codesum.languages.outline import framed
from codesum.languages.syntax import COMMENT_TYPES, Syntax, code_children
from codesum.sections.entries import Entry

_FUNCTIONS = frozenset(
    "function_definition method_declaration constructor_declaration method singleton_method "
    "compact_constructor_declaration function_declaration generator_function_declaration "
    "function_expression generator_function arrow_function method_definition "
    "function_signature method_signature abstract_method_signature".split()
)
# A `return` or a `throw` inside one of these belongs to other code.
_OTHER_SCOPES = _FUNCTIONS | {
    *("lambda", "lambda_expression", "anonymous_function", "anonymous_class"),
    *("class_definition", "class_body"),
}
_METHOD_CALLS = ("method_invocation", "call_expression", "member_call_expression")
_ITERATOR = re.compile(
    r"[\w.]*\b(?:Async)?(?:Iterator|Iterable|Generator)(?:\[((?:[^\[\],]|\[.*\])+?)(?:,.*)?\])?"
)


class _UnstatedError(Exception):
    """The code does not name a parameter or an exception, or belies its stated result."""


def signature(function: Function) -> list[Entry] | None:
    """Return a function's entries in order, without text; None if they cannot all be named."""
    reader = _READERS.get(family(function.language))
    if reader is None:
        return []
    parsed = (s for s in framed(function.language, function.code) if not s.root.has_error)
    for syntax in parsed:
        if node := _outermost_function(syntax.root):
            try:
                return list(dict.fromkeys(reader(_Tree(syntax, node), function)))
            except _UnstatedError:
                break
    return None


def _outermost_function(root: Node) -> Node | None:
    pending = [root]
    while pending and pending[-1].type not in _FUNCTIONS:
        pending += (c for c in reversed(pending.pop().named_children) if c.type != "decorator")
    return pending[-1] if pending else None


def _comments(node: Node) -> Iterator[Node]:
    pending = [node]
    for each in pending:
        pending += each.named_children
    return (each for each in pending if each.type in COMMENT_TYPES)


class _Tree:
    """One function's node, and the nodes of its own body."""

    def __init__(self, syntax: Syntax, node: Node) -> None:
        self.syntax, self.node, self.body = syntax, node, node.child_by_field_name("body")
        self.parameters = code_children(node.child_by_field_name("parameters"))
        self._own, pending = [], [self.body] if self.body else []
        while pending:
            self._own.append(pending.pop())
            if self._own[-1].type not in _OTHER_SCOPES:
                pending += reversed(self._own[-1].named_children)

    def text(self, node: Node | None) -> str:
        """Return a node's source on one line, less comments and the colon that leads a type."""
        text = self.syntax.text(node)
        for comment in _comments(node) if node and "\n" in text else ():
            text = text.replace(self.syntax.text(comment), "", 1)
        text = " ".join(text.split()).removeprefix(": ").lstrip(":")
        return re.sub(r"(?<=\[) |,? (?=\])", "", text)

    def field(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def find(self, *kinds: str) -> list[Node]:
        return [node for node in self._own if node.type in kinds]

    def returns_value(self) -> bool:
        return any(map(code_children, self.find("return_statement", "return")))

    def ancestors(self, node: Node) -> Iterator[tuple[Node, Node]]:
        """Yield each node above one in the body, with the child that leads down to it."""
        while node.parent and node != self.body:
            yield node.parent, node
            node = node.parent

    def thrown(self, pattern: str, *kinds: str) -> Iterator[Entry]:
        """Yield the exceptions that are made and thrown where no `catch` could stop them."""
        for node in self.find(*kinds):
            guarded = any(
                child == parent.child_by_field_name("body")
                and any(each.type == "catch_clause" for each in parent.children)
                for parent, child in self.ancestors(node)
            )
            # In `throw new Builder().build()`, what is made is not what is thrown.
            called = any(child.type in _METHOD_CALLS for child in node.children)
            if not (guarded or called) and (match := re.match(pattern, self.syntax.text(node))):
                yield Entry("raise", match[1])


def _python(tree: _Tree, function: Function) -> Iterator[Entry]:
    if function.is_property:
        return
    if any(_is_masked(tree, kind) for kind in ("raise_statement", "return_statement", "yield")):
        raise _UnstatedError
    bound = bool(function.scope) and "staticmethod" not in function.decorators
    for position, node in enumerate(tree.parameters):
        name = re.match(r"\**\w+", tree.text(node))
        if name and name[0].strip("*_") and not (bound and position == 0 and "*" not in name[0]):
            yield Entry("param", name[0], _python_type(tree.field(node, "type")))
    stated = _python_type(tree.field(tree.node, "return_type"))
    if tree.find("yield"):
        yield from _python_yielded(tree, stated)
        stated = ""
    gives_nothing = re.fullmatch(r"(?:\w+\.)?(?:None|NoReturn|Never)", stated)
    if not gives_nothing and (stated or tree.returns_value()):
        yield Entry("return", type=stated)
    for node in tree.find("raise_statement"):
        yield from (Entry("raise", name) for name in _python_raised(tree, node))


def _python_yielded(tree: _Tree, stated: str) -> Iterator[Entry]:
    nodes, iterator = tree.find("yield"), _ITERATOR.fullmatch(stated)
    item = (iterator and iterator[1]) or ""
    # Yields alone cannot describe a coroutine, a union of iterators, or a generator's result.
    gives = any(node.parent and node.parent.type == "expression_statement" for node in nodes)
    if not gives or (stated and (not iterator or "] | " in stated or tree.returns_value())):
        raise _UnstatedError
    if item != "None" and (stated or any(map(code_children, nodes))):
        yield Entry("yield", type=item)


def _python_type(stated: str) -> str:
    """Return a type without the quotes of its forward references."""
    stated = stated[1:-1].strip() if re.fullmatch(r"\([^(),]*\)", stated) else stated
    has_values = re.search(r"\b(?:Literal|Annotated)\[", stated)
    return stated.strip("\"'") if has_values else re.sub(r"[\"']", "", stated)


def _is_masked(tree: _Tree, kind: str) -> bool:
    """Tell whether pydoclint would miss a statement, on meeting a nested function's first."""
    own = tree.find(kind)
    depth = min((node.start_point.column for node in own), default=0)
    inner = (_Tree(tree.syntax, node) for node in tree.find("function_definition"))
    return any(node.start_point.column <= depth for each in inner for node in each.find(kind))


def _python_raised(tree: _Tree, statement: Node) -> list[str]:
    raised = tree.text(next(iter(code_children(statement)), None)).partition("(")[0]
    if named := re.match(r"(?:\w+\.)*_*[A-Z]\w*", raised):
        # pydoclint would still ask for an entry, which would be false.
        if _is_swallowed(tree, statement, named[0]):
            raise _UnstatedError
        return [named[0]]
    for handler, _ in tree.ancestors(statement):
        if handler.type == "except_clause":
            names, alias = _caught(tree, handler)
            if raised in ("", alias) and names:
                return names
            break
    raise _UnstatedError


def _caught(tree: _Tree, handler: Node) -> tuple[list[str], str]:
    """Return the exceptions that an `except` clause names, and the name that it gives them."""
    values = " ".join(map(tree.text, handler.children_by_field_name("value")))
    caught, _, alias = values.partition(" as ")
    return re.findall(r"[\w.]+", caught), alias


def _is_swallowed(tree: _Tree, statement: Node, raised: str) -> bool:
    """Tell whether the function catches what it raises there, and does not raise it again."""
    for parent, child in tree.ancestors(statement):
        guards = parent.type == "try_statement" and child == parent.child_by_field_name("body")
        for handler in (c for c in parent.children if guards and c.type == "except_clause"):
            names, alias = _caught(tree, handler)
            if not names or {raised, "Exception", "BaseException"}.intersection(names):
                again = rf"(?m)\braise *(?:{re.escape(alias)}|{raised}.*)? *(?:#|\r?$)"
                return not re.search(again, tree.syntax.text(handler))
    return False


def _java(tree: _Tree, function: Function) -> Iterator[Entry]:
    node = tree.node
    if node.type == "compact_constructor_declaration":
        raise _UnstatedError
    for variable in code_children(node.child_by_field_name("type_parameters")):
        name = next(child for child in variable.children if child.type == "type_identifier")
        yield Entry("param", f"<{tree.text(name)}>")
    for parameter in tree.parameters:
        named = parameter.children[-1] if parameter.type == "spread_parameter" else parameter
        if parameter.type != "receiver_parameter":
            yield Entry("param", tree.field(named, "name"))
    if tree.field(node, "type") not in ("", "void"):
        yield Entry("return")
    declared = next((child for child in node.children if child.type == "throws"), None)
    names = list(map(tree.text, code_children(declared)))
    yield from (Entry("raise", name) for name in names)
    for entry in tree.thrown(r"throw\s+new\s+([\w.]+)", "throw_statement"):
        if entry.name.rpartition(".")[2] not in (name.rpartition(".")[2] for name in names):
            yield entry


def _javascript(tree: _Tree, function: Function) -> Iterator[Entry]:
    lone = tree.node.child_by_field_name("parameter")
    parameters = [lone] if lone else tree.parameters
    named = [entry for each in parameters for entry in _javascript_names(tree, each, "")]
    if named.count(Entry("param", "options")) > 1:
        raise _UnstatedError
    yield from named
    stated = tree.field(tree.node, "return_type")
    if tree.find("yield_expression"):
        yield Entry("yield")
        stated = "" if tree.returns_value() else "void"
    promised = stated not in ("", "Promise<void>")
    gives = tree.returns_value() or (tree.body.type != "statement_block" if tree.body else promised)
    if gives and stated not in ("void", "never"):
        yield Entry("return")
    yield from tree.thrown(r"throw\s+new\s+([\w.]+)", "throw_statement")


def _javascript_names(tree: _Tree, parameter: Node, owner: str) -> Iterator[Entry]:
    """Yield a parameter, then its members. JSDoc needs a name for a destructured object."""
    field = parameter.child_by_field_name
    pattern = field("pattern") or field("left") or field("key") or field("name") or parameter
    shape = field("value") if parameter.type == "pair_pattern" else None
    shape = (shape.child_by_field_name("left") or shape) if shape else pattern
    if shape.type != "object_pattern":
        shape = next(iter(code_children(field("type"))), shape)
    name = "options" if pattern.type == "object_pattern" else tree.text(pattern).lstrip(".")
    if not re.fullmatch(r"[\w$]+", name):
        raise _UnstatedError
    if name != "this" and not (owner and parameter.type == "rest_pattern"):
        yield Entry("param", owner + name)
    if shape.type in ("object_pattern", "object_type"):
        for member in (each for each in code_children(shape) if each.type != "index_signature"):
            yield from _javascript_names(tree, member, f"{owner}{name}.")


def _php(tree: _Tree, function: Function) -> Iterator[Entry]:
    for parameter in tree.parameters:
        dots = "..." if parameter.type == "variadic_parameter" else ""
        name = dots + tree.field(parameter, "name").lstrip("& ")
        yield Entry("param", name, _php_type(tree.field(parameter, "type")))
    stated = _php_type(tree.field(tree.node, "return_type"))
    gives_nothing = tree.body and not (tree.returns_value() or tree.find("yield_expression"))
    if gives_nothing and stated not in ("", "void", "mixed"):
        raise _UnstatedError
    if gives_nothing and not stated:
        # An empty or throwing body stands for one that a subclass may return a value from.
        stub = not tree.find("expression_statement", "echo_statement") or tree.find(
            "throw_expression"
        )
        stated = "" if stub else "void"
    if stated:
        yield Entry("return", type=stated)
    yield from tree.thrown(r"throw\s+new\s+(\\?[A-Z][\w\\]*)", "throw_expression")


def _php_type(stated: str) -> str:
    return re.sub(r"^\?(.*)", r"\1|null", stated.replace(" ", ""))


def _ruby(tree: _Tree, function: Function) -> Iterator[Entry]:
    for parameter in tree.parameters:
        if parameter.type == "destructured_parameter":
            raise _UnstatedError
        name = (
            tree.text(parameter)
            if parameter.type == "identifier"
            else tree.field(parameter, "name")
        )
        if name and parameter.type != "block_parameter":
            yield Entry("param", name)
    # Every method has a value; these are the ones that plainly mean to give one.
    last = code_children(tree.body)[-1:]
    values = ("instance_variable", "string", "hash", "array", "element_reference", "binary", "self")
    if function.name.endswith("?") or tree.returns_value() or any(n.type in values for n in last):
        yield Entry("return")
    if not tree.find("rescue", "rescue_modifier"):
        yield from tree.thrown(
            r"(?:raise|fail)[ (]+(?:::)?([A-Z][\w:]*[a-z]\w*)(?:\.new|[,)]|$)", "call"
        )


_READERS: dict[str, Callable[[_Tree, Function], Iterator[Entry]]] = {
    "python": _python,
    "java": _java,
    "javascript": _javascript,
    "php": _php,
    "ruby": _ruby,
}
