"""Turn documented repositories into pairs."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from codesum.repository.ledger import ledger_key, own_among
from codesum.repository.project import files_of, shown
from codesum.repository.survey import survey_file
from codesum.retrieval.documented import usable_summary
from codesum.retrieval.prototypes import Pair
from codesum.sections.reading import descriptions_of
from codesum.terminal import note
from codesum.workers import parallel_map

_HELD_OUT_SHARE = 0.06
_MIN_REPOSITORIES_TO_SPLIT = 10


def fraction(text: str) -> float:
    """Return a number in [0, 1) that depends on the text alone."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def split_of(repository: str) -> str:
    """Return a repository's split, which no other repository can change."""
    return {0: "valid", 1: "test"}.get(int(fraction(repository) / _HELD_OUT_SHARE), "train")


def _file_pairs(path: Path) -> tuple[list[tuple[bytes, Pair]], str | None]:
    found = survey_file(path).outline
    if found.problem:
        return [], found.problem
    summaries = ((function, usable_summary(function)) for function in found.functions)
    return [
        (
            ledger_key(path, function),
            Pair(function._replace(doc=None), summary, descriptions=descriptions_of(function)),
        )
        for function, summary in summaries
        if summary
    ], None


def repository_pairs(folder: Path) -> Iterator[Pair]:
    """Return a repository's usable pairs, less codesum's own, naming the files it cannot read."""
    files, top = files_of([folder]), folder.resolve()
    found: list[tuple[bytes, Pair]] = []
    for path, (pairs, problem) in zip(files, parallel_map(_file_pairs, files), strict=True):
        if problem:
            note(f"{shown(path)}: skipped: {problem}")
        relative = path.relative_to(top).as_posix()
        found += ((key, pair._replace(repository=top.name, path=relative)) for key, pair in pairs)
    own = own_among(key for key, _ in found)
    return (pair for key, pair in found if key not in own)


class Deduplicator:
    """Drops copied code, and summaries that were pasted from function to function."""

    def __init__(self) -> None:
        self._code: set[int] = set()
        self._owners: dict[int, int] = {}
        self._uses: Counter[int] = Counter()

    def is_new(self, pair: Pair) -> bool:
        """Tell whether a pair adds anything to those already seen."""
        code = hash(pair.function.ink)
        summary, name = hash(pair.summary.lower()), hash(pair.function.name)
        # Overloads and sibling classes rightly share a summary, so one repeat is kept.
        pasted = self._owners.setdefault(summary, name) != name or self._uses[summary] >= 2
        if pasted or code in self._code:
            return False
        self._code.add(code)
        self._uses[summary] += 1
        return True


def leaks(pair: Pair) -> bool:
    """Tell whether the code repeats its summary, in a comment or a help string."""
    sentence = pair.summary.lower().rstrip(".")
    return sentence in re.sub(r"\s+", " ", pair.function.code.lower())


def mine(folders: Sequence[Path], limit: int | None = None) -> Iterator[list[Pair]]:
    """Yield each repository's clean pairs, at most `limit` of them."""
    seen = Deduplicator()
    for folder in folders:
        pairs = [p for p in repository_pairs(folder) if not leaks(p) and seen.is_new(p)]
        if limit is not None:
            # Whole files are kept, so that functions stay beside their twins.
            pairs = sorted(pairs, key=lambda pair: fraction(pair.path))[:limit]
        split = len(folders) >= _MIN_REPOSITORIES_TO_SPLIT
        yield [p._replace(split=split_of(p.repository) if split else "train") for p in pairs]
