"""The records that language modules produce and the protocol that they follow."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from codesum.languages.syntax import Mend, Syntax


class Access(IntEnum):
    """How far a function is from the public API; nesting takes the maximum."""

    PUBLIC = 0
    PRIVATE = 1
    EXEMPT = 2


class Slot(NamedTuple):
    """Where a doc comment goes. Newlines in `before` and `after` become the file's own."""

    offset: int
    indent: str
    before: str
    after: str
    inline: bool = False
    on_blank_line: bool = False  # The comment could fill the empty line that it would push down.


class Hold(NamedTuple):
    """Why `annotate` leaves a function alone."""

    reason: str
    runtime_doc: bool = False  # Lifted by --include-runtime-docs.


class Function(NamedTuple):
    """A function as every later stage sees it. Offsets count UTF-8 bytes."""

    language: str
    name: str
    code: str  # Never holds the doc.
    scope: tuple[str, ...] = ()
    doc: str | None = None
    line: int = 1
    column: int = 1
    access: Access = Access.PUBLIC
    decorators: tuple[str, ...] = ()
    slot: Slot | None = None
    hold: Hold | None = None
    # A checksum of its file, and its number among the file's functions.
    place: tuple[int, int] | None = None

    @property
    def qualified_name(self) -> str:
        """The name behind those of its enclosing types."""
        return ".".join((*self.scope, self.name))

    @property
    def parameter_text(self) -> str:
        """The code between its parentheses; rough, but needs no parse."""
        rest = self.code.partition(f"{self.name}(")[2] or self.code.partition("(")[2]
        return rest.partition(")")[0]

    @property
    def ink(self) -> str:
        """The code without white space, which is the same in a reformatted copy."""
        return "".join(self.code.split())

    @property
    def is_property(self) -> bool:
        """Whether Python reads it, and so documents it, like an attribute."""
        return any(name.endswith("property") for name in self.decorators)


class Outline(NamedTuple):
    """A file's functions in source order, and any reason to think that some are missing."""

    functions: list[Function]
    supertypes: dict[str, list[str]]
    problem: str | None = None


class Language(Protocol):
    """What a language module provides."""

    WIDTH: int
    # Where a bare function may stand so that it parses; `%s` marks the place.
    FRAMES: list[str]
    # Valid code that the grammar rejects, each with a same-length stand-in that it accepts.
    MENDS: list[Mend]

    def grammar(self, suffix: str) -> object:
        """Return the tree-sitter grammar for files with this suffix."""

    def functions(self, syntax: Syntax) -> Iterable[Function]:
        """Find the functions of a file, in any order."""

    def escape(self, text: str) -> str:
        """Return a sentence in a form that is only text inside a doc comment."""

    def render(self, summary: str, body: Sequence[str], width: int, inline: bool) -> list[str]:
        """Return the comment that holds an escaped summary, then the lines of any sections."""
