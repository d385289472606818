"""Gaps, coverage and errors across projects, and the exit code that they add up to."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from codesum.languages.base import Function
from codesum.repository.project import Project, shown
from codesum.repository.selection import Selection
from codesum.repository.survey import FileReport, report, survey_briefly


class Coverage(NamedTuple):
    """How many functions should have a doc, and how many do."""

    functions: int
    documented: int

    @classmethod
    def of(cls, reports: Iterable[FileReport]) -> Coverage:
        """Count over some files."""
        flags = [function.doc is not None for file in reports for function in file.covered]
        return cls(len(flags), sum(flags))

    @property
    def percent(self) -> str:
        """The share documented, rounded down so that a near miss never reads as a pass."""
        tenths = 1000 * self.documented // self.functions if self.functions else 1000
        return f"{tenths / 10:.1f}%"


class Findings(NamedTuple):
    """All that `check` has to say. Files go by the path that reports show."""

    files: dict[str, FileReport]
    only_new: bool
    shortfalls: list[str]
    failed: bool

    def gaps(self) -> Iterator[tuple[str, Function]]:
        """Yield each gap with its path."""
        return ((path, gap) for path, file in self.files.items() for gap in file.gaps)

    def errors(self) -> Iterator[tuple[str, str]]:
        """Yield the path and problem of each file that could not be fully checked."""
        problems = ((path, file.file.outline.problem) for path, file in self.files.items())
        return ((path, problem) for path, problem in problems if problem)

    @property
    def exit_code(self) -> int:
        """2 if a file could not be checked, 1 for findings, otherwise 0."""
        return 2 if any(self.errors()) else int(self.failed)


def _gated_coverage(project: Project, selection: Selection, reports: list[FileReport]) -> Coverage:
    """A few named or changed files say nothing of coverage, so their whole project is counted."""
    if project.loose or (not selection.only_new and all(t.is_dir() for t in project.targets)):
        return Coverage.of(reports)
    files = survey_briefly(project.all_files(), selection.use_cache)
    return Coverage.of(report(file, project.settings) for file in files)


def gather(asked: Selection, fail_under: float | None) -> Findings:
    """Check the selected files."""
    files: dict[str, FileReport] = {}
    shortfalls, failed, only_new = [], False, False
    projects = asked.projects()
    for project in projects:
        selection = asked.resolved(project)
        only_new |= selection.only_new
        reports = selection.reports(project, for_editing=False)
        files |= {shown(file.file.path): file for file in reports}
        threshold = project.settings.fail_under if fail_under is None else fail_under
        if threshold < 0 or selection.only_new:
            failed |= any(file.gaps for file in reports)
        if threshold > 0:
            coverage = _gated_coverage(project, selection, reports)
            if coverage.functions and 100 * coverage.documented / coverage.functions < threshold:
                where = f" in {shown(project.root)}/" if len(projects) > 1 else ""
                shortfalls.append(f"Coverage of {coverage.percent}{where} is under {threshold:g}%.")
    return Findings(dict(sorted(files.items())), only_new, shortfalls, failed or bool(shortfalls))
