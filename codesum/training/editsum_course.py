"""What EditSum is shown: each summary beside a prototype that is like it, but not too like."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file
from torch import nn

from codesum.errors import CodesumError
from codesum.retrieval.bm25 import Bm25
from codesum.retrieval.prototypes import Prototype
from codesum.retrieval.store import write_index
from codesum.summarizers.base import Request, Summarizer
from codesum.summarizers.editsum import EditSum, inputs_of, padded
from codesum.summarizers.editsum_network import EditSumNetwork
from codesum.summarizers.editsum_words import RESERVED, Vocabulary, code_words, summary_words
from codesum.summarizers.folder import INDEX, WEIGHTS
from codesum.training.corpus import Corpus
from codesum.training.loop import Part
from codesum.training.recipe import Recipe
from codesum.training.sampling import Sampler

_CANDIDATES = 20
_JACCARD = (0.3, 0.7)
# Partners are sought within blocks of this many pairs, so that the cost stays linear.
_BLOCK = 10_000


def partners(summaries: Sequence[str]) -> list[list[int]]:
    """For each summary, return those of its 20 most similar whose Jaccard index is in range."""
    bags = [Counter(summary_words(summary)) for summary in summaries]
    sets, scorer = [frozenset(bag) for bag in bags], Bm25.of(bags)
    return [
        [
            other
            for other, _ in scorer.search(bag, _CANDIDATES + 1)
            if _JACCARD[0] <= len(own & sets[other]) / len(own | sets[other]) <= _JACCARD[1]
        ]
        for bag, own in zip(bags, sets, strict=True)
    ]


def _extended(known: Sequence[str], counts: Counter[str], size: int) -> list[str]:
    """Add up to `size` of the commonest words. Known words keep their ids."""
    return list(dict.fromkeys([*known, *(word for word, _ in counts.most_common(size))]))


class EditSumCourse:
    """An epoch shows each summary once, with one of its partners."""

    fine_tuning_from = 0.0

    def __init__(self, recipe: Recipe, corpus: Corpus, processes: int) -> None:
        self._design, self._schedule = recipe
        self._corpus, self._processes = corpus, processes
        self._vocabulary = self._build_vocabulary()
        self.network = EditSumNetwork(self._design, self._vocabulary, self._schedule.dropout)
        self.objective: nn.Module = self.network
        if self._schedule.start:
            self._continue_from(Path(self._schedule.start))
        self._partners: dict[int, list[int]] = {}
        for start in range(0, len(corpus.train), _BLOCK):
            block = corpus.train[start : start + _BLOCK]
            for number, found in zip(
                block, partners([corpus[n].summary for n in block]), strict=True
            ):
                if found:
                    self._partners[number] = [block[position] for position in found]
        if not self._partners:
            raise CodesumError(
                "EditSum learns from summaries that share 30 to 70% of their words, and no two "
                "here do; add more pairs, or use --arch esale"
            )
        self._sampler = Sampler(list(self._partners), self._schedule.seed)
        self.epoch_size = self._sampler.epoch_size

    def _build_vocabulary(self) -> Vocabulary:
        design, start = self._design, self._schedule.start
        known = Vocabulary.load(Path(start)) if start else Vocabulary(RESERVED, None)
        in_summaries: Counter[str] = Counter()
        in_code: Counter[str] = in_summaries if design.shared_words else Counter()
        for pair in self._corpus.training_pairs():
            in_summaries.update(summary_words(pair.summary))
            in_code.update(code_words(pair.function, design.code_tokens))
        summary = _extended(known.summary, in_summaries, design.vocabulary_size)
        code = _extended(known.code, in_code, design.vocabulary_size)
        return Vocabulary(summary, None if design.shared_words else code)

    @torch.no_grad()
    def _continue_from(self, folder: Path) -> None:
        weights = load_file(folder / WEIGHTS)
        for name, parameter in self.network.named_parameters():
            old = weights.get(name)
            if old is None or old.shape[1:] != parameter.shape[1:] or len(old) > len(parameter):
                raise CodesumError(f"{folder}: does not fit the recipe's design")
            # Rows past the old ones are those of new words.
            parameter[: len(old)] = old

    def compile(self) -> None:
        """The LSTMs already run as fused kernels."""

    def _batch(self, requests: Sequence[Request], numbers: Sequence[int]) -> tuple[object, ...]:
        limit = self._design.summary_tokens
        targets = [self._vocabulary.summary_ids(self._corpus[n].summary, limit) for n in numbers]
        return inputs_of(requests, self._vocabulary, self._design), padded(targets)

    def parts(self, step: int, process: int, progress: float) -> list[Part]:
        """Return one step of one process, whole."""
        size, rng = self._schedule.batch_size, Random(f"{self._schedule.seed} {step} {process}")
        numbers = self._sampler.take((step * self._processes + process) * size, size)
        share = self._schedule.self_pair_share
        chosen = (
            self._corpus[number if rng.random() < share else rng.choice(self._partners[number])]
            for number in numbers
        )
        requests = [
            Request(self._corpus[number].function, [Prototype(*partner[:2], 0.0)])
            for number, partner in zip(numbers, chosen, strict=True)
        ]
        return [Part(self._batch(requests, numbers))]

    def validation_arguments(self, numbers: Sequence[int]) -> Iterator[tuple[object, ...]]:
        """Yield batches whose prototypes were found by code, as they will be in use."""
        for start in range(0, len(numbers), 64):
            batch = numbers[start : start + 64]
            yield self._batch([self.request(number) for number in batch], batch)

    def request(self, number: int) -> Request:
        """Return a validation pair as the trained model will meet it."""
        prototypes = self._corpus.prototypes(number)
        stand_in = Prototype(*self._corpus[self._corpus.train[0]][:2], 0.0)
        return Request(self._corpus[number].function, prototypes or [stand_in])

    def summarizer(self) -> Summarizer:
        """Return the network as it stands, ready to summarize."""
        return EditSum(self.network, self._vocabulary)

    def save_extras(self, folder: Path) -> None:
        """Write the vocabulary, and the index that prototypes will come from."""
        self._vocabulary.save(folder)
        write_index(self._corpus.training_pairs(), folder / INDEX)
