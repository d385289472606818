"""EditSum's lower-case words and their ids."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.retrieval.terms import MAX_CODE_CHARS, words
from codesum.summarizers.folder import VOCABULARY

PAD, UNKNOWN, START, END = range(4)
RESERVED = ("<pad>", "<unk>", "<s>", "</s>")


def summary_words(summary: str) -> list[str]:
    """Split a summary into words, numbers and the marks that shape a sentence."""
    pieces = re.findall(r"'s\b|\d+|[^\W_]+|,", summary)
    return [word for piece in pieces for word in (words(piece) if piece[0].isalpha() else [piece])]


def code_words(function: Function, limit: int) -> list[str]:
    """Return the distinct words among the first of a function's, with its name's in front."""
    return list(dict.fromkeys(words(f"{function.name} {function.code[:MAX_CODE_CHARS]}")[:limit]))


class Vocabulary:
    """Two word lists, which may be one and the same."""

    def __init__(self, summary: Sequence[str], code: Sequence[str] | None) -> None:
        self.summary = summary
        self.code = code or summary
        self._summary_ids = {word: number for number, word in enumerate(self.summary)}
        self._code_ids = {word: number for number, word in enumerate(self.code)}

    @classmethod
    def load(cls, folder: Path) -> Vocabulary:
        """Read a model folder's vocabulary."""
        try:
            return cls(**json.loads((folder / VOCABULARY).read_bytes()))
        except (ValueError, TypeError) as error:
            raise CodesumError(f"{folder / VOCABULARY}: damaged ({error})") from error

    def save(self, folder: Path) -> None:
        """Write the vocabulary into a model folder."""
        lists = {"summary": self.summary, "code": None if self.code is self.summary else self.code}
        (folder / VOCABULARY).write_text(json.dumps(lists, separators=(",", ":")) + "\n")

    def summary_ids(self, summary: str, limit: int) -> list[int]:
        """Return a summary's ids between START and END."""
        ids = (self._summary_ids.get(word, UNKNOWN) for word in summary_words(summary)[:limit])
        return [START, *ids, END]

    def code_ids(self, some_words: Iterable[str]) -> list[int]:
        """Return the ids of code words, then END, so that even an empty set can be pooled."""
        return [*(self._code_ids.get(word, UNKNOWN) for word in some_words), END]

    def text(self, ids: Iterable[int], prototype: str) -> str:
        """Return summary ids as a sentence, with compounds spelled as in its prototype."""
        text = " ".join(self.summary[number] for number in ids)
        for spelling in re.findall(r"\w+(?:[-./]\w+)*", prototype)[1:]:
            plain = " ".join(summary_words(spelling))
            if plain and plain != spelling:
                text = f" {text} ".replace(f" {plain} ", f" {spelling} ").strip()
        return re.sub(r" (?=,|'s\b)", "", text)
