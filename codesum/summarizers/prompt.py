"""Esale's prompt, the same in training and in use.

    python Shelf
    def put(item): items.append(item)
    # take: Remove and return the last item.
    # put:

The model continues the last line. Lines between the code and it are prototypes. For the
description of a parameter, a result or an exception, `@param item:` or its like follows the code.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from codesum.languages import family
from codesum.languages.base import Function
from codesum.retrieval.prototypes import Prototype
from codesum.retrieval.terms import words

_MIN_SIMILARITY = 0.2
_LINE_TOKENS = 32
_STRING = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
_HASH_COMMENT = re.compile(_STRING + r"|#(?!\{).*")
_SLASH_COMMENT = re.compile(_STRING + r"|//.*|/\*(?s:.*?)\*/")
_MODIFIERS = r"\b(?:public|private|protected|static|final)\s"
_NOISE = {
    language: re.compile(pattern)
    for language, pattern in {
        "python": r"\b(?:self|cls)(?:\.|,\s*|(?=\)))|\s\|\sNone\b",
        "java": _MODIFIERS + r"|\bthis\.|@(?:Override|Nullable|No[nt][Nn]ull|Suppress\w+\(.*\))"
        r"|\bthrows [\w., ]+",
        "javascript": _MODIFIERS + r"|\bthis\.|\b(?:export|const|let|var)\s",
        "go": r"if err != nil \{\s*return[^\n]*\s*\}|ctx context\.Context,? ?",
        "php": _MODIFIERS + r"|\$this->|\$",
        "ruby": r"(?m)^\s*end\b",
    }.items()
}


class Prompt(NamedTuple):
    """Token ids, of which the first `code_length` hold the code alone."""

    ids: tuple[int, ...]
    code_length: int


def without_comments(function: Function) -> str:
    """Return code less its comments, the ends of long strings and, if it is huge, its middle."""
    code = function.code
    if len(code) > 4000:
        code = code[:3000] + "\n" + code[-1000:].split("\n", 1)[-1]
    comment = _HASH_COMMENT if function.language in ("python", "ruby") else _SLASH_COMMENT
    return comment.sub(lambda match: _shortened(match[1] or ""), code)


def compact(function: Function) -> str:
    """Return code on one line, less the comments and boilerplate that cost tokens."""
    code = _NOISE[family(function.language)].sub("", without_comments(function))
    code = re.sub(r"(?m)[{;][ \t\r]*$|^\s*\}", " ", code)
    return re.sub(r"(?<=[(\[]) |,? (?=[)\].])", "", " ".join(code.split()))


def _shortened(literal: str) -> str:
    return literal if len(literal) < 50 else literal[:45].rpartition(" ")[0] + literal[0]


def relevant(prototypes: Sequence[Prototype]) -> list[Prototype]:
    """Return the prototypes that are worth their tokens."""
    return [p for p in prototypes if p.similarity >= _MIN_SIMILARITY]


def batches(prompts: Sequence[Prompt], budget: int) -> Iterator[Sequence[Prompt]]:
    """Cut prompts, shortest first, into runs that fit a budget when padded."""
    start = 0
    for stop, prompt in enumerate(prompts):
        if stop > start and (stop + 1 - start) * len(prompt.ids) > budget:
            yield prompts[start:stop]
            start = stop
    if prompts:
        yield prompts[start:]


class PromptBuilder:
    """Turns functions and summaries into a backbone's tokens, and back."""

    def __init__(self, backbone: Path, code_tokens: int) -> None:
        self.tokenizer = Tokenizer.from_file(str(backbone / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        # Code that spells a control token stays text.
        self.tokenizer.encode_special_tokens = True
        self._code_tokens = code_tokens
        self._start = self.tokenizer.encode("").ids[:1]
        self._gap = self._encode(" ...")
        self.end = self._encode("\n")[-1]

    def _encode(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def _cue(self, function: Function) -> list[int]:
        name = " ".join(words(function.name)[:10]) or function.name
        mark = function.name[-1] if function.name.endswith(("?", "=", "!")) else ""
        return self._encode(f"# {name[:80].removesuffix(mark)}{mark}:")

    def prompt(self, function: Function, prototypes: Sequence[Prototype]) -> Prompt:
        """Return the prompt for a function, given prototypes with the nearest first."""
        code = self._encode(compact(function))
        if len(code) > self._code_tokens:
            # The end is kept because it holds what is returned.
            tail = self._code_tokens // 4
            code = code[: self._code_tokens - tail - len(self._gap)] + self._gap + code[-tail:]
        heading = " ".join((family(function.language), *function.scope[-1:]))
        ids = [*self._start, *self._encode(heading[:80]), self.end, *code, self.end]
        code_length = len(ids)
        for prototype in reversed(prototypes):
            ids += self._cue(prototype.function) + self.target(prototype.summary)
        return Prompt((*ids, *self._cue(function)), code_length)

    def subject_cue(self, function: Function, subject: str) -> list[int]:
        """Return the tokens after the code that ask for a description, as of `param path`."""
        kind, _, name = subject.partition(" ")
        cue = self._encode(f"@{subject[:80]}:")
        if kind != "raise":
            return cue
        lines = function.code.split("\n")
        thrown = re.compile(rf"\b(?:raise|throw|fail)\b.*{re.escape(name)}")
        at = next((n for n, line in enumerate(lines) if thrown.search(line)), None)
        if at is None:
            return cue
        # The condition may lie in the part of the code that was cut.
        guard = compact(function._replace(code="\n".join(lines[max(at - 1, 0) : at + 1])))
        return [*self._encode(guard)[:_LINE_TOKENS], self.end, *cue]

    def description_prompt(self, function: Function, subject: str) -> Prompt:
        """Return the prompt for one of a function's descriptions."""
        ids, code_length = self.prompt(function, ())
        return Prompt((*ids[:code_length], *self.subject_cue(function, subject)), code_length)

    def target(self, summary: str, limit: int = _LINE_TOKENS) -> list[int]:
        """Return a summary's tokens and the end mark."""
        return [*self._encode(" " + summary)[:limit], self.end]

    def text(self, ids: Sequence[int]) -> str:
        """Return the first line of generated tokens as text."""
        return self.tokenizer.decode(list(ids)).strip().partition("\n")[0]
