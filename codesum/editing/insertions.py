"""Turn docs into insertions, and insertions into a file's new bytes."""

from collections.abc import Mapping
from typing import NamedTuple

from codesum.editing.verify import Insertion, spliced, verify
from codesum.errors import CodesumError
from codesum.languages.base import Function, Outline
from codesum.languages.outline import outline
from codesum.languages.source import Source
from codesum.languages.syntax import Syntax
from codesum.sections.entries import Doc
from codesum.sections.layout import comment_lines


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


def _comment(source: Source, function: Function, doc: Doc) -> str:
    slot = function.slot
    assert slot is not None
    lines = (line and slot.indent + line for line in comment_lines(function, doc))
    # The linters of every convention reject a blank line after a docstring.
    after = "" if slot.on_blank_line and doc.style.convention else slot.after
    text = slot.before + "\n".join(lines) + after
    return text.replace("\n", _newline_near(source.text, slot.offset))


def edit(source: Source, docs: Mapping[Function, Doc], known: Outline | None = None) -> Edit:
    """Return the source with a doc comment for each function, or raise if that is unsafe.

    `known` is the outline of these very bytes, if the caller has it already.
    """
    if source.stored(source.text) != source.raw:
        raise CodesumError(f"its bytes would not survive being rewritten as {source.encoding}")
    insertions, refused = [], {}
    for function, doc in docs.items():
        assert function.slot is not None
        # A PHP tag may say all that it needs to with a type.
        needed = [e.text for e in doc.entries if function.language != "php" or e.text]
        if not all(any(map(str.isalnum, text)) for text in (doc.summary, *needed)):
            refused[function] = "there are no words for it"
            continue
        comment = _comment(source, function, doc)
        if comment.encode(source.encoding, "replace").decode(source.encoding) != comment:
            refused[function] = f"its summary cannot be written in {source.encoding}"
        else:
            insertions.append(Insertion(function.slot.offset, comment.encode(), function))
    insertions.sort(key=lambda insertion: insertion.offset)
    before = Syntax(source)
    while insertions:
        result = source.stored(spliced(source.text, insertions))
        documented = verify(before, known or outline(before), result, insertions)
        if len(documented) == len(insertions):
            return Edit(source, result, insertions, refused, list(documented.values()))
        failed = [each.function for each in insertions if each.function not in documented]
        refused |= dict.fromkeys(failed, "its summary would be read as a header or a directive")
        insertions = [each for each in insertions if each.function in documented]
    return Edit(source, source.raw, [], refused, [])
