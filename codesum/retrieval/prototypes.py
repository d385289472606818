"""Documented functions, and the nearest of them to a given one."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from codesum.languages.base import Function
from codesum.retrieval.bm25 import Bm25
from codesum.retrieval.terms import code_terms, words

MAX_PROTOTYPES = 3
MIN_SIMILARITY = 0.2
_CANDIDATES = 10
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
    def of(cls, pairs: Sequence[Pair]) -> "Index":
        """Index pairs in memory."""
        return cls(Bm25.of(code_terms(pair.function) for pair in pairs), pairs.__getitem__)

    def search(self, function: Function, limit: int) -> list[Prototype]:
        """Return the nearest pairs, best first; with no term in common, the first of all."""
        hits = self._scorer.search(code_terms(function), limit) or [(0, _UNRELATED)]
        return [Prototype(*self._pair(number)[:2], similarity) for number, similarity in hits]


def _promise(function: Function, prototype: Prototype) -> float:
    """Rank a prototype. The weights best predicted a summary's overlap in training repositories."""
    ours, theirs = set(words(function.name)), set(words(prototype.function.name))
    shared_name = len(ours & theirs) / max(len(ours | theirs), 1)
    same_type = function.scope == prototype.function.scope
    return prototype.similarity + 0.2 * shared_name + 0.15 * same_type


def nearest(function: Function, indexes: Iterable[Index], unseen: bool = False) -> list[Prototype]:
    """Return the nearest prototypes in all the indexes, one for each summary.

    With `unseen`, as when training or scoring, the function's own entry is passed over.
    """
    found = [prototype for index in indexes for prototype in index.search(function, _CANDIDATES)]
    distinct: dict[str, Prototype] = {}
    for prototype in sorted(found, key=lambda prototype: -_promise(function, prototype)):
        if not (unseen and prototype.function.ink == function.ink):
            distinct.setdefault(prototype.summary, prototype)
    return list(distinct.values())[:MAX_PROTOTYPES]


def relevant(prototypes: Sequence[Prototype]) -> list[Prototype]:
    """Return the prototypes that are worth a place in a prompt."""
    return [prototype for prototype in prototypes if prototype.similarity >= MIN_SIMILARITY]
