"""A corpus spooled to disk, so that its size does not bound training."""

import hashlib
import json
import math
import os
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import BinaryIO

import numpy as np

from codesum.errors import CodesumError
from codesum.languages import family
from codesum.languages.base import Function
from codesum.retrieval.bm25 import Bm25
from codesum.retrieval.prototypes import Index, Pair, Prototype, nearest
from codesum.retrieval.terms import code_terms
from codesum.summarizers.grounding import unsupported
from codesum.training.mining import fraction

_VALIDATION_SHARE = 0.1
# The chance of drawing a pair, by how many words of its summary the code does not support.
_INFERABILITY = (1.0, 1.0, 0.65, 0.35, 0.2, 0.1)
# Prototypes come from blocks of at most this many pairs of one repository.
_NEIGHBOURHOOD = 10_000


class Corpus:
    """Pairs by number, split into `train` and `valid`. A `context` pair is only a prototype."""

    def __init__(self, pairs: Iterable[Pair], spool: BinaryIO) -> None:
        self._spool = spool
        self._offsets = array("q", [0])
        # Each pair's language, repository, path and given split, with the tuples shared.
        self._labels: list[tuple[str, str, str, str]] = []
        shared: dict[tuple[str, str, str, str], tuple[str, str, str, str]] = {}
        digest = hashlib.sha256()
        for function, summary, repository, path, split, descriptions in pairs:
            fields = (function.language, function.name, function.code, function.scope, summary)
            record = json.dumps((*fields, descriptions)).encode()
            digest.update(record)
            self._offsets.append(self._offsets[-1] + spool.write(record))
            label = (family(function.language), repository, path, split)
            self._labels.append(shared.setdefault(label, label))
        spool.flush()
        self.train, self.valid, self.split_by = self._split()
        digest.update(json.dumps((self.train, self.valid)).encode())
        self.digest = digest.hexdigest()
        self._members: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        context = (number for number, label in enumerate(self._labels) if label[3] == "context")
        for number in sorted((*self.train, *context)):
            self._members[self._labels[number][:2]].append(number)
        # A validation pair sees what a user's function would: its repository's other docs.
        held_out = {self._labels[number][:2] for number in self.valid} - self._members.keys()
        for number in self.valid:
            if self._labels[number][:2] in held_out:
                self._members[self._labels[number][:2]].append(number)
        self._index = cache(self._build_index)

    def __getitem__(self, number: int) -> Pair:
        start, end = self._offsets[number : number + 2]
        self._spool.seek(start, os.SEEK_SET)
        language, name, code, scope, summary, described = json.loads(self._spool.read(end - start))
        function = Function(language, name, code, tuple(scope))
        return Pair(function, summary, *self._labels[number][1:], tuple(map(tuple, described)))

    def training_pairs(self) -> Iterator[Pair]:
        """Stream the training pairs."""
        return map(self.__getitem__, self.train)

    def _split(self) -> tuple[list[int], list[int], str]:
        given = defaultdict(list)
        for number, label in enumerate(self._labels):
            given[label[3] if label[3] in ("valid", "test", "context") else "train"].append(number)
        if given["train"] and given["valid"]:
            return given["train"], given["valid"], "the corpus's own split"
        numbers = given["train"] or sorted(given["valid"] + given["test"])
        if len(numbers) < 2:
            raise CodesumError("training needs at least two documented functions")
        for unit, key in (
            ("repository", lambda number: self._labels[number][1]),
            ("file", lambda number: "/".join(self._labels[number][1:3])),
        ):
            if valid := self._whole_groups(numbers, key):
                return sorted(set(numbers).difference(valid)), valid, f"split by {unit}"
        shuffled = sorted(numbers, key=lambda number: fraction(str(number)))
        count = math.ceil(_VALIDATION_SHARE * len(numbers))
        return sorted(shuffled[count:]), sorted(shuffled[:count]), "split by row"

    def _whole_groups(self, numbers: Sequence[int], key: Callable[[int], str]) -> list[int]:
        """Return groups that make about the validation share and leave most of each language."""
        groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for number in numbers:
            groups[key(number)][self._labels[number][0]] += 1
        sizes, wanted = sum(groups.values(), Counter[str]()), _VALIDATION_SHARE * len(numbers)
        chosen, held = set(), Counter[str]()
        for name in sorted(groups, key=fraction):
            more = held + groups[name]
            spares = all(count <= sizes[language] / 2 for language, count in more.items())
            if held.total() < wanted and more.total() <= 2 * wanted and spares:
                chosen.add(name)
                held = more
        return [n for n in numbers if key(n) in chosen] if held.total() >= wanted / 2 else []

    def validation_sample(self, size: int) -> list[int]:
        """Return validation pairs, taken in turn from each language and repository."""
        turn: Counter[object] = Counter()

        def turns(numbers: Sequence[int], depth: int) -> list[int]:
            ranks = {}
            for number in numbers:
                ranks[number] = turn[self._labels[number][:depth]]
                turn[self._labels[number][:depth]] += 1
            return sorted(numbers, key=ranks.__getitem__)

        return turns(turns(sorted(self.valid, key=lambda n: fraction(str(n))), 2), 1)[:size]

    def balanced_chances(self) -> np.ndarray:
        """Return each training pair's chance of being drawn in an epoch.

        Languages get equal shares and large repositories less than theirs. Summaries that
        cannot be inferred from the code teach a model to invent, so they are drawn less, as
        are one-line functions, which it learns at once.
        """
        chances = np.empty(len(self.train))
        for position, (function, summary, *_) in enumerate(self.training_pairs()):
            invented = min(len(unsupported(summary, function)), len(_INFERABILITY) - 1)
            size = len(self._members[self._labels[self.train[position]][:2]])
            trivial = 0.4 if len(function.code.split()) < 14 else 1
            chances[position] = _INFERABILITY[invented] * trivial * max(size / 300, 1) ** -0.5
        language = np.unique([self._labels[n][0] for n in self.train], return_inverse=True)[1]
        totals = np.bincount(language, chances)
        return np.minimum(chances * np.median(totals) / totals[language], 1)

    def _build_index(self, group: tuple[str, str], block: int) -> Index:
        numbers = self._members[group][block * _NEIGHBOURHOOD :][:_NEIGHBOURHOOD]
        scorer = Bm25.of(code_terms(self[number].function) for number in numbers)
        return Index(scorer, lambda position: self[numbers[position]])

    def prototypes(self, number: int) -> list[Prototype]:
        """Return the nearest other pairs of a pair's own repository and language."""
        group = self._labels[number][:2]
        members = self._members[group]
        block = min(bisect_left(members, number), len(members) - 1) // _NEIGHBOURHOOD
        return nearest(self[number].function, [self._index(group, block)], unseen=True)
