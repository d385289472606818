"""Documented functions, and the nearest of them to a given one."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from codesum.languages.base import Function
from codesum.retrieval.bm25 import Bm25
from codesum.retrieval.likeness import closeness, likeness
from codesum.retrieval.terms import MAX_CODE_CHARS, code_terms

MAX_PROTOTYPES = 3
MIN_SIMILARITY = 0.15
# Beside a much nearer prototype, another costs tokens and adds nothing.
_SHARE_OF_BEST = 0.5
_CANDIDATES = 20
_UNRELATED = 1e-3


class Pair(NamedTuple):
    """A function and the sentence that summarizes it."""

    function: Function
    summary: str
    repository: str = ""
    path: str = ""
    split: str = ""
    # Each subject, such as `param path`, with its description.
    descriptions: tuple[tuple[str, str], ...] = ()


class Prototype(NamedTuple):
    """A documented function found near another. A similarity of 1 is a twin."""

    function: Function
    summary: str
    similarity: float


class Index:
    """Pairs, searchable by code."""

    def __init__(self, scorer: Bm25, pair: Callable[[int], Pair]) -> None:
        self._scorer = scorer
        self._pair = pair

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Index:
        """Index pairs in memory."""
        return cls(Bm25.of(code_terms(pair.function) for pair in pairs), pairs.__getitem__)

    def search(self, function: Function, limit: int) -> list[Prototype]:
        """Return the pairs that share most terms; with no term in common, the first of all."""
        hits = self._scorer.search(code_terms(function), limit) or [(0, _UNRELATED)]
        pairs = ((self._pair(number), score) for number, score in hits)
        return [Prototype(*p[:2], likeness(function, p.function, score)) for p, score in pairs]


def _stored_ink(function: Function) -> str:
    """A lasting index keeps only the start of long code."""
    return function._replace(code=function.code[:MAX_CODE_CHARS]).ink


def nearest(
    function: Function, indexes: Iterable[Index], unseen: bool = False, hidden: Container[str] = ()
) -> list[Prototype]:
    """Return the nearest prototypes in all the indexes, one for each summary.

    With `unseen`, as when training or scoring, the function's own entry is passed over.
    So are the `hidden` summaries.
    """
    found = [prototype for index in indexes for prototype in index.search(function, _CANDIDATES)]
    distinct: dict[str, Prototype] = {}
    own = _stored_ink(function) if unseen else None
    for prototype in sorted(found, key=lambda p: -p.similarity - closeness(function, p.function)):
        if prototype.summary not in hidden and not (own and _stored_ink(prototype.function) == own):
            distinct.setdefault(prototype.summary, prototype)
        if len(distinct) == MAX_PROTOTYPES:
            break
    return list(distinct.values())


def relevant(prototypes: Sequence[Prototype]) -> list[Prototype]:
    """Return the prototypes that are worth a place in a prompt."""
    best = max((prototype.similarity for prototype in prototypes), default=0)
    least = max(MIN_SIMILARITY, _SHARE_OF_BEST * best)
    return [prototype for prototype in prototypes if prototype.similarity >= least]
