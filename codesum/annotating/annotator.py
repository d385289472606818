"""Take a project's gaps through the model and into its files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codesum.annotating.composer import Composer, Proposal
from codesum.annotating.context import Context
from codesum.annotating.tally import Tally
from codesum.editing.diff import print_patch
from codesum.editing.insertions import edit
from codesum.editing.write import CHANGED, check_writable, write
from codesum.errors import CodesumError, explain
from codesum.languages import family, source
from codesum.languages.base import Function
from codesum.repository.cache import digest
from codesum.repository.project import Project
from codesum.repository.survey import FileReport, Surveyed, survey_bytes
from codesum.sections.entries import Doc
from codesum.summarizers.engine import Engine
from codesum.terminal import progress

if TYPE_CHECKING:
    from codesum.annotating.review import Review

# Enough functions to fill batches of like length; few enough that Ctrl-C loses little work.
_WINDOW = 400
_REVIEW_WINDOW = 20


class Choices(NamedTuple):
    """The options of `annotate` that decide what is written."""

    patch_base: Path | None  # Under --diff, the folder that the patch's paths start from.
    style: str | None
    include_runtime_docs: bool
    review: Review | None


class Annotator:
    """Annotates one project."""

    def __init__(self, project: Project, choices: Choices, tally: Tally) -> None:
        self._project, self._choices, self._tally = project, choices, tally

    def run(self, reports: Sequence[FileReport], engine: Engine) -> None:
        """Fill the reported gaps, finishing files as the model gets through them."""
        open_files = [file for file in reports if self._can_edit(file) and file.gaps]
        if not open_files:
            return
        wanted = {family(file.gaps[0].language) for file in open_files}
        context = Context.of(self._project, [file.file for file in reports], wanted)
        style, threshold = self._choices.style or self._project.settings.style, engine.threshold
        composer = Composer(engine, context, style, self._project)
        open_files = [f._replace(gaps=list(self._unheld(f, context, composer))) for f in open_files]
        review, total = self._choices.review, sum(len(file.gaps) for file in open_files)

        def choose(file: Surveyed, gap: Function, proposal: Proposal) -> Doc | None:
            if review:
                others = partial(composer.alternatives, gap, proposal)
                refusal = partial(_refusal, file, gap)
                return review.decide(file.path, gap, proposal, threshold, others, refusal)
            if proposal.confidence < threshold:
                self._tally.doubtful += 1
            elif flaw := composer.flaw(gap, proposal.doc.summary):
                self._tally.hold(file.path, gap, flaw)
            else:
                return proposal.doc
            return None

        with progress("Writing docs", total, hidden=review is not None) as advance:
            for window in _windows(open_files, _REVIEW_WINDOW if review else _WINDOW):
                if review and review.has_quit:
                    return
                gaps = [gap for file in window for gap in file.gaps]
                proposals = iter(composer.proposals(gaps, advance, reviewed=review is not None))
                for report in window:
                    own = dict(zip(report.gaps, proposals, strict=False))
                    chosen = {gap: choose(report.file, gap, own[gap]) for gap in own}
                    if docs := {gap: doc for gap, doc in chosen.items() if doc}:
                        self._finish(report.file, docs, context)

    def _can_edit(self, report: FileReport) -> bool:
        file = report.file
        try:
            if file.outline.problem:
                raise CodesumError(file.outline.problem)
            if report.gaps and not self._choices.patch_base:
                check_writable(file.path)
        except (CodesumError, OSError) as error:
            self._tally.fail(file.path, explain(error))
            return False
        return True

    def _unheld(
        self, report: FileReport, context: Context, composer: Composer
    ) -> Iterator[Function]:
        file = report.file
        for gap in report.gaps:
            if gap.hold and not (gap.hold.runtime_doc and self._choices.include_runtime_docs):
                self._tally.hold(file.path, gap, gap.hold.reason)
                self._tally.runtime_docs += gap.hold.runtime_doc
            elif base := context.hierarchy.documenting_base(gap, file.outline):
                self._tally.hold(file.path, gap, f"a doc here would hide the one in {base}")
            elif reason := composer.hold_reason(gap):
                self._tally.hold(file.path, gap, reason)
            else:
                yield gap

    def _carried_over(self, docs: Mapping[Function, Doc], now: Surveyed) -> dict[Function, Doc]:
        """Find reviewed functions in a file that was saved meanwhile, so that no work is lost."""
        identity = attrgetter("qualified_name", "ink", "access", "hold")
        problem = now.outline.problem
        gaps = {identity(f): f for f in now.outline.functions if f.doc is None and not problem}
        kept = {}
        for old, doc in docs.items():
            if gap := gaps.pop(identity(old), None):
                kept[gap] = doc
            else:
                texts = " ".join((doc.summary, *(entry.text for entry in doc.entries)))
                self._tally.hold(now.path, old, f"changed during the review of: {texts}")
        if problem:
            raise CodesumError(problem)
        return kept

    def _finish(self, file: Surveyed, docs: Mapping[Function, Doc], context: Context) -> None:
        path = file.path
        try:
            raw = source.read(path)
            if digest(raw) != file.digest:
                if not self._choices.review:
                    raise CodesumError(CHANGED)
                file = survey_bytes(path, raw)
                docs = self._carried_over(docs, file)
            change = edit(source.decode(raw, path.suffix), docs, file.outline)
            if change.insertions and not self._choices.patch_base:
                write(path, change)
        except (CodesumError, OSError) as error:
            self._tally.fail(path, explain(error))
            return
        # Under --diff too, since the patch may be applied.
        context.remember_written(path, change.documented, reviewed=self._choices.review is not None)
        for function, reason in change.refused.items():
            self._tally.hold(path, function, reason)
        self._tally.written += len(change.insertions)
        self._tally.files += bool(change.insertions)
        if change.insertions and (base := self._choices.patch_base):
            print_patch(path.relative_to(base).as_posix(), change)


def _refusal(file: Surveyed, gap: Function, doc: Doc) -> str | None:
    """Return why a doc cannot be written, while there is still time to retype it."""
    with suppress(CodesumError, OSError):
        raw = source.read(file.path)
        if digest(raw) == file.digest:
            trial = edit(source.decode(raw, file.path.suffix), {gap: doc}, file.outline)
            return trial.refused.get(gap)
    return None


def patch_base(projects: Sequence[Project]) -> Path:
    """Return the working directory if it holds every target: `git apply` will not climb out."""
    here = Path.cwd()
    if all(target.is_relative_to(here) for project in projects for target in project.targets):
        return here
    return Path(os.path.commonpath(project.repository or project.root for project in projects))


def _windows(files: Sequence[FileReport], least: int) -> Iterator[list[FileReport]]:
    window, size = [], 0
    for file in files:
        window.append(file)
        size += len(file.gaps)
        if size >= least:
            yield window
            window, size = [], 0
    yield window
