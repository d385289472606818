"""Score a model on corpora, or by stripping and restoring a repository's docs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from codesum.errors import CodesumError
from codesum.languages import family
from codesum.languages.base import Function
from codesum.languages.sentences import as_sentence
from codesum.retrieval.prototypes import Index, Pair
from codesum.retrieval.terms import words
from codesum.summarizers.engine import Engine
from codesum.summarizers.wording import Mood, named, prevailing_mood
from codesum.terminal import note, progress
from codesum.training import metrics
from codesum.training.mining import fraction, mine
from codesum.training.rows import Row, function_of, good_rows, pair_of, split_in

_HIDDEN_SHARE = 1 / 3


class Evaluation(NamedTuple):
    """Scores by language and their mean, beside those of the function's name as words."""

    functions: int
    scores: dict[str, dict[str, float]]
    name_baseline: dict[str, float]


class Case(NamedTuple):
    """A function, and its author's summary as written."""

    function: Function
    reference: str


def _case(pair: Pair) -> Case:
    return Case(pair.function, named(pair.summary, pair.function))


def _case_of(row: Row) -> Case:
    # CodeSearchNet's scores are defined on its own tokens.
    tokens = row.get("docstring_tokens")
    if isinstance(tokens, list) and tokens:
        return Case(function_of(row), " ".join(map(str, tokens)))
    return _case(pair_of(row))


def _corpus_cases(source: Path) -> list[Case]:
    """Return the rows that a corpus holds out from training, or all if it holds out none."""
    rows = list(good_rows(source, lambda row: (split_in(row), _case_of(row))))
    held_out = [case for split, case in rows if split in ("valid", "test")]
    if 0 < len(held_out) < len(rows):
        note(f"{source}: scoring its valid and test rows, {len(held_out)} of {len(rows)}.")
    return held_out or [case for _, case in rows]


def strip(folder: Path) -> tuple[list[Pair], dict[str, list[Pair]]]:
    """Hide a third of a repository's docs. Return those, and the rest by language."""
    hidden, visible = [], defaultdict(list)
    for pair in next(mine([folder])):
        # Choosing by summary hides every copy of a doc together, so none can be retrieved.
        if fraction(pair.summary.lower()) < _HIDDEN_SHARE:
            hidden.append(pair)
        else:
            visible[family(pair.function.language)].append(pair)
    return hidden, visible


def _scored(
    source: Path, engine: Engine, limit: int | None, prototypes: bool
) -> Iterator[tuple[Case, str]]:
    indexes: dict[str, Index] = {}
    moods: dict[str, Mood | None] = {}
    hidden: list[Pair] = []
    if source.is_dir():
        hidden, visible = strip(source)
        cases = list(map(_case, hidden))
        for language, pairs in visible.items() if prototypes else ():
            indexes[language] = Index.of(pairs)
            moods[language] = prevailing_mood(pair.summary for pair in pairs)
    else:
        cases = _corpus_cases(source)
    cases = sorted(cases, key=lambda case: fraction(case.function.code))[:limit]
    with progress("Summarizing", len(cases)) as advance:
        functions = [case.function for case in cases]
        answers = {pair.summary for pair in hidden}
        summaries = engine.summarize(
            functions, indexes, moods, advance, unseen=True, hidden=answers
        )
    return zip(cases, (summary.text for summary in summaries), strict=True)


def evaluate(
    sources: Sequence[Path], engine: Engine, limit: int | None, prototypes: bool
) -> Evaluation:
    """Score a model on the functions of all the sources together."""
    ours, names = [], []
    for source in sources:
        for (function, reference), summary in _scored(source, engine, limit, prototypes):
            ours.append(metrics.Row(function.language, summary, reference))
            name = named(as_sentence(" ".join(words(function.name))), function)
            names.append(metrics.Row(function.language, name, reference))
    if not ours:
        raise CodesumError("found no documented function to score")
    return Evaluation(len(ours), metrics.by_language(ours), metrics.by_language(names)["mean"])
