"""What Esale is shown at each step of training."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import batched
from math import ceil
from pathlib import Path
from random import Random

import torch
from torch import nn
from transformers.modeling_layers import GradientCheckpointingLayer

from codesum.retrieval.prototypes import Pair, Prototype, relevant
from codesum.retrieval.terms import words
from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.base import Request, Summarizer
from codesum.summarizers.devices import load_weights
from codesum.summarizers.esale import Esale
from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import CALIBRATION, CRITIC, WEIGHTS
from codesum.summarizers.grounding import content_stems, unsupported
from codesum.summarizers.prompt import PromptBuilder
from codesum.summarizers.torch_runtime import TorchRuntime
from codesum.training.corpus import Corpus
from codesum.training.esale_tasks import ACTION_WORDS, Batch, EsaleObjective, Example, lay_out
from codesum.training.loop import Part
from codesum.training.metrics import action_word
from codesum.training.recipe import Recipe
from codesum.training.sampling import Sampler

_MASK_TOKENS = ("<mask>", "<empty_output>", "<unk>", "<|endoftext|>")
_IRRELEVANT_SHARE = 0.02
_TWIN_SHARE = 0.04
_SCOPE_SHARE = 0.6  # A bare function, as `summarize` gets it, has no enclosing type.
_BATCHES_SORTED_TOGETHER = 24
_DESCRIPTIONS_PER_EXAMPLE = 3
# More tokens in one pass make a CPU no faster, and each takes over a megabyte.
_CPU_TOKENS = 1024


def with_one_word_changed(pair: Pair, donor: Pair, rng: Random) -> Prototype | None:
    """Invent a twin whose code and summary differ from the pair's in one word."""
    name = words(pair.function.name)
    shared = [w for w in name if content_stems(w) and w in re.findall(r"\w+", pair.summary.lower())]
    others = [w for w in words(donor.function.name)[1:] if content_stems(w) and w not in name]
    if len(name) < 2 or not shared or not others:
        return None
    old, new = rng.choice(shared), rng.choice(others)

    def changed(text: str) -> str:
        return re.sub(
            rf"(?<![A-Za-z]){old}(?![a-z])|{old.capitalize()}(?![a-z])|{old.upper()}(?![A-Z])",
            lambda match: new.capitalize() if match[0][0].isupper() else new,
            text,
        )

    function = pair.function
    twin = function._replace(name=changed(function.name), code=changed(function.code))
    return Prototype(twin, changed(pair.summary), rng.uniform(0.4, 0.8))


def without_scope(pair: Pair) -> Pair:
    """Drop the enclosing type, unless the model would then have to invent its name."""
    bare = pair.function._replace(scope=())
    needed = unsupported(pair.summary, bare) != unsupported(pair.summary, pair.function)
    return pair if needed else pair._replace(function=bare)


