"""Which words of a summary the code supports."""

from functools import lru_cache

import Stemmer

from codesum.languages.base import Function
from codesum.retrieval.terms import MAX_CODE_CHARS, words

stem = lru_cache(maxsize=2**16)(Stemmer.Stemmer("english").stemWord)

# Words that docs use to join the words that they take from code.
_GLUE = frozenset(
    map(
        stem,
        "a all an and any are as at be been by can does each for from has have if in into is it "
        "its not of on one or otherwise s that the their them then there these this to when "
        "whether which will with add associated based build call check contain convert "
        "corresponding create current determine false function get given indicate instance list "
        "make method new number object provided report represent representation retrieve return "
        "set specified string supplied true using value".split(),
    )
)


def content_stems(text: str) -> list[str]:
    """Return the stems of the words that carry a sentence's meaning."""
    return [root for root in map(stem, words(text)) if root not in _GLUE]


@lru_cache(maxsize=1024)
def _code_stems(function: Function) -> frozenset[str]:
    code = " ".join((*function.scope, function.name, function.code[:MAX_CODE_CHARS]))
    return frozenset(map(stem, set(words(code))))


def unsupported(summary: str, function: Function) -> list[str]:
    """Return the stems in a summary that neither the code nor its type's name holds."""
    known = _code_stems(function)
    # Code abbreviates: `config` supports "configuration".
    return [
        root
        for root in content_stems(summary)
        if root not in known and not any(root[:end] in known for end in range(3, len(root)))
    ]


def left_behind(summary: str, other: Function, function: Function) -> set[str]:
    """Return the stems that another function's summary owes to code which this one lacks.

    An author reuses about one in twelve of these words, and over half of a close twin's others.
    """
    return set(unsupported(summary, function)).difference(unsupported(summary, other))
