"""Gather the examples to distil on, from documented, labelled and undocumented functions.

python train/distil/gather.py CLONES_FOLDER examples.xz

People's summaries are shown with prototypes and labels without, which gives the model two voices:
the project's where it has docs to follow, and a plain one where it has none.
"""

import csv
import json
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from codesum.annotating.context import Context
from codesum.languages import family
from codesum.languages.base import Access, Function
from codesum.repository.project import projects_of
from codesum.repository.survey import survey_file
from codesum.retrieval.documented import usable_summary
from codesum.retrieval.prototypes import Pair, Prototype, nearest, relevant
from codesum.sections.signatures import signature
from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.folder import read_design, shipped
from codesum.summarizers.grounding import content_stems, unsupported
from codesum.summarizers.prompt import PromptBuilder
from codesum.training.esale_course import with_one_word_changed, without_scope
from codesum.training.mining import Deduplicator, leaks
from examples import Author, Branch, Example, save

TRAIN = Path(__file__).parents[1]
LABELS = ("labels.tsv", "reviews.tsv", "reviews-2.tsv", "reviews-3.tsv")
# Several budgets are learned, so that the model's can be chosen afterwards.
CODE_TOKENS = (72, 88, 104)
MOST_OF_A_KIND, MOST_HELD_OUT = 2200, 100  # In each repository.
MOST_INVENTED = 2
# The share of each kind of example that gets some treatment.
UNINFERABLE_KEPT, UNRELATED, TWIN, BARE, FOLLOWING, DESCRIBED = 0.3, 0.12, 0.04, 0.3, 0.3, 0.25

BACKBONE = backbone_folder(read_design(shipped("esale")))
BUILDERS = [PromptBuilder(BACKBONE, budget) for budget in CODE_TOKENS]
Ask = tuple[Sequence[Prototype] | str, str, Author]  # Prototypes or a subject, and the answer.


def example(function: Function, asks: Sequence[Ask], rng: Random) -> Example:
    builder, branches = rng.choice(BUILDERS), []
    for given, text, author in asks:
        ask = builder.description_prompt if isinstance(given, str) else builder.prompt
        ids, code_length = ask(function, given)
        target = builder.target(text) if text else []
        branches.append(Branch(array("H", ids[code_length:]), array("H", target), author))
    return Example(array("H", ids[:code_length]), branches)


def to_draft(function: Function, rng: Random) -> list[Ask]:
    entries = signature(function) if rng.random() < DESCRIBED else None
    subjects = [entry.subject for entry in entries or () if entry.type != "void"]
    chosen = rng.sample(subjects, min(len(subjects), 2))
    return [(given, "", Author.STUDENT) for given in ((), *chosen)]


def neighbours(function: Function, context: Context) -> list[Prototype]:
    index = context.indexes.get(family(function.language))
    return nearest(function, [index], unseen=True) if index else []


def documented(pairs: Sequence[Pair], context: Context, rng: Random) -> Iterator[Example]:
    for pair in pairs:
        function, other, kind = pair.function, rng.choice(pairs), rng.random()
        prototypes = relevant(neighbours(function, context))
        if (kind < UNRELATED or not prototypes) and other.summary != pair.summary:
            prototypes = [Prototype(other.function, other.summary, 0.0)]
        elif kind > 1 - TWIN and (twin := with_one_word_changed(pair, other, rng)):
            prototypes = [twin, *prototypes[:1]]
        borrowed = {root for each in prototypes for root in content_stems(each.summary)}
        invented = set(unsupported(pair.summary, function)) - borrowed
        asks = to_draft(function, rng)
        if prototypes and (len(invented) <= MOST_INVENTED or rng.random() < UNINFERABLE_KEPT):
            asks.append((prototypes, pair.summary, Author.PERSON))
        yield example(function, asks, rng)


def undocumented(function: Function, context: Context, rng: Random) -> Example:
    asks = to_draft(function, rng)
    if rng.random() < FOLLOWING and (prototypes := relevant(neighbours(function, context))):
        asks.append((prototypes, "", Author.STUDENT))
    elif rng.random() < BARE:
        function = function._replace(scope=())
    return example(function, asks, rng)


def labelled(function: Function, label: dict[str, str], rng: Random) -> Example:
    pair = Pair(function, label["summary"])
    texts = {(): pair.summary, **json.loads(label["descriptions"] or "{}")}
    asks = [(given, text, Author.LABELLER) for given, text in texts.items()]
    return example((without_scope(pair) if rng.random() < BARE else pair).function, asks, rng)


def gather(folder: Path, split: str, labels: list[dict[str, str]]) -> list[Example]:
    (project,) = projects_of([folder])
    files, rng, seen = list(map(survey_file, project.files())), Random(folder.name), Deduplicator()
    context, pairs, gaps, found = Context(files), [], {}, []
    by_place = {(project.targets[0] / row["path"], int(row["line"])): row for row in labels}
    for file in files:
        for function in file.outline.functions:
            if label := by_place.pop((file.path, function.line), None):
                found.append(labelled(function, label, rng))
            elif summary := usable_summary(function):
                pair = Pair(function, summary)
                pairs += [pair] if not leaks(pair) and seen.is_new(pair) else []
            elif function.access is not Access.EXEMPT:
                gaps[function.name] = function

    def some(items: Sequence) -> list:
        most = MOST_OF_A_KIND if split == "train" else MOST_HELD_OUT
        return [items[n] for n in sorted(rng.sample(range(len(items)), min(len(items), most)))]

    found += documented(some(pairs), context, rng)
    found += (undocumented(gap, context, rng) for gap in some(list(gaps.values())))
    return [each._replace(held_out=split != "train") for each in found]


def read_table(name: str) -> list[dict[str, str]]:
    with (TRAIN / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def main(clones: Path, output: Path) -> None:
    labels = defaultdict(list)
    for row in (row for name in LABELS for row in read_table(name)):
        labels[row["repository"]].append(row)
    jobs = [
        (clones / s["language"] / s["repository"].replace("/", "+"), s["split"], labels[name])
        for s in read_table("sources.tsv")
        if s["split"] != "test" and (name := s["repository"])
    ]
    with ProcessPoolExecutor() as pool:
        save([each for part in pool.map(gather, *zip(*jobs, strict=True)) for each in part], output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