class EsaleCourse:
    """Phase (a) trains the three tasks; phase (b) fine-tunes on summarizing."""

    def __init__(self, recipe: Recipe, corpus: Corpus, dtype: torch.dtype, processes: int) -> None:
        self._design, self._schedule = recipe
        self._corpus = corpus
        backbone = backbone_folder(self._design)
        self._prompts = PromptBuilder(backbone, self._design.code_tokens)
        self.network = EsaleNetwork(self._design, backbone, dtype)
        self._extras: dict[str, bytes] = {}
        if self._schedule.start:
            load_weights(self.network, Path(self._schedule.start) / WEIGHTS)
            # Read now, since the output folder may be the one that training starts from.
            found = (Path(self._schedule.start, name) for name in (CRITIC, CALIBRATION))
            self._extras = {path.name: path.read_bytes() for path in found if path.exists()}
        self.objective: nn.Module = EsaleObjective(self.network)
        self.fine_tuning_from = self._schedule.multitask_share if self._schedule.tasks else 0.0
        candidates = map(self._prompts.tokenizer.token_to_id, _MASK_TOKENS)
        self._mask_id = next((i for i in candidates if i is not None), self._prompts.end)
        sample = Random(0).sample(corpus.train, min(len(corpus.train), 20_000))
        common = Counter(action_word(corpus[n].summary) for n in sample).most_common(ACTION_WORDS)
        self._actions = {word: number for number, (word, _) in enumerate(common)}
        chances = corpus.balanced_chances() if self._schedule.balance else None
        self._sampler = Sampler(corpus.train, self._schedule.seed, chances)
        self.epoch_size = self._sampler.epoch_size
        self._processes = processes
        self._sorted_batches = lru_cache(maxsize=1)(self._sort_batches)

    def compile(self) -> None:
        """Compile one transformer layer; every other layer then reuses its kernels."""
        if self.network.backbone.device.type == "cpu":
            # SDPA's CPU kernels take a third of a step; compiled plain attention takes far less.
            self.network.backbone.set_attn_implementation("eager")
        # Splitting a layer's graph at gradient buckets gains nothing here, and can crash.
        torch._dynamo.config.optimize_ddp = False
        layers = [m for m in self.network.modules() if isinstance(m, GradientCheckpointingLayer)]
        # Past a shortcut, layers see few tokens, and a cache would make each compile anew.
        for layer in layers[: self._design.prompt_layers or None]:
            layer.compile(dynamic=True)

    def _example(self, pair: Pair, prototypes: Sequence[Prototype]) -> Example:
        return Example(
            self._prompts.prompt(pair.function, prototypes),
            self._prompts.target(pair.summary, self._design.summary_tokens),
            self._actions.get(action_word(pair.summary), ACTION_WORDS),
        )

    def _varied_example(self, number: int, rng: Random) -> Example:
        """Give prototypes that are absent, irrelevant, retrieved or all but identical."""
        pair, prototypes = self._corpus[number], []
        if rng.random() < self._schedule.prototype_share:
            prototypes, kind = relevant(self._corpus.prototypes(number)), rng.random()
            stranger = self._corpus[rng.choice(self._corpus.train)]
            if kind < _IRRELEVANT_SHARE and stranger != pair:
                prototypes = [Prototype(stranger.function, stranger.summary, 0.0)]
            elif kind > 1 - _TWIN_SHARE and (twin := with_one_word_changed(pair, stranger, rng)):
                prototypes = [twin, *prototypes[:1]]
        if not prototypes and rng.random() > _SCOPE_SHARE:
            pair = without_scope(pair)
        example = self._example(pair, prototypes)
        # A fresh decoder writes one sequence for each pass over the code.
        if not self.network.decoder and rng.random() < self._schedule.description_share:
            return example._replace(descriptions=self._descriptions(pair, rng))
        return example

    def _descriptions(self, pair: Pair, rng: Random) -> list[tuple[list[int], list[int]]]:
        """Draw some of the descriptions that the code supports."""
        function = pair.function
        fit = [each for each in pair.descriptions if len(unsupported(each[1], function)) < 3]
        return [
            (self._prompts.subject_cue(function, subject), self._prompts.target(text))
            for subject, text in rng.sample(fit, min(len(fit), _DESCRIPTIONS_PER_EXAMPLE))
        ]

    def _sort_batches(self, round_: int, process: int) -> list[list[Example]]:
        """Group examples of like length, so that little of a batch is padding."""
        size = self._schedule.batch_size
        count = self._batches_per_round()
        numbers = self._sampler.take(
            (round_ * self._processes + process) * count * size, count * size
        )
        rng = Random(f"{self._schedule.seed} {round_} {process}")
        examples = sorted(
            (self._varied_example(number, rng) for number in numbers),
            key=Example.length,
        )
        batches = [examples[start : start + size] for start in range(0, len(examples), size)]
        # Processes share the order, so that none waits for another's longer batch.
        Random(f"{self._schedule.seed} {round_}").shuffle(batches)
        return batches

    def _batches_per_round(self) -> int:
        per_epoch = self.epoch_size // (self._schedule.batch_size * self._processes)
        return max(1, min(_BATCHES_SORTED_TOGETHER, per_epoch))

    def _lay_out(self, examples: Sequence[Example], tasks: Sequence[str], step: int) -> Batch:
        return lay_out(examples, tasks, self._mask_id, self.network.bidirectional, Random(step))

    def parts(self, step: int, process: int, progress: float) -> list[Part]:
        """Return one step of one process, in parts that each fit in memory."""
        round_, position = divmod(step, self._batches_per_round())
        examples = self._sorted_batches(round_, process)[position]
        fine_tuning = progress >= self.fine_tuning_from
        tasks = ("ulm",) if fine_tuning else self._schedule.tasks
        count = 1
        if self.network.backbone.device.type == "cpu":
            count = ceil(len(examples) * examples[-1].length() / _CPU_TOKENS)
        groups = batched(examples, ceil(len(examples) / count), strict=False)
        batches = [self._lay_out(group, tasks, step) for group in groups]
        sizes = [int(batch.writing.sum()) or len(batch.ids) for batch in batches]
        return [
            Part((batch, fine_tuning, self._schedule.freeze_encoder), size / sum(sizes))
            for batch, size in zip(batches, sizes, strict=True)
        ]

    def validation_arguments(self, numbers: Sequence[int]) -> Iterator[tuple[object, ...]]:
        """Yield batches for the summarizing loss, with prototypes as often as in training."""
        share, rng = self._schedule.prototype_share, Random(0)
        examples = [
            self._example(
                self._corpus[n],
                relevant(self._corpus.prototypes(n)) if rng.random() < share else [],
            )
            for n in numbers
        ]
        examples.sort(key=lambda example: len(example.prompt.ids))
        for start in range(0, len(examples), 16):
            yield self._lay_out(examples[start : start + 16], ("ulm",), 0), True

    def request(self, number: int) -> Request:
        """Return a validation pair as the trained model will meet it."""
        return Request(self._corpus[number].function, relevant(self._corpus.prototypes(number)))

    def summarizer(self) -> Summarizer:
        """Return the network as it stands, ready to summarize."""
        return Esale(self._prompts, TorchRuntime(self.network, self._prompts.end))

    def save_extras(self, folder: Path) -> None:
        """Pass on the starting model's critic, with the calibration that goes with it."""
        for name, content in self._extras.items():
            (folder / name).write_bytes(content)
