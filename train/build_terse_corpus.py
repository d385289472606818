"""Build the corpus of Esale's last stage: short summaries whose words the code supports.

python train/build_terse_corpus.py corpus.jsonl precise.jsonl terse.jsonl

A small model's errors grow with the length of its sentence, so it ends on short ones. Mined pairs
come in runs of neighbours, to keep twins together; one run in five is left unfiltered, so that the
model still takes up a project's own wording from its prototypes.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from codesum.languages import family
from codesum.retrieval.prototypes import Pair
from codesum.summarizers.grounding import unsupported
from codesum.training.rows import good_rows, pair_of, row_of

RUNS_PER_LANGUAGE = 330
RUN = 4
UNFILTERED_SHARE = 0.2


def is_terse(pair: Pair, most_words: int) -> bool:
    short = len(pair.summary.split()) <= most_words
    return short and len(unsupported(pair.summary, pair.function)) <= 1


def main(corpus: Path, precise: Path, output: Path) -> None:
    rng, mined = Random(0), defaultdict(list)
    chosen = dict.fromkeys(p for p in good_rows(precise, pair_of) if is_terse(p, 8))
    for pair in good_rows(corpus, pair_of):
        mined[family(pair.function.language), pair.repository].append(pair)
    repositories = Counter(language for language, _ in mined)
    for (language, _), pairs in mined.items():
        for _ in range(round(RUNS_PER_LANGUAGE / repositories[language])):
            start, unfiltered = rng.randrange(len(pairs)), rng.random() < UNFILTERED_SHARE
            fit = [p for p in pairs[start : start + 10 * RUN] if unfiltered or is_terse(p, 10)]
            chosen |= dict.fromkeys(fit[:RUN])
    output.write_text("".join(map(row_of, chosen)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
