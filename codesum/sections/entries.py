"""The records that sections are read into and written from."""

from typing import Literal, NamedTuple

Kind = Literal["param", "return", "yield", "raise"]
# "tags" stands for `@param` and its like, as each language spells them.
Convention = Literal["tags", "google", "numpy", "sphinx"]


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
