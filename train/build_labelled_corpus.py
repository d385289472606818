"""Build the corpus of Esale's third stage: model-labelled docs, and some mined pairs.

python train/build_labelled_corpus.py CLONES_FOLDER corpus.jsonl labelled.jsonl

The mined pairs keep the model in practice at people's wording and at editing a twin's summary. A
small model invents what it cannot infer, so they are ones whose words the code or a neighbour's
summary supports. The rest of the corpus is kept as context, to give real prototypes.
"""

import csv
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from random import Random

from codesum.languages import BY_SUFFIX, family
from codesum.repository.survey import survey_file
from codesum.retrieval.prototypes import Pair
from codesum.summarizers.grounding import content_stems, unsupported
from codesum.training.mining import fraction
from codesum.training.rows import good_rows, pair_of, row_of

LABELS = Path(__file__).with_name("labels.tsv")
MINED_PER_LABEL = 0.4
VALIDATION_SHARE = 0.01
NEIGHBOURS = 2
MOST_WORDS = 16


def labelled(clones: Path, labels: Path) -> Iterator[Pair]:
    surveyed = lru_cache(maxsize=1)(survey_file)
    with labels.open(newline="") as file:
        for label in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            repository, path = label["repository"].replace("/", "+"), Path(label["path"])
            found = surveyed(clones / family(BY_SUFFIX[path.suffix]) / repository / path).outline
            function = next(f for f in found.functions if f.line == int(label["line"]))
            described = tuple(json.loads(label["descriptions"] or "{}").items())
            split = "valid" if fraction(label["path"]) < VALIDATION_SHARE else "train"
            yield Pair(function, label["summary"], repository, label["path"], split, described)


def invented(pair: Pair, neighbours: Iterable[str]) -> set[str]:
    """Return the stems of a summary that neither its code nor some other summaries hold."""
    borrowed = {root for summary in neighbours for root in content_stems(summary)}
    return set(unsupported(pair.summary, pair.function)) - borrowed


def is_inferable(mined: Sequence[Pair], number: int) -> bool:
    pair = mined[number]
    near = [
        *mined[max(number - NEIGHBOURS, 0) : number],
        *mined[number + 1 : number + 1 + NEIGHBOURS],
    ]
    loose = invented(pair, (other.summary for other in near))
    return len(pair.summary.split()) <= MOST_WORDS and len(loose) <= 1


def draw(
    mined: Sequence[Pair], split: str, count: int, fits: Callable[[int], bool], rng: Random
) -> list[int]:
    """Draw pairs evenly from the languages, and from large repositories less than their share."""
    pool = {number: pair for number, pair in enumerate(mined) if pair.split == split}
    sizes = Counter(pair.repository for pair in pool.values())
    totals: Counter[str] = Counter()
    for pair in pool.values():
        totals[family(pair.function.language)] += sizes[pair.repository] ** -0.5
    weights = [
        sizes[p.repository] ** -0.5 / totals[family(p.function.language)] for p in pool.values()
    ]
    drawn = dict.fromkeys(rng.choices(list(pool), weights, k=3 * count))
    return list(islice(filter(fits, drawn), count))


def main(clones: Path, corpus: Path, output: Path) -> None:
    pairs = list(labelled(clones, LABELS))
    mined = [pair for pair in good_rows(corpus, pair_of) if pair.split == "train"]
    count = round(MINED_PER_LABEL * len(pairs))
    chosen = set(draw(mined, "train", count, partial(is_inferable, mined), Random(LABELS.name)))
    pairs += (p if n in chosen else p._replace(split="context") for n, p in enumerate(mined))
    with output.open("w") as file:
        file.writelines(map(row_of, pairs))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
