"""From the command line's paths and selectors to each file's gaps."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codesum import languages
from codesum.errors import CodesumError
from codesum.languages.base import Function, Outline
from codesum.repository.project import Project, projects_of
from codesum.repository.survey import (
    FileReport,
    Surveyed,
    report,
    survey,
    survey_briefly,
    survey_bytes,
    survey_file,
)

if TYPE_CHECKING:
    from codesum.repository.git import Change, Repository


class Selection(NamedTuple):
    """What the user asked `check` or `annotate` to look at."""

    paths: Sequence[Path] | None
    staged: bool = False
    since: str | None = None
    hook: bool = False
    include_private: bool = False
    exclude: Sequence[str] | None = None
    use_cache: bool = True
    # Under pre-commit, the ref to judge instead of the work tree, and whether it is being pushed.
    until: str = ""
    pushing: bool = False

    def projects(self) -> list[Project]:
        """Return the projects of the paths, with the options laid over their settings."""
        if self.staged + (self.since is not None) + self.hook > 1:
            raise CodesumError("use only one of --staged, --since and --hook")
        return projects_of(self.paths or [Path()], self._lay_over)

    def _lay_over(self, project: Project) -> None:
        # What the other globs exclude from a package, the project above it has excluded.
        globs = [glob for glob in self.exclude or () if glob.startswith("!") or not project.outer]
        project.settings = project.settings._replace(
            include_private=self.include_private or project.settings.include_private,
            exclude=(*project.settings.exclude, *_from_root(globs, project)),
        )

    def resolved(self, project: Project) -> Selection:
        """Replace `--hook` by the selector that suits the way pre-commit was run."""
        if not self.hook:
            return self
        if since := os.environ.get("PRE_COMMIT_FROM_REF"):
            until = os.environ.get("PRE_COMMIT_TO_REF", "")
            pushing = "PRE_COMMIT_REMOTE_NAME" in os.environ
            return self._replace(hook=False, since=since, until=until, pushing=pushing)
        from codesum.repository.git import Repository

        repository = Repository(project.repository)
        staged = {change.path for change in repository.staged_changes()}
        # Under --all-files or --files, some of the named files are not being committed.
        committing = staged.issuperset(project.targets) or repository.merging()
        return self._replace(hook=False, staged=bool(committing))

    @property
    def only_new(self) -> bool:
        """Whether old gaps are passed over."""
        return self.staged or self.since is not None

    def reports(self, project: Project, for_editing: bool) -> list[FileReport]:
        """Return a report for each selected file, in path order."""
        if self.only_new:
            asked = (project.repository, self.since, self.until, self.pushing, for_editing)
            return reduce(_narrowed, (list(each.reports(project)) for each in _comparisons(*asked)))
        paths = project.files()
        files = survey(paths) if for_editing else survey_briefly(paths, self.use_cache)
        closed = [Surveyed(p, b"", Outline([], {}, why)) for p, why in project.unreadable.items()]
        return [report(file, project.settings) for file in (*files, *closed)]


def _from_root(globs: Sequence[str], project: Project) -> Iterator[str]:
    """A glob on the command line may be written from the root or from the working directory."""
    root = project.root.as_posix() + "/"
    for glob in globs:
        yield glob
        absolute = Path(os.path.normpath(Path.cwd() / glob.removeprefix("!"))).as_posix()
        if absolute.startswith(root):
            yield "!" * glob.startswith("!") + "/" + absolute.removeprefix(root)


class _Comparison(NamedTuple):
    """Changed files, and what their functions were before."""

    files: list[Surveyed]
    origins: dict[tuple[Path, Function], Function]

    def reports(self, project: Project) -> Iterator[FileReport]:
        from codesum.repository.novelty import is_new_gap

        settings, root = project.settings, str(project.root)
        for file in self.files:
            if str(file.path).startswith(root) and project.selects(file.path):
                whole = report(file, settings)
                earlier = ((gap, self.origins.get((file.path, gap))) for gap in whole.gaps)
                yield whole._replace(gaps=[g for g, was in earlier if is_new_gap(was, settings)])


@cache
def _comparisons(
    root: Path | None, since: str | None, tip: str, pushing: bool, for_editing: bool
) -> list[_Comparison]:
    """Return comparisons in all of which a gap must be new. A monorepo's packages share them."""
    from codesum.repository.git import Repository

    repository = Repository(root)
    compared = partial(_compared, repository)
    if since is None:
        changes = repository.staged_changes()
        others = [repository.staged_changes(other) for other in repository.merging()]
    elif tip:
        base = repository.merge_base(since, tip)
        changes = repository.committed_changes(base, tip)
        pushed = repository.pushed_parents(tip) if pushing else []
        others = [repository.committed_changes(other, tip) for other in pushed if other != base]
    else:
        return [compared(repository.working_changes(repository.merge_base(since)), stored=False)]
    on_disk = [compared(changes, stored=False)] if for_editing else []
    # What a merge or a rebase brings in is not this change's doing.
    return [*on_disk, *(compared(each, stored=True) for each in (changes, *others))]


def _narrowed(reports: list[FileReport], limits: list[FileReport]) -> list[FileReport]:
    allowed = {(r.file.path, gap.qualified_name) for r in limits for gap in r.gaps}
    return [
        r._replace(gaps=[gap for gap in r.gaps if (r.file.path, gap.qualified_name) in allowed])
        for r in reports
    ]


def _compared(repository: Repository, changes: list[Change], stored: bool) -> _Comparison:
    """Compare the changed files: as git has stored them, or as they are on disk."""
    from codesum.repository.novelty import origins

    # Every changed file takes part, selected or not: a function may have come from any of them.
    changes = sorted(changes, key=lambda change: str(change.path))
    before = [c for c in changes if c.old_blob and c.old_path.suffix in languages.BY_SUFFIX]
    after = [c for c in changes if c.path.suffix in languages.BY_SUFFIX]
    blobs = repository.blobs(
        {c.old_blob for c in before} | {c.new_blob for c in after if stored and c.exists}
    )
    old = [
        (change.path, function)
        for change in before
        for function in survey_bytes(change.old_path, blobs[change.old_blob]).outline.functions
    ]
    files = []
    for change in after:
        if change.unmerged:
            files.append(Surveyed(change.path, b"", Outline([], {}, "unresolved merge conflict")))
        elif change.exists and stored:
            files.append(survey_bytes(change.path, blobs[change.new_blob]))
        elif change.exists and change.path.exists():  # A sparse checkout lacks some.
            files.append(survey_file(change.path))
    now = [(file.path, function) for file in files for function in file.outline.functions]
    return _Comparison(files, origins(old, now))
