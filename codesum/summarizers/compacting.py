"""A function's code, less what tells a model nothing about it."""

import re

from codesum.languages import family
from codesum.languages.base import Function

_STRING = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`\n]*`)"""
_HASH_COMMENT = re.compile(_STRING + r"|#(?!\{).*")
_SLASH_COMMENT = re.compile(_STRING + r"|//.*|/\*(?s:.*?)\*/")
_MODIFIERS = r"\b(?:public|private|protected|static|final)\s"
_NOISE = {
    language: re.compile(f"(?m){_STRING}|{pattern}")
    for language, pattern in {
        "python": r"\b(?:self|cls)(?:\.|,\s*|(?=\)))|\s\|\sNone\b",
        "java": _MODIFIERS + r"|\bthis\.|@(?:Override|Nullable|No[nt][Nn]ull|Suppress\w+\(.*\))"
        r"|\bthrows [\w., ]+",
        "javascript": _MODIFIERS + r"|\bthis\.|\b(?:export|const|let|var)\s",
        "go": r"if err != nil \{\s*return[^\n]*\s*\}|ctx context\.Context,? ?",
        "php": _MODIFIERS + r"|\$this->|\$",
        "ruby": r"^\s*end\b",
    }.items()
}


def without_comments(function: Function) -> str:
    """Return code less its comments, the ends of long strings and, if it is huge, its middle."""
    code = function.code
    if len(code) > 4000:
        code = code[:3000] + "\n" + code[-1000:].split("\n", 1)[-1]
    comment = _HASH_COMMENT if function.language in ("python", "ruby") else _SLASH_COMMENT
    return comment.sub(lambda match: _shortened(match[1] or ""), code)


def compact(function: Function) -> str:
    """Return code on one line, less the comments and boilerplate that cost tokens."""
    code = _NOISE[family(function.language)].sub(r"\1", without_comments(function))
    # An empty body keeps its braces, or it would look like an interface's signature.
    code = re.sub(r"\{\s+\}", "{}", code)
    code = re.sub(r"(?m)[{;][ \t\r]*$|^\s*\}", " ", code)
    return re.sub(r"(?<=[(\[]) |,? (?=[)\].])", "", " ".join(code.split()))


def _shortened(literal: str) -> str:
    return literal if len(literal) < 50 else literal[:45].rsplit(" ", 1)[0] + literal[0]
