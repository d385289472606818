"""EditSum's Retrieve module alone: the nearest documented function's summary, unchanged."""

import math
from collections.abc import Iterator, Sequence

from codesum.summarizers.base import NO_DRAFT, Draft, Request


class Retrieve:
    """Similarity stands in for the probability that a network would give."""

    def drafts(self, requests: Sequence[Request]) -> Iterator[tuple[int, Draft]]:
        """Yield each request's position and draft."""
        for position, (_, prototypes, _) in enumerate(requests):
            drafts = [Draft(p.summary, math.log(min(p.similarity, 1)), 1) for p in prototypes]
            yield position, drafts[0]._replace(others=drafts[1:]) if drafts else NO_DRAFT
