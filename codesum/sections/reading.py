"""Read the sections of existing docs."""

import re
import textwrap
from collections.abc import Iterator

from codesum.languages import family
from codesum.languages.base import Function
from codesum.languages.sentences import first_sentence
from codesum.retrieval.documented import is_prose
from codesum.sections.entries import Convention, Entry, Kind

_MAX_DOC_CHARS = 8000
_SPELLINGS: dict[Kind, str] = {
    "param": "param|params|parameter|parameters|arg|args|argument|arguments",
    "return": "return|returns",
    "yield": "yield|yields",
    "raise": "raise|raises|throw|throws|exception",
}
_KINDS = {word: kind for kind, words in _SPELLINGS.items() for word in words.split("|")}

_TAG = re.compile(r"(?ms)^[ \t]*@(\w+)\b(.*?)(?=^[ \t]*(?:@\w|$)|\Z)")
_SEPARATOR = re.compile(r"^(?:[ :]|-(?!\d))+")
_BRACED = r"(?:\{(?P<type>(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\} ?)?"
_BRACKETED = r"(?:\[(?P<type>[^\]]*)\] ?)?"
# For each language, what follows a parameter's tag, and what follows any other.
_TAG_HEADS = {
    "java": (r"(?P<name>\S+)", r"(?P<type>)"),
    "javascript": (_BRACED + r"\[?(?P<name>[\w$.]+)(?:=[^\]]*)?\]?", _BRACED),
    "php": (
        r"(?P<type>[^$]*?) ?&?(?:\.\.\.)?\$(?P<name>\w+)",
        r"(?P<type>(?:[^\s<{]|<[^>]*>+|\{[^}]*\})+)",
    ),
    "ruby": (_BRACKETED + r"[*&:]*(?P<name>\w+):? ?(?:\[[^\]]*\])?", _BRACKETED),
}

_FIELD = re.compile(r"(?ms)^[ \t]*:(\w+)([^:\n]*):(?!`)(.*?)(?=^[ \t]*(?::\w[^:\n]*:(?!`)|$)|\Z)")
_HEADED: dict[Convention, re.Pattern[str]] = {
    "numpy": re.compile(
        r"(?ms)^[ \t]*(\w+)[ \t]*\n[ \t]*[-=]{3,}[ \t]*\n+(.*?)(?=^.[^\n]*\n[ \t]*[-=]{3}|\Z)"
    ),
    "google": re.compile(r"(?m)^([ \t]*)(\w+):[ \t]*\n+((?:\1[ \t]+\S.*\n?)+)"),
}
_PREAMBLE = re.compile(
    r"(?i)^(?:\(?optional\)?[.:,]|\(optional\)|returns?\b(?! (?:type|value|code))|thrown\b)\s*"
)


def sections(function: Function) -> tuple[Convention | None, list[Entry]]:
    """Return the convention and the entries of a function's doc, their text still raw."""
    doc, language = (function.doc or "")[:_MAX_DOC_CHARS].replace("\r", ""), function.language
    found: dict[Convention, Iterator[Entry]] = {}
    if language == "python":
        found = {"numpy": _numpy(doc), "google": _google(doc), "sphinx": _sphinx(doc)}
    elif family(language) in _TAG_HEADS:
        found = {"tags": _tags(doc, family(language))}
    for convention, reader in found.items():
        if entries := list(reader):
            return convention, entries
    return None, []


def _tags(doc: str, language: str) -> Iterator[Entry]:
    for tag, body in _TAG.findall(doc):
        kind, body = _KINDS.get(tag), " ".join(body.split())
        named = kind == "param" or (kind, language) == ("raise", "java")
        if kind and (head := re.match(_TAG_HEADS[language][not named], body)):
            stated = head.groupdict().get("type") or ""
            name = head["name"] if named else stated if kind == "raise" else ""
            yield Entry(kind, name, stated, _SEPARATOR.sub("", body[head.end() :]))


def _sphinx(doc: str) -> Iterator[Entry]:
    for field, head, text in _FIELD.findall(doc):
        if kind := _KINDS.get(field):
            stated, _, name = head.strip().replace("\\", "").rpartition(" ")
            typed = f":type {name}:" in doc if kind == "param" else ":rtype:" in doc
            yield Entry(kind, name, stated or "stated" * typed, text.strip())


def _items(convention: Convention, doc: str) -> Iterator[tuple[Kind, str]]:
    """Yield each item under a heading: a line, with the more indented ones below it."""
    for *_, heading, body in _HEADED[convention].findall(doc):
        if kind := _KINDS.get(heading.lower()):
            body = textwrap.dedent(body).strip()
            single = convention == "google" and kind in ("return", "yield")
            yield from (
                (kind, item) for item in ([body] if single else re.split(r"\n(?=\S)", body))
            )


def _google(doc: str) -> Iterator[Entry]:
    for kind, item in _items("google", doc):
        if kind in ("return", "yield"):
            head = re.match(r"((?:[^\s:\[]|\[.*?\]| \| )+):\s", item)
            yield Entry(kind, "", head[1] if head else "", item[head.end() if head else 0 :])
        elif head := re.match(r"([*\w.]+) ?(?:\((.*?)\))?:", item):
            yield Entry(kind, head[1], head[2] or "", item[head.end() :].strip())


def _numpy(doc: str) -> Iterator[Entry]:
    for kind, item in _items("numpy", doc):
        head, _, text = item.partition("\n")
        name, _, stated = map(str.strip, head.partition(":"))
        if kind in ("return", "yield"):
            name, stated = "", stated or name
        yield Entry(kind, name, stated, text.strip())


def described(function: Function) -> list[Entry]:
    """Return the entries that have a usable description, each cut to its first sentence."""
    entries = []
    for entry in sections(function)[1]:
        text = first_sentence(function._replace(doc=_PREAMBLE.sub("", entry.text)))
        if is_prose(text, 2, 18) and ":" not in text and entry.name.strip("*<>") in function.code:
            entries.append(entry._replace(text=text))
    return entries


def descriptions_of(function: Function) -> tuple[tuple[str, str], ...]:
    """Return each subject that a function's doc describes, with its description."""
    return tuple({entry.subject: entry.text for entry in described(function)}.items())
