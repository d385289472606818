"""Build the corpus of one of Esale's last stages: reviewed drafts, and mined pairs with a twin.

python train/build_reviewed_corpus.py CLONES_FOLDER corpus.jsonl REVIEWS.tsv TWINS reviewed.jsonl

A review keeps the model's own sentence if it is true and otherwise corrects it in as few words as
possible, so a token's probability comes to stand for its truth and not for a choice of wording.
Reviews are learned without prototypes and mined pairs with them, which gives the model two voices:
the project's where it has docs to follow, and a plain one where it has none.

Only mined pairs validate. Reviews would favour the starting model, whose drafts they are.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

from build_labelled_corpus import draw, invented, labelled

from codesum.retrieval.prototypes import relevant
from codesum.training.corpus import Corpus
from codesum.training.rows import good_rows, pair_of, row_of

VALIDATION_TWINS = 400
MOST_INVENTED = 2


def main(clones: Path, source: Path, reviews: Path, twins: int, output: Path) -> None:
    # Alone in its repository, a pair has no prototypes.
    pairs = [
        pair._replace(repository=str(number), split="train")
        for number, pair in enumerate(labelled(clones, reviews))
    ]
    mined = [pair._replace(descriptions=()) for pair in good_rows(source, pair_of)]
    splits: dict[int, str] = {}
    with tempfile.TemporaryFile() as spool:
        corpus = Corpus(mined, spool)

        def has_twin(number: int) -> bool:
            summaries = [prototype.summary for prototype in relevant(corpus.prototypes(number))]
            return bool(summaries) and len(invented(mined[number], summaries)) <= MOST_INVENTED

        for split, count in (("train", twins), ("valid", VALIDATION_TWINS)):
            splits |= dict.fromkeys(
                draw(mined, split, count, has_twin, Random(reviews.name)), split
            )
    pairs += (pair._replace(split=splits.get(n, "context")) for n, pair in enumerate(mined))
    with output.open("w") as file:
        file.writelines(map(row_of, pairs))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), int(sys.argv[4]), Path(sys.argv[5]))
