"""Train the shipped model further, to guess as the teacher did.

python train/distil/learn.py lessons.pt MODEL_FOLDER MINUTES
"""

import sys
from itertools import cycle
from pathlib import Path

import torch
from fitting import DEVICE, compiled, fit, mixed_precision, save_model
from packing import NONE, Rows, answering_states
from torch import Tensor

from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.devices import load_weights
from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import WEIGHTS, read_design, shipped
from examples import Author

LEARNING_RATE, BATCH_ROWS = 2e-3, 96
# How much of an answer's loss comes from the written token, by author; the rest is the teacher's.
TRUST = torch.tensor([0.25, 0.4, 0.0], device=DEVICE)
# Steps take these in turn. Stock runtimes use all 30 layers.
PROMPT_LAYERS = (20, 30, 20, 18)


class Lessons:
    """Packed rows with the teacher's guesses."""

    def __init__(self, rows: list[Tensor], tokens: Tensor, chances: Tensor) -> None:
        self.rows, self._tokens, self._chances = Rows(*rows), tokens, chances
        self._place = (self.rows.answer != NONE).flatten().cumsum(0).view_as(self.rows.ids) - 1

    def losses(self, student: EsaleNetwork, numbers: Tensor, prompt_layers: int) -> list[Tensor]:
        """Return each answer's loss against its text and against the teacher, and its author."""
        batch = self.rows.take(numbers)
        answers = (batch.answer != NONE).nonzero(as_tuple=True)
        places = self._place[numbers][answers]
        wanted = torch.cat([batch.answer[answers][:, None], self._tokens[places]], dim=1)
        student.design = student.design._replace(prompt_layers=prompt_layers)
        logits = student.logits(answering_states(student, batch))
        surprise = -logits.log_softmax(-1, torch.float32).gather(1, wanted)
        taught = (surprise[:, 1:] * self._chances[places]).sum(1)
        return [surprise[:, 0], taught, batch.author[answers]]


@torch.no_grad()
@torch.compiler.set_stance("force_eager")
def validate(student: EsaleNetwork, lessons: Lessons) -> None:
    batches = torch.arange(len(lessons.rows.ids), device=DEVICE).split(BATCH_ROWS)
    for layers in sorted(set(PROMPT_LAYERS)):
        with mixed_precision():
            parts = [lessons.losses(student, numbers, layers) for numbers in batches]
        written, taught, author = map(torch.cat, zip(*parts, strict=True))
        print(
            f"prompt layers {layers}: {written[author == Author.PERSON].mean():.3f} against "
            f"people, {taught[author == Author.STUDENT].mean():.3f} against the teacher",
            flush=True,
        )


def main(source: Path, folder: Path, minutes: float) -> None:
    torch.manual_seed(0)
    held_out, lessons = (Lessons(**part) for part in torch.load(source, DEVICE))
    design, depths = read_design(shipped("esale")), cycle(PROMPT_LAYERS)
    student = compiled(EsaleNetwork(design, backbone_folder(design), torch.bfloat16))
    load_weights(student, shipped("esale") / WEIGHTS)

    def loss_of(numbers: Tensor) -> Tensor:
        written, taught, author = lessons.losses(student, numbers, next(depths))
        return taught.lerp(written, TRUST[author]).mean()

    validate(student, held_out)
    fit(student, loss_of, len(lessons.rows.ids), BATCH_ROWS, LEARNING_RATE, minutes)
    student.design = design._replace(prompt_layers=PROMPT_LAYERS[0])
    save_model(student, folder)
    validate(student, held_out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
