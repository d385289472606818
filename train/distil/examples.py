"""Tokenized examples: a function's code, and the sentences that each continue it."""

import gc
import lzma
import pickle
from array import array
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple


class Author(IntEnum):
    """Who wrote a sentence."""

    PERSON = 0
    LABELLER = 1
    STUDENT = 2


class Branch(NamedTuple):
    """What follows the code in one prompt, and its answer. The student's is empty until drafted."""

    cue: array
    target: array
    author: Author


class Example(NamedTuple):
    """Code with its branches, none of which reads another."""

    code: array
    branches: list[Branch]
    held_out: bool = False

    @property
    def length(self) -> int:
        return len(self.code) + sum(len(b.cue) + len(b.target) - 1 for b in self.branches)


def save(examples: list[Example], path: Path) -> None:
    with lzma.open(path, "wb", preset=3) if path.suffix == ".xz" else path.open("wb") as file:
        pickle.dump(examples, file)


def load(path: Path) -> list[Example]:
    # The collector would walk these millions of objects again and again.
    gc.disable()
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as file:
        examples = pickle.load(file)
    gc.freeze()
    gc.enable()
    return examples
