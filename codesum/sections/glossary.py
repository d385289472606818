"""A project's own descriptions of parameters, for use where they fit another function."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from codesum.languages.base import Function
from codesum.retrieval.terms import words
from codesum.sections.entries import Entry
from codesum.sections.reading import described
from codesum.summarizers.grounding import content_stems, stem, unsupported

# So many differently named functions must agree before a wording counts as the project's own.
_MIN_AGREEMENT = 3
_MAX_USES = 200


class Glossary:
    """Descriptions by parameter name, each with the function that it was written for."""

    def __init__(self, documented: Iterable[Function]) -> None:
        self._uses: defaultdict[str, list[tuple[Function, str]]] = defaultdict(list)
        for function in documented:
            for entry in described(function):
                if entry.kind == "param" and len(self._uses[entry.subject]) < _MAX_USES:
                    self._uses[entry.subject].append((function, entry.text))

    def description(self, function: Function, entry: Entry) -> str | None:
        """Return a namesake's description if the code supports it, or else the usual one."""
        uses = self._uses.get(entry.subject, [])
        fitting = [(donor, text) for donor, text in uses if not _is_about(donor, text, function)]
        for donor, text in fitting:
            if donor.name == function.name and not unsupported(text, function):
                return text
        names = Counter(text for _, text in dict.fromkeys((d.name, text) for d, text in fitting))
        needed = max(_MIN_AGREEMENT, len({donor.name for donor, _ in uses}) / 2)
        return next((text for text, count in names.most_common(1) if count >= needed), None)


def _is_about(donor: Function, text: str, function: Function) -> bool:
    """Tell whether a description speaks of something that sets its own function apart."""
    theirs = {*map(stem, words(donor.name)[:1]), *content_stems(donor.qualified_name)}
    ours = set(map(stem, words(f"{function.qualified_name} {function.code[:300]}")))
    return not (theirs - ours).isdisjoint(map(stem, words(text)))
