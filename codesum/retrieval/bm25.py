"""BM25 in NumPy, over postings from memory or from a Whoosh index."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache

import numpy as np

_K1, _B = 1.2, 0.75
_NAME_BOOST = 2.0
# Among a handful of documents every shared term would look common, and a twin unrelated.
_FEWEST_FOR_RARITY = 30
# The documents that hold a term, and how often each does.
Postings = tuple[np.ndarray, np.ndarray]


class Bm25:
    """Scores documents against a bag of terms; no text is ever parsed as a query."""

    def __init__(self, lengths: np.ndarray, postings: Callable[[str], Postings]) -> None:
        self._count = len(lengths)
        self._mean_length = max(float(lengths.sum()), 1.0) / max(self._count, 1)
        self._lengths = lengths
        self._postings = postings
        self._weights = cache(self._weigh)

    @classmethod
    def of(cls, documents: Iterable[Mapping[str, int]]) -> Bm25:
        """Index term counts in memory."""
        flat: defaultdict[str, list[int]] = defaultdict(list)
        lengths = []
        for number, terms in enumerate(documents):
            lengths.append(sum(terms.values()))
            for term, count in terms.items():
                flat[term] += number, count

        def postings(term: str) -> Postings:
            pairs = np.array(flat.pop(term, ()), dtype=np.int32)
            return pairs[::2], pairs[1::2]

        return cls(np.array(lengths), postings)

    def _saturate(self, counts: np.ndarray | int, lengths: np.ndarray | int) -> np.ndarray | float:
        return counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths / self._mean_length))

    def _weigh(self, term: str) -> tuple[np.ndarray, np.ndarray, float]:
        documents, counts = self._postings(term)
        total = max(self._count, _FEWEST_FOR_RARITY)
        rarity = float(np.log(1 + (total - len(documents) + 0.5) / (len(documents) + 0.5)))
        rarity *= _NAME_BOOST if term.startswith("@") else 1
        weights = np.float32(rarity * self._saturate(counts, self._lengths[documents]))
        return np.ascontiguousarray(documents), np.asarray(weights), rarity

    def search(self, terms: Mapping[str, int], limit: int) -> list[tuple[int, float]]:
        """Return the best documents, each with its share of the query's score against itself."""
        if not terms or not self._count:
            return []
        documents, weights, rarities = zip(*map(self._weights, terms), strict=True)
        scores = np.bincount(np.concatenate(documents), np.concatenate(weights), self._count)
        counts = np.fromiter(terms.values(), float)
        own_score = float(np.dot(rarities, self._saturate(counts, int(counts.sum()))))
        floor = np.partition(scores, -limit)[-limit] if limit < self._count else 0.0
        best = np.flatnonzero(scores >= max(floor, 1e-9))
        # A stable sort settles ties by position, so that results never depend on chance.
        best = best[np.argsort(-scores[best], kind="stable")[:limit]]
        return [(int(number), float(scores[number]) / own_score) for number in best]
