"""Time the CUDA path beside batched `generate`, then as a whole process.

python benchmarks/gpu_speed.py ROWS.jsonl REPOSITORY

ROWS has CodeSearchNet's fields. Needs the torch extra and an NVIDIA GPU.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from baselines import BACKBONE, DESIGN, PROMPTS, generate
from timing import HEADER, Timing, show, timed

from codesum.summarizers.folder import WEIGHTS, shipped
from codesum.summarizers.torch_runtime import TorchRuntime, load_network
from codesum.training.rows import function_of, good_rows

CODESUM = (sys.executable, "-m", "codesum")


def warm(label: str, run: Callable[[], Iterable], runs: int = 3) -> None:
    """Show the median of some runs, with the GPU's peak memory."""
    torch.cuda.reset_peak_memory_stats()
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        count = len(list(run()))
        seconds.append(time.perf_counter() - started)
    megabytes = torch.cuda.max_memory_allocated() / 2**20
    show(label, Timing(statistics.median_low(seconds), megabytes, ""), count)


def loaded(rows: Path) -> None:
    prompts = [PROMPTS.prompt(function, []) for function in good_rows(rows, function_of)]
    prompts.sort(key=lambda prompt: len(prompt.ids))
    network = load_network(DESIGN, BACKBONE, shipped("esale") / WEIGHTS, torch.device("cuda"))
    warm("codesum's runtime", lambda: TorchRuntime(network, PROMPTS.end).generate(prompts))
    # The baseline gets codesum's prompts and its choice of attention kernels.
    torch.backends.cuda.enable_cudnn_sdp(False)
    ids, limit = [list(prompt.ids) for prompt in prompts], DESIGN.summary_tokens
    for size in (256, len(ids)):
        warm(
            f"generate, batches of {size}",
            lambda size=size: generate(network.backbone, ids, size, max_new_tokens=limit),
        )


def whole(rows: Path, repository: Path, scratch: Path) -> None:
    options, lines = ("--device", "cuda", "--no-cache"), rows.read_text().splitlines()
    (scratch / "one").write_text(lines[0])
    show("summarize, one function", timed(*CODESUM, "summarize", *options, scratch / "one"))
    show("summarize", timed(*CODESUM, "summarize", *options, rows), len(lines))
    report = timed(*CODESUM, "check", "--output-format", "json", repository, codes=(0, 1, 2))
    gaps = len(json.loads(report.output)["missing"])
    everything = ("--diff", "--style", "summary", "--min-confidence", "0")
    timing = timed(*CODESUM, "annotate", *options, *everything, repository, codes=(0, 2))
    show(f"annotate, {gaps:,} gaps", timing, gaps)


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), HEADER, sep="\n")
    loaded(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        whole(*map(Path, sys.argv[1:3]), Path(folder))
