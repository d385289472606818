"""Time codesum's commands, whole process, beside stock runtimes of the same model.

python benchmarks/speed.py ROWS.jsonl REPOSITORY LARGE_REPOSITORY

ROWS has CodeSearchNet's fields; 600 evenly spaced rows are used. The repositories are copied,
never changed. Needs the torch extra, `pip install ctranslate2 gguf`, and llama-server on PATH.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from timing import HEADER, Timing, show, timed, tool

from codesum.terminal import plural
from codesum.training.metrics import bleu

CODESUM = tool("codesum")
BASELINES = (sys.executable, Path(__file__).with_name("baselines.py"))
EVERYTHING = ("--style", "full", "--min-confidence", "0")
# Where the processor lacks bf16, torch is many times slower in it than in fp32.
FLOAT = "bf16" if "bf16" in Path("/proc/cpuinfo").read_text() else "fp32"
RUNTIMES = (f"plain-{FLOAT}", f"untuned-{FLOAT}", "ctranslate2-int8", "llama.cpp-q8")


def write_rows(path: Path, rows: list[dict]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def summarizing(source: Path, scratch: Path) -> None:
    rows = list(map(json.loads, source.read_text().splitlines()))
    rows = rows[:: max(1, len(rows) // 600)][:600]

    def scored(label: str, timing: Timing) -> None:
        pairs = zip(timing.output.splitlines(), rows, strict=True)
        score = statistics.fmean(
            bleu(json.loads(line)["summary"], " ".join(row["docstring_tokens"]))
            for line, row in pairs
        )
        show(f"{label}, {len(rows)} rows (BLEU {100 * score:.2f})", timing, len(rows))

    one, every = write_rows(scratch / "one", rows[:1]), write_rows(scratch / "every", rows)
    show("summarize, first ever run", timed(CODESUM, "summarize", "--no-cache", one))
    show("summarize, one function", timed(CODESUM, "summarize", "--no-cache", one, runs=3))
    scored("summarize", timed(CODESUM, "summarize", "--no-cache", every, runs=3))
    timed(*BASELINES, "prepare", scratch)
    for runtime in RUNTIMES:
        scored(runtime, timed(*BASELINES, runtime, scratch, every))


def annotating(repository: Path, scratch: Path, in_parts: bool) -> None:
    copy = shutil.copytree(repository, scratch / repository.name, symlinks=True)
    (copy / "codesum.toml").touch()
    report = timed(CODESUM, "check", "--output-format", "json", copy, codes=(0, 1, 2)).output
    gaps = Counter(row["path"] for row in json.loads(report)["missing"])
    annotate = (CODESUM, "annotate", "--style", "summary", "--min-confidence", "0", "--diff")
    if in_parts:
        ranked = gaps.most_common()
        for path, count in (ranked[-1], ranked[len(ranked) // 10]):
            timing = timed(*annotate, "--no-cache", path, runs=3)
            show(f"annotate, one file with {plural(count, 'gap')}", timing, count)
    for label in ("cold", "cached"):
        timing = timed(*annotate, copy, codes=(0, 2))
        show(f"annotate, {gaps.total():,} gaps, {label}", timing, gaps.total())
    if in_parts:
        for label, options in (("default options", ()), ("every section", EVERYTHING)):
            timing = timed(
                CODESUM, "annotate", "--diff", "--no-cache", *options, copy, codes=(0, 2)
            )
            show(f"annotate, the same with {label}", timing, gaps.total())


def building(repository: Path, scratch: Path) -> None:
    corpus, index = scratch / "corpus.jsonl", scratch / "index"
    timing = timed(CODESUM, "mine", repository, "-o", corpus)
    pairs = len(corpus.read_text().splitlines())
    show(f"mine, {pairs:,} pairs", timing, pairs)
    show("index, the same pairs", timed(CODESUM, "index", corpus, "-o", index), pairs)
    editsum = (CODESUM, "summarize", scratch / "every", "--model", "editsum", "--index", index)
    timing = timed(*editsum)
    show("summarize with EditSum and that index", timing, len(timing.output.splitlines()))
    (scratch / "recipe.toml").write_text(
        "[training]\nmax-steps = 10\nvalidations = 1\nvalidation-rows = 16"
    )
    train = (CODESUM, "train", corpus, "--config", scratch / "recipe.toml", "-o", scratch / "model")
    show("train, 160 pairs, with start-up and scoring", timed(*train), 160)


def main(rows: Path, repository: Path, large: Path, scratch: Path) -> None:
    os.environ["CODESUM_CACHE_DIR"] = str(scratch / "cache")
    print(HEADER)
    summarizing(rows, scratch)
    annotating(repository, scratch, in_parts=True)
    annotating(large, scratch, in_parts=False)
    building(large, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*map(Path, sys.argv[1:4]), Path(folder))
