"""EditSum's Retrieve module alone: the nearest documented function's summary, unchanged."""

import math
from collections.abc import Iterator, Sequence

from codesum.summarizers.base import NO_DRAFT, Draft, Request


class Retrieve:
    """Similarity stands in for the probability that a network would give."""

    def drafts(self, requests: Sequence[Request]) -> Iterator[tuple[int, Draft]]:
        """Yield each request's position and draft."""
        for position, (_, prototypes) in enumerate(requests):
            if prototypes:
                _, summary, similarity = prototypes[0]
                yield position, Draft(summary, math.log(min(similarity, 1)), 1)
            else:
                yield position, NO_DRAFT
