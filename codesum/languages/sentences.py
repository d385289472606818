"""From a doc comment to its summary sentence, and from a summary to what is written."""

import html
import re

from codesum.languages.base import Function

_SECTION = re.compile(
    r"\n\s*(?:\n|@\w|:\w[\w ]*:(?![\w:]*`)|>>>|[-=~]{3}|[-*] |```|\.\. "
    r"|<(?:p|pre|ul|ol|br)\b|TODO\b"
    r"|(?:Args|Arguments|Param(?:eter)?s|Returns?|Raises|Yields|Examples?|Notes?|Usage|See)(?::|\s*\n))"
    r"|\s@(?:param|returns?|throws|see|since|deprecated)\b|<(?:p|br) ?/?>"
)
_LEAD_IN = re.compile(
    r"(?:\s|<p>|@(?:brief|summary|desc(?:ription)?)\b:?|(?:Public|Internal|Private|Summary):"
    r"|[-=#*]{3,})*"
)
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\{@link\w* +[^\s{}()|]+(?:\([^()]*\))?[ |]+([^{}]+)\}", r"\1"),
        (r"\{@(?:link\w*|see|code|literal|value) +#?([^{}]*?) *\}", r"\1"),
        (r"(?<![\w\])])\[([^\[\]]+)\](?:\([^()]*\)|\{@link[^{}]*\})", r"\1"),
        (r":[\w:]+:`[~.!]*([^`<]+?)(?: *<[^`]*)?`", r"\1"),
        (r"</?(?:a|b|i|p|em|tt|var|code|span|strong|su[bp])(?: [^<>]*)?>", ""),
        (r"(?<!\S)(\+|\*{1,2}|_(?!_))(\S+?)\1(?![\w*+])", r"\2"),
        (r"(?<![\w\]$])(?:\{#?([A-Z\w][\w:#.?!]*)\}|\[\*?([A-Z][\w.]*)\])", r"\1\2"),
        (r"`+", ""),
    )
]
# An abbreviation's last stop ends no sentence, nor does the mark in Ruby's `save!`.
# The stop comes before its lookbehinds so that they are not tried at every character.
_SENTENCE_END = re.compile(
    r"\.(?<!\b[a-z]\.[a-z]\.)(?<!\bvs\.)(?<!\betc\.)(?<!\bapprox\.)(?<!\bincl\.)(?<!\.\.\.)(?=\s|$)"
    r"|[!?](?=\s[^a-z]|$)"
)
_QUOTED_TAG = re.compile(r"<(?:(?<=[\s`]`<)|(?<=@code <))")
_AFTER_NAME = re.compile(r"(?:\(\))?(?: (?:function|method|func))?(?: ?[-:,] | )")


def first_sentence(function: Function) -> str:
    """Return the first sentence of a function's doc as plain text, less any leading name."""
    doc = (function.doc or "")[:2000].replace("\r", "")
    doc = _QUOTED_TAG.sub("&lt;", _LEAD_IN.sub("", doc, count=1))
    if re.match(r"@|:(?![\w:]+`)", doc):
        return ""
    # An unpunctuated line followed by a capital is a sentence of its own.
    paragraph = re.split(
        r"(?<=[a-z]{4})\n\s*(?=(?:This|The|If|It|Returns?|Used?|When|For|Note) )",
        _SECTION.split(doc, maxsplit=1)[0],
    )[0]
    text = " ".join(paragraph.split())
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    text = html.unescape(text) if ";" in text else text
    if end := _SENTENCE_END.search(text):
        text = text[: end.end()]
    named = function.language == "go" and text.startswith(function.name)
    if named and (lead := _AFTER_NAME.match(text, len(function.name))):
        text = text[lead.end() :]
    text = re.sub(r"^(?:This|The) (?:method|function) (?!arguments|parameters)(?=\w+s )", "", text)
    return as_sentence(text)


def uncapitalized(sentence: str) -> str:
    """Return a sentence without its capital, unless it starts with an acronym or an identifier."""
    return re.sub(r"^[A-Z][a-z]*\b(?![/.(])", lambda word: word[0].lower(), sentence)


def as_sentence(text: str, capitalize: bool = True) -> str:
    """Return text as one printable line with a capital and a full stop."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    text = " ".join(text.split()).rstrip(" :;,")
    if not text:
        return ""
    if capitalize and re.match(r"[a-z]+\b(?![.(])", text):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else text + "."
