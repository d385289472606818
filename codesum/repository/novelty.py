"""Which gaps are new, however the code around them has moved."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

from codesum.languages.base import Function
from codesum.repository.settings import Settings

# A function and the file that it is in; a renamed file goes by its new name on both sides.
Located = tuple[Path, Function]


def _alike(old: Function, new: Function) -> bool:
    before, after = set(old.code.split()), set(new.code.split())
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


def new_gaps(old: Iterable[Located], new: Iterable[Located], settings: Settings) -> set[Located]:
    """Return the undocumented functions that are new, newly public, or have lost their doc.

    Each old function excuses one new one, so a copy of an old gap is a new gap.
    """
    unclaimed, unmatched, found = list(old), list(new), set()
    for sign, needs_likeness in _SIGNS:
        candidates: defaultdict[Hashable, deque[Located]] = defaultdict(deque)
        for located in unclaimed:
            candidates[sign(*located)].append(located)
        remaining = []
        for path, function in unmatched:
            queue = candidates[sign(path, function)]
            match = next((c for c in queue if not needs_likeness or _alike(c[1], function)), None)
            if match is None:
                remaining.append((path, function))
                continue
            queue.remove(match)
            if match[1].doc is not None or not settings.covers(match[1]):
                found.add((path, function))
        unclaimed, unmatched = [c for queue in candidates.values() for c in queue], remaining
    return {located for located in found.union(unmatched) if located[1].doc is None}
