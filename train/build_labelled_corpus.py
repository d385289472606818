"""Build the corpus of Esale's second stage: the model-labelled docs, and some mined pairs.

python train/build_precise_corpus.py CLONES_FOLDER corpus.jsonl precise.jsonl

The mined pairs are runs of neighbours from the same repositories. They keep the model in practice
at editing a twin's summary, and give the labelled functions human prototypes.
"""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

from codesum.languages import BY_SUFFIX, family
from codesum.repository.survey import survey_file
from codesum.retrieval.prototypes import Pair
from codesum.training.rows import good_rows, pair_of, row_of

MINED_RUN = 5


def labelled(clones: Path) -> Iterator[Pair]:
    with Path(__file__).with_name("labels.tsv").open(newline="") as file:
        for label in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            repository, path = label["repository"].replace("/", "+"), Path(label["path"])
            found = survey_file(clones / family(BY_SUFFIX[path.suffix]) / repository / path).outline
            function = next(f for f in found.functions if f.line == int(label["line"]))
            described = tuple(json.loads(label["descriptions"] or "{}").items())
            yield Pair(function, label["summary"], repository, label["path"], "train", described)


def main(clones: Path, corpus: Path, output: Path) -> None:
    pairs, mined, rng = list(labelled(clones)), defaultdict(list), Random(0)
    for pair in good_rows(corpus, pair_of):
        mined[pair.repository].append(pair)
    for repository in sorted({pair.repository for pair in pairs} & mined.keys()):
        start = rng.randrange(max(1, len(mined[repository]) - MINED_RUN))
        pairs += mined[repository][start : start + MINED_RUN]
    output.write_text("".join(map(row_of, pairs)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
