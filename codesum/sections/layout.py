"""Lay out a doc's summary and entries as a comment."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from codesum import languages
from codesum.languages.base import Function
from codesum.languages.comments import wrap
from codesum.languages.sentences import as_sentence, uncapitalized
from codesum.sections.entries import Doc, Entry, Style

_HEADINGS = {"param": "Args", "return": "Returns", "yield": "Yields", "raise": "Raises"}
_LONG_TYPES = {"int": "integer", "bool": "boolean"}
_INDENT = "    "
_COMMENT_MARGIN = len(" * ")


def comment_lines(function: Function, doc: Doc) -> list[str]:
    """Return the lines of a function's comment, not yet indented."""
    language, style, slot = languages.load(function.language), doc.style, function.slot
    assert slot is not None
    width = (style.width or language.WIDTH) - len(slot.indent.expandtabs(4))
    entries = [e._replace(text=language.escape(_phrased(e.text, style))) for e in doc.entries]
    if style.convention in _DOCSTRING_LAYOUTS:
        entries = [entry if style.types else entry._replace(type="") for entry in entries]
        body = list(_DOCSTRING_LAYOUTS[style.convention](entries, width))
        # These conventions, and their linters, allow the summary one line only.
        width = 10**6
    else:
        layout = _TAG_LAYOUTS.get(languages.family(function.language))
        body = list(layout(entries, style, width - _COMMENT_MARGIN)) if layout else []
    summary = language.escape(as_sentence(doc.summary, capitalize=False))
    gap = [""] if body and style.gap else []
    return language.render(summary, [*gap, *body], width, slot.inline)


def _phrased(text: str, style: Style) -> str:
    sentence = as_sentence(text)
    return sentence if style.sentences else uncapitalized(sentence).removesuffix(".")


def _hanging(head: str, text: str, width: int, indent: str = _INDENT) -> list[str]:
    """Wrap text behind a head that is never broken."""
    first, *rest = wrap(text, width, "." * len(head) + " ") or [""]
    remainder = " ".join(line[len(head) + 1 :] for line in rest)
    return [(head + first[len(head) :]).rstrip(), *wrap(remainder, width, indent)]


def _google(entries: Sequence[Entry], width: int) -> Iterator[str]:
    for position, (kind, group) in enumerate(groupby(entries, lambda entry: entry.kind)):
        yield from [""] * (position > 0) + [f"{_HEADINGS[kind]}:"]
        for _, name, stated, text in group:
            if name or stated:
                head = f"{name} ({stated})" if name and stated else name or stated
                yield from _hanging(f"{_INDENT}{head}:", text, width, _INDENT * (2 if name else 1))
            else:
                # Words before a colon would be read as the type.
                yield from wrap(re.sub(r":(?!\w)", ",", text), width, _INDENT)


def _numpy(entries: Sequence[Entry], width: int) -> Iterator[str]:
    for position, (kind, group) in enumerate(groupby(entries, lambda entry: entry.kind)):
        heading = "Parameters" if kind == "param" else _HEADINGS[kind]
        yield from [""] * (position > 0) + [heading, "-" * len(heading)]
        for _, name, stated, text in group:
            head = " : ".join(filter(None, (name, stated)))
            yield from [head, *wrap(text, width, _INDENT)] if head else [text]


def _sphinx(entries: Sequence[Entry], width: int) -> Iterator[str]:
    type_fields = {"param": "type", "return": "rtype", "yield": "ytype"}
    for kind, name, stated, text in entries:
        name = " " + name.replace("*", "\\*") if name else ""
        yield from _hanging(f":{'raises' if kind == 'raise' else kind}{name}:", text, width)
        if stated:
            yield f":{type_fields[kind]}{name}: {stated}"


def _javadoc(entries: Sequence[Entry], style: Style, width: int) -> Iterator[str]:
    for kind, name, _, text in entries:
        yield from _hanging(f"@{'throws' if kind == 'raise' else kind} {name}".strip(), text, width)


def _jsdoc(entries: Sequence[Entry], style: Style, width: int) -> Iterator[str]:
    for kind, name, _, text in entries:
        heads = {"param": f"@param {name}{' -' * style.dash}", "raise": f"@throws {{{name}}}"}
        # A leading brace would be read as a type.
        yield from _hanging(heads.get(kind, f"@{kind}s"), text.lstrip("{"), width, "")


def _yard(entries: Sequence[Entry], style: Style, width: int) -> Iterator[str]:
    for kind, name, _, text in entries:
        heads = {"param": f"@param {name}", "raise": f"@raise [{name}]"}
        # YARD reads a leading bracket of any kind as a list of types.
        yield from _hanging(
            heads.get(kind, "@return"), re.sub(r"^(?:(?!-\d)\W)+", "", text), width, "  "
        )


def _phpdoc(entries: Sequence[Entry], style: Style, width: int) -> Iterator[str]:
    if style.long_types:
        entries = [
            entry._replace(type="|".join(_LONG_TYPES.get(t, t) for t in entry.type.split("|")))
            for entry in entries
        ]
    for position, (kind, members) in enumerate(groupby(entries, lambda entry: entry.kind)):
        group, tag = list(members), "@throws" if kind == "raise" else f"@{kind}"
        types, names = (max(len(entry[column]) for entry in group) for column in (2, 1))
        yield from [""] * (position > 0)
        for _, name, stated, text in group:
            head = " ".join(filter(None, (tag, stated.ljust(types), name.ljust(names))))
            yield from _hanging(head, text, width, " " * (len(head) + 1))


_DOCSTRING_LAYOUTS: dict[str | None, Callable[[Sequence[Entry], int], Iterator[str]]] = {
    "google": _google,
    "numpy": _numpy,
    "sphinx": _sphinx,
}
_TAG_LAYOUTS = {"java": _javadoc, "javascript": _jsdoc, "php": _phpdoc, "ruby": _yard}
