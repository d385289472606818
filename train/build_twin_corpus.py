"""Build the corpus of Esale's last stage: mined pairs that have a twin, among earlier examples.

python train/build_twin_corpus.py labelled.jsonl twins.jsonl

The model-labelled docs seldom follow a project's own wording, so the model loses that habit. Pairs
are chosen by how alike their code is to a prototype's, never their summary, which would teach it
to copy more often than is right.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

from build_labelled_corpus import draw

from codesum.training.corpus import Corpus
from codesum.training.rows import good_rows, pair_of, row_of

TWINS = 4200
REHEARSED = 3600
VALIDATION_ROWS = 200
MIN_SIMILARITY = 0.4


def main(labelled: Path, output: Path) -> None:
    pairs, rng = list(good_rows(labelled, pair_of)), Random(0)
    splits = ["valid" if pair.split == "valid" else "context" for pair in pairs]
    with tempfile.TemporaryFile() as spool:
        corpus = Corpus(pairs, spool)

        def has_twin(number: int) -> bool:
            found = corpus.prototypes(number) if pairs[number].split == "context" else []
            return any(prototype.similarity >= MIN_SIMILARITY for prototype in found)

        twins = draw(pairs, TWINS, has_twin, rng)
        for number in (*twins, *rng.sample(corpus.train, REHEARSED)):
            splits[number] = "train"
    for number in twins[:VALIDATION_ROWS]:
        splits[number] = "valid"
    with output.open("w") as file:
        file.writelines(row_of(p._replace(split=s)) for p, s in zip(pairs, splits, strict=True))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
