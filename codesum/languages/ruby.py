"""Ruby: comments for RDoc and YARD."""

import re
from collections.abc import Iterator, Sequence

import tree_sitter_ruby
from tree_sitter import Node

from codesum.languages.base import Access, Function
from codesum.languages.comments import (
    NEXT_LINE,
    SHARED_LINE,
    attached_lines,
    behind,
    is_licence,
    without_tags,
)
from codesum.languages.ruby_heredocs import heredoc_lines
from codesum.languages.syntax import Finding, Mend, Syntax, blank, code_children

_COMPOUND = frozenset(
    "body_statement block_body if unless elsif else then case when begin rescue ensure "
    "if_modifier unless_modifier parenthesized_statements ERROR".split()
)
_VISIBILITY = {
    "public": Access.PUBLIC,
    "module_function": Access.PUBLIC,
    "private": Access.PRIVATE,
    "protected": Access.PRIVATE,
    "public_class_method": Access.PUBLIC,
    "private_class_method": Access.PRIVATE,
    "private_constant": Access.PRIVATE,
}
_ALWAYS_PRIVATE = ("initialize_copy", "initialize_clone", "initialize_dup", "respond_to_missing?")
_MAGIC = "(?:en)?coding|frozen[-_]string[-_]literal|warn_indent|shareable_constant_value|typed"
_TOOLS = "rubocop|standard|reek|steep|codesum"
# A new doc goes below comments about the file or earlier code, and above those about the method.
_STAYS_ABOVE = re.compile(
    rf"#!|#\s*(?:-\*-|vim?:|(?i:{_MAGIC})\s*[:=]|(?:{_TOOLS})\s*:\s*enable|:st(?:art|op)doc:)"
    r"|=begin(?! rdoc)"
)
_STAYS_BELOW = re.compile(rf"#[:|]\s|#\s*(?::?(?:{_TOOLS})\s*:|:no(?:cov|doc):|@rbs\b|{NEXT_LINE})")
_NODOC = re.compile(r"#\s*:nodoc:( all)?")
_ENDLESS_COMMAND = (
    rb"(\bdef +[^\s(]+(?:\((?:[^()]|\([^()]*\)){0,500}+\))?) +=\s+"
    rb"(?!(?:if|unless|case|begin|while|until|for|class|self|nil|true|false)\b(?!\.))"
    rb"((?:[\w@$:]+&?\.)*[a-z_]\w*+[?!]?)"
    rb"(?= +(?!(?:if|unless|while|until|rescue|and|or|in|do|end|else)\b)"
    rb"(?:[\w\"'`@$\[]|(?:<<[~-]?|\*\*|->|[:%/*&!~-])[^\s=&*]))"
)


def _split_endless_commands(text: bytes) -> bytes:
    """Make `def a = puts b` two statements, which keeps any string that the arguments open."""

    def split(match: re.Match[bytes]) -> bytes:
        head, callee = match.groups()
        if callee in re.findall(rb"\w+", head.partition(b"(")[2]):
            return match[0]
        return (head + (b"=0;" if head.endswith(b")") else b" =0;")).ljust(len(match[0]), b"x")

    return re.sub(_ENDLESS_COMMAND, split, text)


WIDTH = 80
FRAMES = ["%s\n"]
MENDS: list[Mend] = [
    blank(rb",\s*(&)\s*\n\s*\)", b"x"),  # An anonymous block argument that ends its line.
    blank(rb"\bdef +(super|self|[A-Z]\w*=)(?=[( \r\n])|\b(defined\?):", b"x"),
    blank(rb"\b(return)\(|:(\$[^\w\s])", b"x"),
    blank(rb"&\.([-+])(?=[( ])", b"x"),
    # The body of a heredoc.
    blank(rb"<<[~-]?[\"']?([A-Z_]+)\b.*\n(?![ \t]*\1\r?\n)((?s:.*?))\n[ \t]*\1\r?(?:\n|\Z)"),
    blank(rb"(?<![\\\r])(\r?\n)[ \t]*(?:&&|\|\||(?:and|or)\s)"),  # A leading operator.
    _split_endless_commands,
]


def grammar(suffix: str) -> object:
    """Return the Ruby grammar."""
    return tree_sitter_ruby.language()


def functions(syntax: Syntax) -> list[Function]:
    """Find methods. A top-level `def` counts as public, since it is a script's API."""
    found = _Body(syntax, (), Access.PUBLIC, Access.PUBLIC).read(syntax.root)
    text = heredoc_lines(syntax)
    return [function for function in found if function.line not in text]


