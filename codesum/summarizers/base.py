"""What every summarizer is given and gives back."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

import numpy as np

from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.retrieval.prototypes import Prototype

# A network's hidden state at a token. With a shortcut, it is the normed one after the early layers.
State = np.ndarray
Doubt = Callable[[Sequence[State]], float] | None


class Request(NamedTuple):
    """A function to summarize, and its nearest documented functions, best first."""

    function: Function
    prototypes: Sequence[Prototype] = ()
    subject: str = ""  # Such as `param path`, to ask for a description instead of a summary.


class Draft(NamedTuple):
    """A model's sentence, with the total log-probability of its tokens and their number."""

    text: str
    log_prob: float
    tokens: int
    finished: bool = True
    # The fields of each other draft that beam search finished, best first.
    others: Sequence[Sequence[Any]] = ()
    weakest: float = 0.0  # The log-probability of its least likely token.
    # The fields of each draft that ends where the model nearly put a full stop, longest first.
    shorter: Sequence[Sequence[Any]] = ()
    shortened: bool = False
    scatter: float = 0.0  # The sum of its turns' scatter.
    doubt: float = 0.0  # What the model's critic, if it has one, takes from the log-odds.


NO_DRAFT = Draft("", 0.0, 1, finished=False)


class Turn(NamedTuple):
    """One step of decoding: the chosen token's log-probability, and the other likely tokens."""

    log_prob: float
    rivals: Sequence[int]
    # The chance left for all but the few likeliest tokens. A choice of wording leaves little.
    scatter: float = 0.0
    state: State = np.empty(0)  # At the token before the chosen one.


class Generated(NamedTuple):
    """Token ids without the end mark, which `log_prob` includes if it was reached."""

    ids: list[int]
    log_prob: float
    finished: bool
    others: Sequence[Generated] = ()
    turns: Sequence[Turn] = ()

    def draft(self, spell: Callable[[list[int]], str], doubt: Doubt = None) -> Draft:
        """Return the draft whose text these tokens spell, given how to doubt their states."""

        def scored(text: str, count: int) -> Draft:
            turns, states = self.turns[:count], [turn.state for turn in self.turns[1 : count + 1]]
            scores, scatter = [turn.log_prob for turn in turns], sum(t.scatter for t in turns)
            draft = Draft(text, sum(scores), len(scores), weakest=min(scores), scatter=scatter)
            return draft._replace(doubt=doubt(states)) if doubt and states else draft

        shorter = [
            scored(spell(self.ids[:n]) + ".", n)._replace(tokens=n + 2, shortened=True)
            for n in range(len(self.ids) - 2, 1, -1)
            if any(spell([rival]) == "." for rival in self.turns[n].rivals)
        ]
        others = [other.draft(spell, doubt) for other in self.others]
        whole = scored(spell(self.ids), len(self.turns))
        return whole._replace(finished=self.finished, others=others, shorter=shorter)


class Summarizer(Protocol):
    """A model."""

    def drafts(self, requests: Sequence[Request]) -> Iterator[tuple[int, Draft]]:
        """Yield each request's position and draft, in whatever order is fastest."""


def has_torch() -> bool:
    """Tell whether the `torch` extra is installed, without importing it."""
    return all(map(find_spec, ("torch", "transformers", "peft", "accelerate")))


def require_torch(purpose: str) -> None:
    """Say how to install the `torch` extra if it is missing."""
    if not has_torch():
        raise CodesumError(
            f'{purpose} needs the torch extra; in a clone of codesum, run: pip install ".[torch]"'
        )
