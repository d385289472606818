"""An endless, seeded order of examples that can be entered at any position."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np


class Sampler:
    """Each epoch is a fresh shuffle of the items, or of a draw made with the given chances."""

    def __init__(self, items: Sequence[int], seed: int, chances: np.ndarray | None = None) -> None:
        self._items = np.asarray(items)
        self._seed = seed
        self._chances = np.ones(len(items)) if chances is None else chances
        self.epoch_size = max(1, int(self._chances.sum()))
        self._epoch = lru_cache(maxsize=2)(self._draw)

    def _draw(self, epoch: int) -> np.ndarray:
        rng = np.random.default_rng((self._seed, epoch))
        drawn = np.argsort(rng.random(len(self._items)) / self._chances)[: self.epoch_size]
        return rng.permutation(self._items[drawn])

    def take(self, start: int, count: int) -> list[int]:
        """Return the items at `count` positions from `start`."""
        places = (divmod(position, self.epoch_size) for position in range(start, start + count))
        return [int(self._epoch(epoch)[offset]) for epoch, offset in places]
