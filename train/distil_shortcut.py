"""Give a trained Esale a shortcut, so that prompts pass only its early layers.

python train/distil_shortcut.py MODEL_FOLDER OUTPUT_FOLDER PROMPT_LAYERS REPOSITORY...

The model is its own teacher, and only the shortcut learns: first by least squares on the late
layers' keys and values, then by matching the teacher's chances along the teacher's own drafts.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import kl_div

from codesum.annotating.context import Context
from codesum.repository.project import files_of
from codesum.repository.survey import survey_file
from codesum.sections.signatures import signature
from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.base import Request
from codesum.summarizers.devices import save_tensors
from codesum.summarizers.engine import Engine
from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import WEIGHTS, read_design, write_design
from codesum.summarizers.prompt import PromptBuilder
from codesum.summarizers.shortcut import Shortcut
from codesum.summarizers.torch_runtime import load_network
from codesum.training.esale_tasks import Batch, Example, lay_out

FUNCTIONS_PER_REPOSITORY = 120
# The shares of prompts with prototypes and for a description; the rest are plain.
FOLLOWING, DESCRIBING = 0.6, 0.12
BATCH, EPOCHS, LEARNING_RATE, WARMUP_STEPS = 16, 2, 2.5e-4, 20
RIDGE = 1e-3
LIKELY_WORDS = 24  # Chances are compared over each batch's likely words, not the vocabulary.


class Lesson(NamedTuple):
    """A batch, its states after the early layers, and the teacher's answer to it."""

    batch: Batch
    early: Tensor
    words: Tensor
    log_chances: Tensor


def requests_of(folder: Path, engine: Engine, count: int) -> Iterator[Request]:
    files, rng = list(map(survey_file, files_of([folder]))), Random(folder.name)
    by_name = {function.name: function for file in files for function in file.outline.functions}
    drawn = rng.sample(list(by_name.values()), min(count, len(by_name)))
    for request in engine.requests(drawn, Context(files).indexes, unseen=True):
        function, kind = request.function, rng.random()
        entries = [entry for entry in signature(function) or () if entry.type != "void"]
        if kind < DESCRIBING and entries:
            yield Request(function, subject=rng.choice(entries).subject)
        elif kind > 1 - FOLLOWING:
            yield request
        else:
            # `summarize` is given functions without their types.
            yield Request(function._replace(scope=()) if rng.random() < 0.5 else function)


def drafted(requests: Sequence[Request], engine: Engine, prompts: PromptBuilder) -> list[Batch]:
    examples = [
        Example(prompts.asking(request), prompts.target(draft.text), 0)
        for request, draft in zip(requests, engine.drafts(requests), strict=True)
        if draft.text
    ]
    examples.sort(key=lambda example: (len(example.target) // 4, example.length()))
    groups = batched(examples, BATCH, strict=False)
    return [lay_out(group, ("ulm",), 0, False, Random(0)) for group in groups]


@torch.no_grad()
def regress(teacher: EsaleNetwork, shortcut: Shortcut, batches: Sequence[Batch]) -> list[Lesson]:
    """Fit the shortcut by least squares, and return what the teacher made of each batch."""
    late, seen = teacher.backbone.base_model.layers[-len(shortcut.weight) :], []
    hooks = [late[0].register_forward_pre_hook(lambda _, given: seen.append(given[0]))] + [
        projection.register_forward_hook(lambda _, given, made: seen.append(made))
        for layer in late
        for projection in (layer.self_attn.k_proj, layer.self_attn.v_proj)
    ]
    lessons, inner, outer = [], torch.tensor(0.0).double(), torch.tensor(0.0).double()
    for batch in batches:
        hidden = teacher.encode(batch.ids, batch.positions, batch.mask, batch.writing)
        logits = teacher.logits(hidden[batch.writing]).float()
        early, *wanted = (each.float() for each in seen)
        seen.clear()
        words = logits.topk(LIKELY_WORDS).indices.unique()
        lessons.append(Lesson(batch, early.half(), words, logits[:, words].log_softmax(1)))
        prompt = batch.writing.cumsum(1) == 0
        given = shortcut.normed(early[prompt])
        inner = inner + (given.T @ given).double()
        outer = outer + (given.T @ torch.cat(wanted, 2)[prompt]).double()
    for hook in hooks:
        hook.remove()
    ridge = RIDGE * inner.diagonal().median() * torch.eye(len(inner))
    shortcut.weight.copy_(torch.linalg.solve(inner + ridge, outer).T.reshape_as(shortcut.weight))
    return lessons


def divergence(teacher: EsaleNetwork, shortcut: Shortcut, lesson: Lesson) -> Tensor:
    """Return how far the chances with the shortcut are from the teacher's, in nats a token."""
    batch, model = lesson.batch, teacher.backbone.base_model
    hidden = shortcut.write(model, lesson.early.float(), batch.positions, batch.mask, batch.writing)
    logits = hidden[batch.writing] @ teacher.backbone.lm_head.weight[lesson.words].T
    return kl_div(logits.log_softmax(1), lesson.log_chances, reduction="batchmean", log_target=True)


def imitate(teacher: EsaleNetwork, shortcut: Shortcut, lessons: Sequence[Lesson]) -> None:
    optimizer, rng = torch.optim.Adam(shortcut.parameters(), betas=(0.9, 0.98)), Random(0)
    order = [lesson for _ in range(EPOCHS) for lesson in rng.sample(lessons, len(lessons))]
    losses = []
    for step, lesson in enumerate(order, 1):
        rate = min(step / WARMUP_STEPS, 1 - (step - 1) / len(order))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * rate
        loss = divergence(teacher, shortcut, lesson)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 50 == 0:
            print(f"step {step} of {len(order)}: {sum(losses[-50:]) / 50:.4f}", flush=True)


def main(source: Path, output: Path, depth: int, repositories: Sequence[Path]) -> None:
    design, engine = read_design(source), Engine(str(source))
    backbone = backbone_folder(design)
    requests = [r for f in repositories for r in requests_of(f, engine, FUNCTIONS_PER_REPOSITORY)]
    batches = drafted(requests, engine, PromptBuilder(backbone, design.code_tokens))
    teacher = load_network(design, backbone, source / WEIGHTS, torch.device("cpu"))
    teacher.float().requires_grad_(False)
    shortcut = Shortcut(teacher.backbone.base_model, depth)
    imitate(teacher, shortcut, regress(teacher, shortcut, batches))
    output.mkdir(parents=True, exist_ok=True)
    write_design(output, design._replace(prompt_layers=depth))
    learned = {"shortcut.weight": shortcut.weight.detach().half()}
    save_tensors(load_file(source / WEIGHTS) | learned, output / WEIGHTS)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), list(map(Path, sys.argv[4:])))