class _Body:
    """One class, module or block body, with the visibility state that Ruby keeps for it."""

    def __init__(
        self, syntax: Syntax, scope: tuple[str, ...], access: Access, nested_access: Access
    ) -> None:
        self._syntax = syntax
        self._scope = scope
        self._access = access
        self._nested_access = nested_access
        self._section = Access.PUBLIC
        self._found: list[Function] = []
        # Positions in `_found` by name: "f" for a method, "self.f" or "Type" for the others.
        self._members: dict[str, list[int]] = {}

    def read(self, body: Node | None) -> list[Function]:
        """Return the methods of a body and of all that it nests."""
        for node, start in self._statements(body):
            self._read_statement(node, start, None)
        return self._found

    def _statements(self, parent: Node | None) -> Iterator[tuple[Node, int]]:
        """Yield each statement with the offset at which it, or the `sig` above it, starts."""
        sig_start = None
        for node in code_children(parent):
            if node.type in _COMPOUND:
                yield from self._statements(node)
            elif node.type == "call" and self._syntax.field(node, "method") == "sig":
                sig_start = node.start_byte if sig_start is None else sig_start
                continue
            else:
                yield node, node.start_byte if sig_start is None else sig_start
            sig_start = None

    def _read_statement(self, node: Node, start: int, visibility: Access | None) -> None:
        if node.type in ("method", "singleton_method"):
            self._read_method(node, start, visibility)
        elif node.type in ("class", "module", "singleton_class"):
            self._read_type(node)
        elif node.type == "identifier":
            self._section = _VISIBILITY.get(self._syntax.text(node), self._section)
        elif node.type == "call":
            self._read_call(node, start, visibility)
        elif node.type == "assignment":
            value = node.child_by_field_name("right")
            if value and (block := value.child_by_field_name("block")):
                self._read_block(block, (*self._scope, self._syntax.field(node, "left")))

    def _read_call(self, node: Node, start: int, outer: Access | None) -> None:
        method = self._syntax.field(node, "method")
        visibility = None if node.child_by_field_name("receiver") else _VISIBILITY.get(method)
        arguments = code_children(node.child_by_field_name("arguments"))
        if block := node.child_by_field_name("block"):
            self._read_block(block, self._scope)
        elif visibility is not None and not arguments:
            self._section = visibility
        for argument in arguments:
            if argument.type in ("method", "singleton_method", "call"):
                self._read_statement(argument, start, visibility if outer is None else outer)
            elif visibility is not None:
                prefix = "self." if method.endswith("class_method") else ""
                for name in _names(self._syntax, argument):
                    self._set_access(prefix + name, visibility)

    def _set_access(self, member: str, visibility: Access) -> None:
        for position in self._members.get(member, ()):
            function = self._found[position]
            if function.access is not Access.EXEMPT:
                self._found[position] = function._replace(access=max(visibility, self._access))

    def _add(self, member: str, function: Function) -> None:
        self._members.setdefault(member, []).append(len(self._found))
        self._found.append(function)

    def _read_block(self, block: Node, scope: tuple[str, ...]) -> None:
        body = _Body(self._syntax, scope, self._access, self._nested_access)
        self._found += body.read(block.child_by_field_name("body"))

    def _read_type(self, node: Node) -> None:
        name = self._syntax.field(node, "name")
        nodoc = self._nodoc(node.start_byte, node.start_byte)
        access = Access.EXEMPT if nodoc else self._nested_access if name else self._access
        nested_access = Access.EXEMPT if nodoc and nodoc[1] else self._nested_access
        scope = (*self._scope, *name.split("::")) if name else self._scope
        body = _Body(self._syntax, scope, access, nested_access)
        for function in body.read(node.child_by_field_name("body")):
            self._add(name or f"self.{function.name}", function)

    def _read_method(self, node: Node, start: int, visibility: Access | None) -> None:
        at = node.child_by_field_name("name")
        if at is None:
            return
        name = self._syntax.text(at)
        singleton = node.type == "singleton_method"
        if visibility is None:
            visibility = Access.PUBLIC if singleton else self._section
        access = max(self._access, Access.PRIVATE if name in _ALWAYS_PRIVATE else visibility)
        header_end = (node.child_by_field_name("parameters") or at).end_byte
        if name == "initialize" or self._nodoc(start, header_end):
            access = Access.EXEMPT
        found = _find_doc(self._syntax, start, node.start_byte)
        extent = (start, _end(self._syntax, node))
        function = self._syntax.function(name, at, extent, self._scope, access, found)
        self._add(f"self.{name}" if singleton else name, function)

    def _nodoc(self, start: int, header_end: int) -> re.Match[str] | None:
        above = "".join(comment.text for comment in attached_lines(self._syntax, start))
        return _NODOC.search(above + self._syntax.between(start, self._syntax.line_end(header_end)))


def _end(syntax: Syntax, method: Node) -> int:
    """Return where a method ends in the source, which is a statement later if it was split."""
    body, last = method.child_by_field_name("body"), method
    if body and body.type == "integer" and not syntax.text(body).strip("= \r\n"):
        while not last.next_named_sibling and last.parent:
            last = last.parent
        return (last.next_named_sibling or method).end_byte
    return method.end_byte


def _names(syntax: Syntax, node: Node) -> Iterator[str]:
    """Yield the method names in an argument such as `:a`, `"a"` or `*%i[a b]`."""
    if node.type in ("simple_symbol", "string_content"):
        yield syntax.text(node).removeprefix(":")
    for child in node.named_children:
        yield from _names(syntax, child)


def _find_doc(syntax: Syntax, start: int, definition: int) -> Finding:
    above = attached_lines(syntax, start)
    below_sig = attached_lines(syntax, definition) if definition != start else []
    text = "\n".join(
        re.sub(r"^#+ ?|^=begin rdoc|=end$", "", comment.text)
        for comment in (*above, *below_sig)
        if not _STAYS_ABOVE.match(comment.text) and not _STAYS_BELOW.match(comment.text)
    ).strip()
    if re.search(r"\w", text) and not is_licence(text):
        return Finding(text)
    if not syntax.starts_line(start):
        return Finding(hold=SHARED_LINE)
    while above and _STAYS_BELOW.match(above[-1].text) and not _STAYS_ABOVE.match(above[-1].text):
        start = above.pop().start
    return Finding(slot=syntax.slot_above(start)._replace(before="\n" if above else ""))


def escape(text: str) -> str:
    """Return text that neither Ruby nor its tools would take for a directive."""
    text = re.sub(rf"(?i)({_MAGIC}|{_TOOLS}|\bvim?)(?:\s*[:=])+", r"\1 ", without_tags(text))
    text = re.sub(r"(?<![\w:]):+([\w-]+):+(?!\w)|-\*-", r"\1", text)
    return " ".join(text.split())


def render(summary: str, body: Sequence[str], width: int, inline: bool) -> list[str]:
    """Return `#` lines."""
    return behind("# ", summary, body, width)
