"""Turn summaries into insertions, and insertions into a file's new bytes."""

from collections.abc import Mapping
from typing import NamedTuple

from codesum import languages
from codesum.editing.verify import Insertion, spliced, verify
from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.languages.sentences import as_sentence
from codesum.languages.source import Source
from codesum.languages.syntax import Syntax


class Edit(NamedTuple):
    """A file's verified new bytes, what was inserted, and why anything else was not."""

    source: Source
    result: bytes
    insertions: list[Insertion]
    refused: dict[Function, str]
    documented: list[Function]  # The functions as they are read back, each with its new doc.


def _newline_near(text: bytes, offset: int) -> str:
    position = text.rfind(b"\n", 0, offset)
    position = text.find(b"\n") if position < 0 else position
    return "\r\n" if position > 0 and text[position - 1] == ord("\r") else "\n"


def _comment(source: Source, function: Function, summary: str, width: int) -> str:
    language, slot = languages.load(function.language), function.slot
    assert slot is not None
    room = (width or language.WIDTH) - len(slot.indent.expandtabs(4))
    lines = language.render(summary, room, slot.inline)
    text = slot.before + "\n".join(slot.indent + line for line in lines) + slot.after
    return text.replace("\n", _newline_near(source.text, slot.offset))


def edit(source: Source, summaries: Mapping[Function, str], width: int = 0) -> Edit:
    """Return the source with a doc comment for each function, or raise if that is unsafe."""
    if source.stored(source.text) != source.raw:
        raise CodesumError(f"its bytes would not survive being rewritten as {source.encoding}")
    insertions, refused = [], {}
    for function, summary in summaries.items():
        assert function.slot is not None
        sentence = as_sentence(summary, capitalize=False)
        if not any(map(str.isalnum, sentence)):
            refused[function] = "the model wrote no words for it"
            continue
        comment = _comment(source, function, sentence, width)
        if comment.encode(source.encoding, "replace").decode(source.encoding) != comment:
            refused[function] = f"its summary cannot be written in {source.encoding}"
        else:
            insertions.append(Insertion(function.slot.offset, comment.encode(), function))
    insertions.sort(key=lambda insertion: insertion.offset)
    before = Syntax(source)
    while insertions:
        result = source.stored(spliced(source.text, insertions))
        documented = verify(before, result, insertions)
        if len(documented) == len(insertions):
            return Edit(source, result, insertions, refused, list(documented.values()))
        failed = [each.function for each in insertions if each.function not in documented]
        refused |= dict.fromkeys(failed, "its summary would be read as a header or a directive")
        insertions = [each for each in insertions if each.function in documented]
    return Edit(source, source.raw, [], refused, [])
