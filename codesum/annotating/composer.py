"""Put a whole doc together: the summary, then the sections that the style asks for."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from codesum.annotating.context import Context
from codesum.errors import CodesumError
from codesum.languages import family
from codesum.languages.base import Function
from codesum.repository.project import Project
from codesum.sections.entries import Doc, Entry, Style
from codesum.sections.house import lints_with_squiz, style_named
from codesum.sections.signatures import signature
from codesum.summarizers.engine import Engine, Summary
from codesum.summarizers.wording import is_command
from codesum.terminal import Advance

_UNSTATED = "its sections cannot be written from its own code; --style summary leaves them out"


class Proposal(NamedTuple):
    """A doc, with the confidence of its summary and of its weakest description."""

    doc: Doc
    of_summary: float
    of_descriptions: float = 1.0

    @property
    def confidence(self) -> float:
        """The confidence of the weakest sentence."""
        return min(self.of_summary, self.of_descriptions)


class Composer:
    """Proposes docs for one project."""

    def __init__(self, engine: Engine, context: Context, style: str, project: Project) -> None:
        self._engine, self._context = engine, context
        if style not in ("auto", "summary") and not engine.describes:
            raise CodesumError(f"this model writes only summaries, so --style {style} needs esale")
        self._moods = context.moods if style == "auto" else {}
        self._style_name, self._project = style, project
        self._style = cache(self._find_style)
        self._entries = cache(self._find_entries)

    def _find_style(self, language: str) -> Style:
        style = style_named(self._style_name, language, self._context.documented[language])
        style = style if self._engine.describes else Style(width=style.width)
        if language == "php" and lints_with_squiz(self._project.root):
            style = style._replace(long_types=True)
        return style._replace(width=self._project.settings.width or style.width)

    def _find_entries(self, gap: Function) -> list[Entry] | None:
        style = self._style(family(gap.language))
        entries = signature(gap) if style.convention else []
        if entries is None or (entries and gap.slot and gap.slot.inline):
            return None if style.required else []
        return [entry for entry in entries if style.voids or entry.type != "void"]

    def hold_reason(self, gap: Function) -> str | None:
        """Return why a gap cannot get a doc in the chosen style, if it cannot."""
        return _UNSTATED if self._entries(gap) is None else None

    def proposals(
        self, gaps: Sequence[Function], advance: Advance, reviewed: bool
    ) -> list[Proposal]:
        """Propose a doc for each gap. Unless reviewed, a doubtful summary gets no sections."""
        summaries = self._engine.summarize(
            gaps, self._context.indexes, self._moods, advance, is_fit=self._is_fit
        )
        entries = {
            gap: [self._from_the_project(gap, entry) for entry in self._entries(gap) or ()]
            for gap, summary in zip(gaps, summaries, strict=True)
            if reviewed or self._is_fit(gap, summary)
        }
        asked = [(gap, e.subject) for gap in entries for e in entries[gap] if self._lacks(gap, e)]
        advance(0, f"describing {len(asked)} parameters and results" if asked else "")
        written = dict(zip(asked, self._engine.describe(asked), strict=True))
        advance(0, "")
        return [
            self._proposal(gap, summary, entries.get(gap, []), written)
            for gap, summary in zip(gaps, summaries, strict=True)
        ]

    def _is_fit(self, gap: Function, summary: Summary) -> bool:
        return summary.confidence >= self._engine.threshold and not self.flaw(gap, summary.text)

    def flaw(self, gap: Function, summary: str) -> str | None:
        """Return what a named convention's linter would hold against a summary."""
        strict = gap.language == "python" and self._style_name not in ("auto", "summary")
        if strict and not gap.is_property and not is_command(summary, gap):
            return "its summary does not start with a verb, as PEP 257 asks"
        return None

    def _lacks(self, gap: Function, entry: Entry) -> bool:
        bare = self._style(family(gap.language)).bare and (entry.type or entry.kind == "raise")
        return not (entry.text or bare or entry.type in ("void", "never"))

    def _from_the_project(self, gap: Function, entry: Entry) -> Entry:
        if not self._lacks(gap, entry):
            return entry
        glossary = self._context.glossary(family(gap.language))
        return entry._replace(text=glossary.description(gap, entry) or "")

    def _proposal(
        self,
        gap: Function,
        summary: Summary,
        entries: Sequence[Entry],
        written: Mapping[tuple[Function, str], Summary],
    ) -> Proposal:
        style = self._style(family(gap.language))
        parts = [written.get((gap, entry.subject), Summary(entry.text, 1.0)) for entry in entries]
        weakest = min((part.confidence for part in parts), default=1.0)
        if weakest < self._engine.threshold and not style.required:
            return Proposal(Doc(summary.text, (), style), summary.confidence)
        filled = tuple(e._replace(text=part.text) for e, part in zip(entries, parts, strict=True))
        return Proposal(Doc(summary.text, filled, style), summary.confidence, weakest)

    def alternatives(self, gap: Function, first: Proposal) -> list[Proposal]:
        """Return a proposal with other summaries in it, most confident first."""
        summaries = self._engine.alternatives(gap, self._context.indexes, self._moods)
        return [
            first._replace(doc=first.doc._replace(summary=text), of_summary=confidence)
            for text, confidence in summaries
            if text != first.doc.summary
        ]
