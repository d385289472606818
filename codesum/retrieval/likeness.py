"""How alike two functions are, in the ways that predict alike summaries."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from codesum.languages.base import Function
from codesum.retrieval.terms import words

_TOKEN = re.compile(r"\w+|\S")
_COMPARED_CHARS = 1500


class _Traits(NamedTuple):
    token_pairs: frozenset[int]
    name: frozenset[str]
    parameters: frozenset[str]
    first_word: list[str]


@lru_cache(maxsize=4096)
def _traits(function: Function) -> _Traits:
    name = words(function.name)
    tokens = _TOKEN.findall(function.code[:_COMPARED_CHARS])
    parameters = words(function.parameter_text[:_COMPARED_CHARS])
    return _Traits(
        frozenset(map(hash, pairwise(tokens))), frozenset(name), frozenset(parameters), name[:1]
    )


def _overlap(ours: frozenset[object], theirs: frozenset[object]) -> float:
    shared = len(ours & theirs)
    return shared / (len(ours) + len(theirs) - shared) if ours or theirs else 1.0


def likeness(function: Function, other: Function, search_score: float) -> float:
    """Return about 1 for a twin. The weights were fitted to summaries' overlap."""
    ours, theirs = _traits(function), _traits(other)
    return (
        0.33 * search_score
        + 0.44 * _overlap(ours.token_pairs, theirs.token_pairs)
        + 0.10 * _overlap(ours.name, theirs.name)
        + 0.05 * _overlap(ours.parameters, theirs.parameters)
        + 0.04 * (ours.first_word == theirs.first_word)
        + 0.04 * (function.scope == other.scope)
    )


def closeness(function: Function, other: Function) -> float:
    """Return what a neighbour in the same file adds to its likeness, having the same author."""
    if not (function.place and other.place) or function.place[0] != other.place[0]:
        return 0.0
    return 0.22 / max(abs(function.place[1] - other.place[1]), 1) ** 0.5
