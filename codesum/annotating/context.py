"""What the rest of a project can tell about its gaps: prototypes, base types and house style."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

from codesum import languages
from codesum.annotating.inheritance import Hierarchy
from codesum.languages import family
from codesum.languages.base import Function
from codesum.repository.cache import Cache, digest
from codesum.repository.project import Project
from codesum.repository.survey import Surveyed, survey
from codesum.retrieval.documented import usable_summary
from codesum.retrieval.prototypes import Index, Pair
from codesum.sections.glossary import Glossary
from codesum.summarizers.wording import Mood, prevailing_mood


def _ledger_key(function: Function) -> bytes:
    return digest(function.name, " ".join((function.doc or "").split()))


def remember_written(functions: Iterable[Function]) -> None:
    """Note docs that codesum wrote, so that its guesses do not come back as prototypes."""
    Cache("written").put(dict.fromkeys(map(_ledger_key, functions), True))


class Context:
    """Built from the documented functions of some files, each language apart."""

    def __init__(self, files: Iterable[Surveyed]) -> None:
        self.hierarchy = Hierarchy()
        self.documented: dict[str, list[Function]] = {}
        functions = []
        for file in files:
            language = languages.BY_SUFFIX[file.path.suffix]
            self.documented.setdefault(family(language), [])
            if file.outline.supertypes:
                self.hierarchy.add(language, file.outline)
            functions += [function for function in file.outline.functions if function.doc]
        keys = list(map(_ledger_key, functions))
        own = Cache("written").get(keys)
        pairs = defaultdict(list)
        for key, function in zip(keys, functions, strict=True):
            if key not in own:
                self.documented[family(function.language)].append(function)
                if summary := usable_summary(function):
                    pairs[family(function.language)].append(Pair(function, summary))
        self.glossary = cache(lambda language: Glossary(self.documented[language]))
        self.indexes = {language: Index.of(found) for language, found in pairs.items()}
        self.moods: dict[str, Mood | None] = {
            language: prevailing_mood(pair.summary for pair in found)
            for language, found in pairs.items()
        }

    @classmethod
    def of(cls, project: Project, known: Sequence[Surveyed], wanted: set[str]) -> "Context":
        """Read all of a project's files in the wanted languages, reusing those already read."""
        paths = {file.path for file in known}
        others = [
            path
            for path in project.all_files()
            if path not in paths and family(languages.BY_SUFFIX[path.suffix]) in wanted
        ]
        return cls(sorted(chain(known, survey(others)), key=lambda file: str(file.path)))
