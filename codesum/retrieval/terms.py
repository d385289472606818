"""The words in identifiers."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain

from codesum.languages.base import Function

_IDENTIFIER = re.compile(r"[^\W\d_][^\W_]*")
_WORD = re.compile(
    r"[A-Z]{2,}(?:(?<![AI])|(?<=API|URI))s(?![a-z])|[A-Z]+\d*(?![^\W\dA-Z])|[A-Z]?[^\WA-Z]+"
)
_KEYWORDS = frozenset(
    "and const def do elif else end err final for func function if in is let new nil none "
    "not null of or private protected public return self static the this throws var void".split()
)
# Code past this length says little more about what a function is for.
MAX_CODE_CHARS = 4000


@lru_cache(maxsize=2**17)
def _split(identifier: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(identifier))


def words(text: str) -> list[str]:
    """Return the lower-case words of text, with snake_case and camelCase split."""
    return list(chain.from_iterable(map(_split, _IDENTIFIER.findall(text))))


def code_terms(function: Function) -> Counter[str]:
    """Count a function's search terms. Its name has terms of its own, marked with `@`."""
    body = words(" ".join((*function.scope[-1:], function.code[:MAX_CODE_CHARS])))
    name = words(function.name)
    terms = Counter(word for word in body if 1 < len(word) < 40 and word not in _KEYWORDS)
    terms.update(f"@{word}" for word in name)
    terms[f"@@{''.join(name)[:80]}"] += 1
    return terms
