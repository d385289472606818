"""Which gaps are new, however the code around them has moved."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from codesum.languages.base import Function
from codesum.repository.settings import Settings

# A function and the file that it is in; a renamed file goes by its new name on both sides.
Located = tuple[Path, Function]
# Namesakes whose code is compared, so that a huge renaming takes linear time.
_MOST_COMPARED = 200


def _neutral(function: Function) -> Function:
    """Return a Java constructor without its name, which changes with its class's."""
    if function.language != "java" or function.scope[-1:] != (function.name,):
        return function
    return function._replace(name="new", code=function.code.replace(function.name, "new"))


@lru_cache(maxsize=2 * _MOST_COMPARED)
def _tokens(function: Function) -> frozenset[str]:
    return frozenset(_neutral(function).code.split())


def _alike(old: Function, new: Function) -> bool:
    before, after = _tokens(old), _tokens(new)
    return len(before & after) >= 0.6 * max(len(before), len(after))


# From the surest sign that two functions are one to the weakest, which need similar code too.
_SIGNS: Sequence[tuple[Callable[[Path, Function], Hashable], bool]] = (
    (lambda path, f: (path, f.qualified_name, f.ink), False),
    (lambda path, f: (path, f.qualified_name, "".join(f.parameter_text.split())), False),
    (lambda path, f: (path, f.qualified_name), False),
    (lambda path, f: (f.qualified_name, f.ink), False),
    (lambda path, f: (f.name, f.ink), False),
    (lambda path, f: f.qualified_name, True),
    (lambda path, f: f.name, True),
)


def is_new_gap(earlier: Function | None, settings: Settings) -> bool:
    """Tell whether a gap is new, newly public, or has lost its doc, given what it was."""
    return earlier is None or earlier.doc is not None or not settings.covers(earlier)


def origins(old: Iterable[Located], new: Iterable[Located]) -> dict[Located, Function]:
    """Return what each function was before, if anything.

    Each old function becomes one new one, so a copy of an old gap is a new gap.
    """
    unclaimed, unmatched, found = list(old), list(new), {}
    for sign, needs_likeness in _SIGNS:
        candidates: defaultdict[Hashable, deque[Located]] = defaultdict(deque)
        for path, function in unclaimed:
            candidates[sign(path, _neutral(function))].append((path, function))
        remaining = []
        for path, function in unmatched:
            queue = candidates[sign(path, _neutral(function))]
            first = islice(queue, _MOST_COMPARED)
            match = next((c for c in first if not needs_likeness or _alike(c[1], function)), None)
            if match is None:
                remaining.append((path, function))
                continue
            queue.remove(match)
            found[path, function] = match[1]
        unclaimed, unmatched = [c for queue in candidates.values() for c in queue], remaining
    return found
