"""Let the shipped model draft every sentence that no one has written, for the teacher to correct.

python train/distil/draft.py examples.xz drafted.pickle
"""

import sys
from array import array
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.devices import torch_device
from codesum.summarizers.folder import WEIGHTS, read_design, shipped
from codesum.summarizers.prompt import Prompt, PromptBuilder
from codesum.summarizers.torch_runtime import TorchRuntime, load_network
from examples import Example, load, save

# One process cannot keep a GPU busy with a model this small.
PROCESSES = 4


def drafted(examples: list[Example]) -> list[Example]:
    design = read_design(shipped("esale"))
    backbone = backbone_folder(design)
    network = load_network(design, backbone, shipped("esale") / WEIGHTS, torch_device("auto"))
    end, unwritten = PromptBuilder(backbone, design.code_tokens).end, {}
    for code, branches, _ in examples:
        for cue, target, _ in (branch for branch in branches if not branch.target):
            unwritten.setdefault(Prompt(tuple(code + cue), len(code)), []).append(target)
    prompts = sorted(unwritten, key=lambda prompt: len(prompt.ids))
    for prompt, text in TorchRuntime(network, end).generate(prompts):
        for target in unwritten[prompt]:
            target.extend(array("H", text.ids + [end] * text.finished))
    return examples


def main(source: Path, output: Path) -> None:
    examples = load(source)
    with ProcessPoolExecutor(PROCESSES, get_context("spawn")) as pool:
        parts = pool.map(drafted, (examples[n::PROCESSES] for n in range(PROCESSES)))
        save([example for part in parts for example in part], output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
