"""Build the corpus of Esale's last stage: reviewed drafts, and mined pairs with a twin.

python train/build_reviewed_corpus.py CLONES_FOLDER corpus.jsonl train/reviews.tsv reviewed.jsonl

A review keeps the model's own sentence if it is true and otherwise corrects it in as few words as
possible, so a token's probability comes to stand for its truth and not for a choice of wording.
Reviews are learned without prototypes and mined pairs with them, which gives the model two voices:
the project's where it has docs to follow, and a plain one where it has none.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

from build_labelled_corpus import draw, invented, labelled

from codesum.training.corpus import Corpus
from codesum.training.rows import good_rows, pair_of, row_of

TWINS_PER_REVIEW = 0.65
VALIDATION_TWINS = 150
MIN_SIMILARITY = 0.25
MOST_INVENTED = 2


def main(clones: Path, source: Path, reviews: Path, output: Path) -> None:
    # Alone in its repository, a pair has no prototypes.
    pairs = [p._replace(repository=str(n)) for n, p in enumerate(labelled(clones, reviews))]
    mined = [p._replace(descriptions=()) for p in good_rows(source, pair_of) if p.split == "train"]
    with tempfile.TemporaryFile() as spool:
        corpus = Corpus([*mined, mined[0]._replace(split="valid")], spool)

        def has_twin(number: int) -> bool:
            found = [p for p in corpus.prototypes(number) if p.similarity >= MIN_SIMILARITY]
            summaries = [prototype.summary for prototype in found]
            return bool(found) and len(invented(mined[number], summaries)) <= MOST_INVENTED

        twins = draw(mined, round(TWINS_PER_REVIEW * len(pairs)), has_twin, Random(0))
    splits = dict.fromkeys(twins, "train") | dict.fromkeys(twins[:VALIDATION_TWINS], "valid")
    pairs += (pair._replace(split=splits.get(n, "context")) for n, pair in enumerate(mined))
    with output.open("w") as file:
        file.writelines(map(row_of, pairs))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
