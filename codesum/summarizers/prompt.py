"""Esale's prompt, the same in training and in use.

    python Shelf
    def put(item): items.append(item)
    # take: ~ Remove and return the last item.
    ### Box put(item count): Add items to the ~ box.
    # put:

The model continues the last line. Lines between the code and it are prototypes, with more marks
the closer their code is, with their type if it is another, and with their parameters if only those
tell them apart. The model never sees their code, so `~` marks each word that comes from code which
this function lacks. For the description of a parameter, a result or an exception, `@param item:` or
its like follows the code.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from codesum.languages import family
from codesum.languages.base import Function
from codesum.retrieval.prototypes import MIN_SIMILARITY, Prototype
from codesum.retrieval.terms import words
from codesum.summarizers.base import Request
from codesum.summarizers.compacting import compact
from codesum.summarizers.grounding import content_stems, left_behind

# A prototype gets one mark for each of these that its similarity reaches.
_SIMILARITIES = (MIN_SIMILARITY, 0.3, 0.5)
_LINE_TOKENS = 32


class Prompt(NamedTuple):
    """Token ids, of which the first `code_length` hold the code alone."""

    ids: tuple[int, ...]
    code_length: int


def batches(prompts: Sequence[Prompt], budget: int) -> Iterator[Sequence[Prompt]]:
    """Cut prompts, shortest first, into runs that fit a budget when padded."""
    start = 0
    for stop, prompt in enumerate(prompts):
        if stop > start and (stop + 1 - start) * len(prompt.ids) > budget:
            yield prompts[start:stop]
            start = stop
    if prompts:
        yield prompts[start:]


def _parameter_words(function: Function) -> list[str]:
    return list(dict.fromkeys(words(function.parameter_text)))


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

    def _cue(self, function: Function, lead: str = "#", tail: str = "") -> list[int]:
        name = " ".join(words(function.name)[:10]) or function.name
        mark = function.name[-1] if function.name.endswith(("?", "=", "!")) else ""
        return self._encode(f"{lead} {name[:80].removesuffix(mark)}{mark}{tail}:")

    def _prototype_line(self, function: Function, prototype: Prototype) -> list[int]:
        other, summary, similarity = prototype
        marks = "#" * max(bisect(_SIMILARITIES, similarity), 1)
        owner = other.scope[-1:] if other.scope[-1:] != function.scope[-1:] else ()
        theirs = _parameter_words(other)
        overload = other.name == function.name and theirs != _parameter_words(function)
        tail = f"({' '.join(theirs[:6])[:60]})" if overload else ""
        foreign = left_behind(summary, other, function)
        marked = (
            f"~ {word}" if foreign.intersection(content_stems(word)) else word
            for word in summary.split()
        )
        return self._cue(other, " ".join((marks, *owner))[:40], tail) + self.target(
            " ".join(marked)
        )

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
            ids += self._prototype_line(function, prototype)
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

    def asking(self, request: Request) -> Prompt:
        """Return the prompt for the summary or the description that a request asks for."""
        function, prototypes, subject = request
        if subject:
            return self.description_prompt(function, subject)
        return self.prompt(function, prototypes)

    def target(self, summary: str, limit: int = _LINE_TOKENS) -> list[int]:
        """Return a summary's tokens and the end mark."""
        return [*self._encode(" " + summary)[:limit], self.end]

    def text(self, ids: Sequence[int]) -> str:
        """Return the first line of generated tokens as text."""
        return self.tokenizer.decode(list(ids)).strip().partition("\n")[0]
