"""What the rest of a project can tell about its gaps: prototypes, base types and house style."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
        documented = []
        for file in files:
            if file.outline.supertypes:
                self.hierarchy.add(languages.BY_SUFFIX[file.path.suffix], file.outline)
            summaries = ((f, usable_summary(f)) for f in file.outline.functions)
            documented += [Pair(function, summary) for function, summary in summaries if summary]
        keys = [_ledger_key(pair.function) for pair in documented]
        own = Cache("written").get(keys)
        pairs = defaultdict(list)
        for key, pair in zip(keys, documented, strict=True):
            if key not in own:
                pairs[family(pair.function.language)].append(pair)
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
