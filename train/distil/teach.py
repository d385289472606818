"""Fine-tune a large model on the written sentences, then note its guesses at every answer.

python train/distil/teach.py BACKBONE drafted.pickle FOLDER TRAINING_MINUTES GUESSING_MINUTES

FOLDER gets the teacher, as a model that codesum can run, and its guesses in lessons.pt.
"""

import sys
import time
from pathlib import Path
from random import Random

import torch
from fitting import DEVICE, compiled, fit, mixed_precision, save_model
from packing import NONE, Rows, answering_states, pack
from peft.tuners.lora import LoraLayer
from torch import Tensor
from torch.nn.functional import cross_entropy

from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import Design
from examples import Author, Example, load

RANK, LEARNING_RATE, BATCH_ROWS = 64, 6e-4, 32
MINED_PER_LABEL = 1.2
GUESSES = 16


def written_by(author: Author, examples: list[Example]) -> list[Example]:
    own = (e._replace(branches=[b for b in e.branches if b.author == author]) for e in examples)
    return [example for example in own if example.branches]


def train(teacher: EsaleNetwork, examples: list[Example], minutes: float) -> None:
    written = written_by(Author.LABELLER, examples)
    written += written_by(Author.PERSON, examples)[: round(MINED_PER_LABEL * len(written))]
    rows = pack(written, DEVICE)

    def loss_of(numbers: Tensor) -> Tensor:
        batch = rows.take(numbers)
        logits = teacher.logits(answering_states(teacher, batch))
        return cross_entropy(logits, batch.answer[batch.answer != NONE])

    fit(teacher, loss_of, len(rows.ids), BATCH_ROWS, LEARNING_RATE, minutes)


@torch.no_grad()
def guess(teacher: EsaleNetwork, rows: Rows, minutes: float) -> dict[str, object]:
    """Return the rows that there was time for, with each answer's likeliest tokens."""
    deadline, size, tops = time.monotonic() + 60 * minutes, 2 * BATCH_ROWS, []
    for end in range(size, len(rows.ids) + 1, size):
        with mixed_precision():
            logits = teacher.logits(answering_states(teacher, rows.take(slice(end - size, end))))
        top = logits.topk(GUESSES)
        tops.append((top.indices.int(), top.values.float().softmax(-1).half()))
        if time.monotonic() > deadline:
            break
    print(f"guessed at {end} of {len(rows.ids)} rows", flush=True)
    tokens, chances = map(torch.cat, zip(*tops, strict=True))
    return {"rows": [field[:end] for field in rows], "tokens": tokens, "chances": chances}


def main(backbone: str, source: Path, output: Path, training: float, guessing: float) -> None:
    torch.manual_seed(0)
    examples = load(source)
    Random(0).shuffle(examples)
    held_out, taught = ([e for e in examples if e.held_out == held] for held in (True, False))
    design = Design(backbone=backbone, lora_rank=RANK, lora_alpha=RANK)
    teacher = compiled(EsaleNetwork(design, backbone_folder(design), torch.bfloat16))
    train(teacher, taught, training)
    save_model(teacher, output)
    teacher.backbone.disable_input_require_grads()
    for module in teacher.modules():
        if isinstance(module, LoraLayer):
            module.merge()
    lessons = [guess(teacher, pack(part, DEVICE), guessing) for part in (held_out, taught)]
    torch.save(lessons, output / "lessons.pt")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:4]), *map(float, sys.argv[4:]))
