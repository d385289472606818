"""The records that sections are read into and written from."""

from typing import Literal, NamedTuple

Kind = Literal["param", "return", "yield", "raise"]
# "tags" stands for `@param` and its like, as each language spells them.
Convention = Literal["tags", "google", "numpy", "sphinx"]
StyleName = Literal["auto", "summary", "full", "google", "numpy", "sphinx"]


class Entry(NamedTuple):
    """A parameter, a result or an exception, with its type where one is stated."""

    kind: Kind
    name: str = ""
    type: str = ""
    text: str = ""

    @property
    def subject(self) -> str:
        """What a description is of, as corpora and prompts name it: `param path`, `return`."""
        return f"{self.kind} {self.name.lstrip('*&.$')}".strip()


class Style(NamedTuple):
    """How a project, or a language by custom, lays out its docs."""

    convention: Convention | None = None  # None is the summary alone.
    width: int = 0  # Zero is the language's usual width.
    required: bool = True  # A comment that cannot have its sections is not written.
    types: bool = True  # Python repeats the types that the signature states.
    voids: bool = True  # PHP says `@return void`.
    bare: bool = False  # A PHP tag that has a type needs no description.
    long_types: bool = False  # PHP says `integer` and `boolean`, as the Squiz standard wants.
    sentences: bool = True  # Descriptions have a capital and a full stop.
    gap: bool = True  # A blank line precedes the tags.
    dash: bool = True  # JSDoc puts a dash after a parameter's name.


class Doc(NamedTuple):
    """The plain text of a doc comment, and the style to write it in."""

    summary: str
    entries: tuple[Entry, ...] = ()
    style: Style = Style()
