"""Scores for summaries, in percent: averaged over rows, then over languages."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from nltk.translate.meteor_score import single_meteor_score

from codesum.languages import family
from codesum.summarizers.grounding import stem

_ROUGE_W_EXPONENT = 1.2


class Row(NamedTuple):
    """A summary as it would be written, and the one that the code's author wrote."""

    language: str
    summary: str
    reference: str


def _tokens(text: str) -> list[str]:
    # CodeSearchNet's references have lost their commas and quotes.
    return re.findall(r"\w+|[^\w\s]", re.sub(r"[,\"'`]", " ", text.lower()))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def bleu(summary: str, reference: str) -> float:
    """Return CodeXGLUE's smoothed sentence BLEU-4, which no library implements exactly."""
    ours, theirs = _tokens(summary), _tokens(reference)
    log_precision = 0.0
    for n in range(1, 5):
        grams = [Counter(zip(*(t[i:] for i in range(n)), strict=False)) for t in (ours, theirs)]
        smoothing = int(n > 1)
        matches = (grams[0] & grams[1]).total() + smoothing
        if not matches:
            return 0.0
        log_precision += math.log(matches / (grams[0].total() + smoothing)) / 4
    return math.exp(log_precision + min(0.0, 1 - (len(theirs) + 1) / (len(ours) + 1)))


def rouge(summary: str, reference: str, exponent: float = 1.0) -> float:
    """Return the F1 of the longest common subsequence: ROUGE-L, or with an exponent ROUGE-W."""
    ours, theirs = _words(summary), _words(reference)
    # Each cell holds a weighted length and the length of the run of matches that ends there.
    above = [(0.0, 0)] * (len(theirs) + 1)
    for word in ours:
        row = [(0.0, 0)]
        for column, other in enumerate(theirs):
            weight, run = above[column]
            if word == other:
                row.append((weight + (run + 1) ** exponent - run**exponent, run + 1))
            else:
                row.append((max(above[column + 1][0], row[-1][0]), 0))
        above = row
    length = above[-1][0] ** (1 / exponent)
    return 2 * length / (len(ours) + len(theirs)) if length else 0.0


class _NoSynonyms:
    def synsets(self, word: str) -> Sequence[object]:
        return ()


def meteor(summary: str, reference: str) -> float:
    """Return METEOR with exact and stem matches; synonyms would need a WordNet download."""
    return single_meteor_score(_words(reference), _words(summary), wordnet=_NoSynonyms())


def action_word(summary: str, language: str = "") -> str:
    """Return the stem of a summary's verb: its first word, or in written Go its second."""
    words = summary.split()[language == "go" :]
    return stem(words[0].lower().strip(".,:")) if words else ""


def _scores(row: Row) -> dict[str, float]:
    language, summary, reference = row
    return {
        "BLEU": bleu(summary, reference),
        "METEOR": meteor(summary, reference),
        "ROUGE-L": rouge(summary, reference),
        "ROUGE-W": rouge(summary, reference, _ROUGE_W_EXPONENT),
        "action word": action_word(summary, language) == action_word(reference, language),
    }


def _means(scores: Sequence[dict[str, float]], scale: float = 1) -> dict[str, float]:
    return {name: scale * fmean(score[name] for score in scores) for name in scores[0]}


def by_language(rows: Iterable[Row]) -> dict[str, dict[str, float]]:
    """Return each language's scores, and under `mean` their average."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[family(row.language)].append(_scores(row))
    table = {language: _means(grouped[language], 100) for language in sorted(grouped)}
    return table | {"mean": _means(list(table.values()))}
