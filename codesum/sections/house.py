"""The style of a project's existing docs, and the styles that can be asked for by name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from codesum.languages.base import Access, Function
from codesum.sections.entries import Convention, Style
from codesum.sections.reading import sections
from codesum.sections.signatures import signature

_SAMPLE = 300
_MIN_EVIDENCE = 5
# At this share of docs with sections, a linter or a reviewer is asking for them.
_REQUIRED_SHARE = 0.9
_WIDTHS = (72, 79, 88, 100, 120)
_CUSTOMS = {
    "python": Style("google"),
    "java": Style("tags", sentences=False),
    "javascript": Style("tags", gap=False),
    "php": Style("tags"),
    "ruby": Style("tags", sentences=False),
    "go": Style(),
}
_DOCSTRING_CONVENTIONS: dict[str, Convention] = {
    "google": "google",
    "numpy": "numpy",
    "sphinx": "sphinx",
}


def style_named(name: str, language: str, documented: Sequence[Function]) -> Style:
    """Return what `--style` means for a language, given a project's documented functions."""
    if name == "summary":
        return Style()
    house, custom = house_style(language, documented), _CUSTOMS[language]
    if name == "auto":
        return house
    if language == "python":
        chosen = _DOCSTRING_CONVENTIONS.get(name) or house.convention or custom.convention
        custom = custom._replace(convention=chosen)
    return custom._replace(width=house.width, long_types=house.long_types)


def lints_with_squiz(root: Path) -> bool:
    """Tell whether a project's PHP_CodeSniffer rules ask for `integer` and `boolean`."""
    rules = b"".join(path.read_bytes() for path in root.glob("*phpcs.xml*") if path.is_file())
    uses = re.findall(
        rb"""(ref|name)=["']Squiz(?:\.Commenting(?:\.FunctionComment)?)?["']""", rules
    )
    # A rule is named only to exclude or silence it.
    return set(uses) == {b"ref"} and b"IncorrectParamVarName" not in rules


def _mostly(votes: Iterable[object], default: bool) -> bool:
    counts = Counter(map(bool, votes))
    return counts[True] > counts[False] if counts else default


def house_style(language: str, documented: Sequence[Function]) -> Style:
    """Return the style that most of a project's docs in one language have."""
    own = [f for f in documented if f.doc and not re.search(r"(?i)inherit_?doc", f.doc)]
    own = [function for function in own if function.access is not Access.PRIVATE]
    sample = own[:: len(own) // _SAMPLE + 1]
    width, custom = _width(sample), _CUSTOMS[language]
    # Only a function that has parameters shows whether they get documented.
    telling = [f for f in sample if any(e.kind == "param" for e in signature(f) or ())]
    read = [(function.doc or "", *sections(function)) for function in telling]
    votes = Counter(c for _, c, entries in read if any(e.kind == "param" for e in entries))
    entries = [entry for *_, found in read for entry in found]
    scalars = re.findall(r"\b(?:int|integer|bool|boolean)\b", " ".join(e.type for e in entries))
    long_types = _mostly((len(name) > 4 for name in scalars), False)
    if votes.total() < max(_MIN_EVIDENCE, len(telling) / 2):
        return Style(width=width, long_types=long_types)
    parameters = [entry for entry in entries if entry.kind == "param"]
    first_tags = [tag for doc, *_ in read if (tag := re.match(r"[^@]+?\S\s*?(\n\s*)@", doc))]
    return Style(
        convention=votes.most_common(1)[0][0],
        width=width,
        required=votes.total() >= _REQUIRED_SHARE * len(telling),
        types=_mostly((entry.type for entry in parameters), custom.types),
        voids=sum(entry.type == "void" for entry in entries) >= len(telling) / 20,
        bare=language == "php" and not _mostly((entry.text for entry in parameters), True),
        long_types=long_types,
        sentences=_mostly((e.text[0].isupper() for e in parameters if e.text), custom.sentences),
        gap=_mostly((tag[1].count("\n") > 1 for tag in first_tags), custom.gap),
        dash=_mostly((re.search(r"@param .* - ", doc) for doc, c, _ in read if c), custom.dash),
    )


def _wrapped_line_lengths(function: Function) -> Iterator[int]:
    """Yield the length in the file of each line that was broken in mid-sentence."""
    margin = 0  # A docstring keeps its indentation.
    if function.language != "python":
        last = function.code.rpartition("\n")[2].expandtabs(4)
        margin = len(last) - len(last.lstrip()) + (2 if function.language == "ruby" else 3)
    for line, below in pairwise((function.doc or "").expandtabs(4).splitlines()):
        if len(line) > 50 and re.search(r"[a-z,]$", line) and re.match(r"\s*[a-z]+ ", below):
            yield margin + len(line)


def _width(documented: Sequence[Function]) -> int:
    lengths = sorted(n for function in documented for n in _wrapped_line_lengths(function))
    if len(lengths) < 2 * _MIN_EVIDENCE:
        return 0
    usual = lengths[len(lengths) * 85 // 100]
    return min(_WIDTHS, key=lambda width: abs(width - usual))
