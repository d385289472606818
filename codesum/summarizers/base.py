"""What every summarizer is given and gives back."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import NamedTuple, Protocol

from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.retrieval.prototypes import Prototype


class Request(NamedTuple):
    """A function to summarize, and its nearest documented functions, best first."""

    function: Function
    prototypes: Sequence[Prototype] = ()


class Draft(NamedTuple):
    """A model's sentence, with the total log-probability of its tokens and their number."""

    text: str
    log_prob: float
    tokens: int
    finished: bool = True


NO_DRAFT = Draft("", 0.0, 1, finished=False)


class Generated(NamedTuple):
    """Token ids without the end mark, which `log_prob` includes if it was reached."""

    ids: list[int]
    log_prob: float
    finished: bool

    def draft(self, text: str) -> Draft:
        """Return the draft whose text these tokens spell."""
        return Draft(text, self.log_prob, len(self.ids) + self.finished, self.finished)


class Summarizer(Protocol):
    """A model."""

    def drafts(self, requests: Sequence[Request]) -> Iterator[tuple[int, Draft]]:
        """Yield each request's position and draft, in whatever order is fastest."""


def require_torch(purpose: str) -> None:
    """Say how to install the `torch` extra if it is missing."""
    if not all(map(find_spec, ("torch", "transformers", "peft", "accelerate"))):
        raise CodesumError(
            f'{purpose} needs the torch extra; in a clone of codesum, run: pip install ".[torch]"'
        )
