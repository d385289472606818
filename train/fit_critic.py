"""Fit a model's critic to the sentences in verdicts.tsv that the model still writes.

python train/fit_critic.py MODEL_FOLDER REPOSITORY...

The critic is trained together with the weights of the other evidence, so that it learns what that
evidence misses. Both go into the folder. Run `calibrate.py rescale` next, on other repositories.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence
from verdicts import Verdicts, fillable, function_key, read_verdicts, verdict

from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.base import Request, State
from codesum.summarizers.confidence import candidates
from codesum.summarizers.conversion import converted
from codesum.summarizers.devices import save_tensors
from codesum.summarizers.engine import Engine
from codesum.summarizers.esale import Esale
from codesum.summarizers.evidence import features, is_degenerate
from codesum.summarizers.folder import CALIBRATION, CRITIC, WEIGHTS, read_design
from codesum.summarizers.int8_runtime import Int8Runtime
from codesum.summarizers.prompt import PromptBuilder

HIDDEN, DROPOUT, WEIGHT_DECAY = 128, 0.5, 1.0
BATCH, EPOCHS, LEARNING_RATE, EVIDENCE_RATE = 128, 6, 1e-3, 1e-2
USUAL_LOG_ODDS = 4.0  # Before the doubt, which starts near the log of a sentence's length.


class Case(NamedTuple):
    """A sentence's states, its other evidence, and whether it is true."""

    states: Tensor
    evidence: dict[str, float]
    true: bool


def judged_requests(folder: Path, verdicts: Verdicts) -> Iterator[Request]:
    gaps, context = fillable(folder)
    judged = [gap for gap in gaps if verdicts[function_key(gap)]]
    for request in Engine().requests(judged, context.indexes):
        subjects = verdicts[function_key(request.function)]
        yield from (Request(request.function, subject=subject) for subject in subjects)
        if request.prototypes and "" in subjects:
            yield request


def cases_of(model: Path, requests: Sequence[Request], verdicts: Verdicts) -> Iterator[Case]:
    design, kept = read_design(model), [torch.empty(0)]
    backbone = backbone_folder(design)
    prompts = PromptBuilder(backbone, design.code_tokens)
    runtime = Int8Runtime(converted(design, backbone, model / WEIGHTS), design, prompts.end)

    def keep(states: Sequence[State]) -> float:
        """Stand in for a critic, and give the states' place in `kept` as the doubt."""
        kept.append(torch.from_numpy(np.array(states, np.float16)))
        return len(kept) - 1

    for position, whole in sorted(Esale(prompts, runtime, keep).drafts(requests)):
        request = requests[position]
        for draft in candidates(request, whole):
            true = verdict(verdicts, request, draft)
            if true is not None and not is_degenerate(draft):
                yield Case(kept[int(draft.doubt)], features(request, draft), true)


def fit(cases: Sequence[Case], model: Path) -> None:
    torch.manual_seed(0)
    spread, mean = torch.std_mean(torch.cat([case.states for case in cases[::8]]).float(), 0)
    # Beside its logarithm, the total would be fitted to reward a less likely sentence.
    names = [name for name in cases[0].evidence if name not in ("doubt", "log_prob")]
    evidence = torch.tensor([[case.evidence[name] for name in names] for case in cases])
    scale, centre = evidence.std(0).clamp(min=0.03), evidence.mean(0)
    evidence = (evidence - centre) / scale
    labels = torch.tensor([float(case.true) for case in cases])
    hidden, output = nn.Linear(len(mean), HIDDEN), nn.Linear(HIDDEN, 1, bias=False)
    critic = nn.Sequential(nn.Dropout(DROPOUT), hidden, nn.ReLU(), output, nn.Flatten(0))
    odds = nn.Linear(len(names), 1)
    nn.init.zeros_(odds.weight)
    nn.init.constant_(odds.bias, USUAL_LOG_ODDS)
    optimizer = torch.optim.AdamW(critic.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    optimizer.add_param_group({"params": odds.parameters(), "lr": EVIDENCE_RATE, "weight_decay": 0})
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(cases)).split(BATCH)]
    decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for batch in batches:
        states = [cases[number].states for number in batch.tolist()]
        scores = critic((torch.cat(states) - mean) / spread).split(list(map(len, states)))
        doubts = pad_sequence(scores, padding_value=-torch.inf).logsumexp(0)
        logits = odds(evidence[batch])[:, 0] - doubts
        binary_cross_entropy_with_logits(logits, labels[batch]).backward()
        optimizer.step()
        optimizer.zero_grad()
        decay.step()
    weight = hidden.weight / spread
    fitted = {"weight": weight, "bias": hidden.bias - weight @ mean, "output": output.weight[0]}
    save_tensors({name: tensor.detach() for name, tensor in fitted.items()}, model / CRITIC)
    weights = odds.weight[0] / scale
    calibration = {
        "bias": (odds.bias - weights @ centre).item(),
        "weights": {"doubt": -1, **dict(zip(names, weights.tolist(), strict=True))},
    }
    table = dict.fromkeys(("esale", "descriptions"), calibration)
    (model / CALIBRATION).write_text(json.dumps(table))


def main(model: Path, repositories: Sequence[Path]) -> None:
    verdicts = read_verdicts()
    requests = [request for folder in repositories for request in judged_requests(folder, verdicts)]
    cases = list(cases_of(model, requests, verdicts))
    print(f"{len(cases)} labelled sentences, {sum(case.true for case in cases)} of them true")
    fit(cases, model)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])))
