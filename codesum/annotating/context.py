"""What the rest of a project can tell about its gaps: prototypes, base types and house style."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from codesum import languages
from codesum.annotating.inheritance import Hierarchy
from codesum.languages import family
from codesum.languages.base import Function
from codesum.repository.ledger import ledger_key, own_among, remember
from codesum.repository.project import Project
from codesum.repository.survey import Surveyed, survey_file
from codesum.retrieval.bm25 import Bm25
from codesum.retrieval.documented import usable_summary
from codesum.retrieval.prototypes import Index, Pair
from codesum.retrieval.terms import code_terms
from codesum.sections.glossary import Glossary
from codesum.summarizers.wording import Mood, prevailing_mood
from codesum.workers import parallel_map


class _Example(NamedTuple):
    """A documented function, with all that can be worked out from it alone."""

    function: Function
    ledger_key: bytes
    summary: str | None
    terms: dict[str, int]


def _example(path: Path, function: Function) -> _Example:
    summary = usable_summary(function)
    terms = dict(code_terms(function)) if summary else {}
    return _Example(function, ledger_key(path, function), summary, terms)


def _studied(file: Surveyed | Path) -> tuple[Surveyed, list[_Example]]:
    file = survey_file(file) if isinstance(file, Path) else file
    # The others tell nothing here, and take time to send back from a worker.
    documented = [function for function in file.outline.functions if function.doc is not None]
    file = file._replace(outline=file.outline._replace(functions=documented))
    return file, [_example(file.path, function) for function in documented if function.doc]


class Context:
    """Built from the documented functions of some files, each language apart."""

    def __init__(self, files: Iterable[Surveyed], unread: Sequence[Path] = ()) -> None:
        self.hierarchy = Hierarchy()
        self.documented: dict[str, list[Function]] = {}
        examples = []
        studied = chain(map(_studied, files), parallel_map(_studied, unread))
        for file, found in sorted(studied, key=lambda each: str(each[0].path)):
            language = family(languages.BY_SUFFIX[file.path.suffix])
            self.documented.setdefault(language, [])
            self.hierarchy.add(language, file.outline)
            examples += found
        self._known = {example.ledger_key for example in examples}
        own = own_among(self._known)
        pairs, bags = defaultdict(list), defaultdict(list)
        for function, key, summary, terms in examples:
            if key not in own:
                language = family(function.language)
                self.documented[language].append(function)
                if summary:
                    pairs[language].append(Pair(function, summary))
                    bags[language].append(terms)
        self.glossary = cache(lambda language: Glossary(self.documented[language]))
        self.indexes = {
            language: Index(Bm25.of(bags[language]), found.__getitem__)
            for language, found in pairs.items()
        }
        self.moods: dict[str, Mood | None] = {
            language: prevailing_mood(pair.summary for pair in found)
            for language, found in pairs.items()
        }

    def remember_written(self, path: Path, functions: Iterable[Function], reviewed: bool) -> None:
        """Note docs as codesum's own, unless a person reviewed them or wrote the very same."""
        keys = {ledger_key(path, function) for function in functions}
        remember(keys - self._known, own=not reviewed)

    @classmethod
    def of(cls, project: Project, known: Sequence[Surveyed], wanted: set[str]) -> Context:
        """Read all of a project's files in the wanted languages, reusing those already read."""
        paths = {file.path for file in known}
        others = [
            path
            for path in project.all_files()
            if path not in paths and family(languages.BY_SUFFIX[path.suffix]) in wanted
        ]
        return cls(known, others)
