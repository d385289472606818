"""The gaps that `annotate` may fill, and which sentences about them are labelled true or false.

verdicts.tsv holds digests, since a sentence can repeat a project's own comment.
"""

import csv
from collections import defaultdict
from pathlib import Path

from codesum.annotating.context import Context
from codesum.languages.base import Function
from codesum.repository.cache import digest
from codesum.repository.selection import Selection
from codesum.summarizers.base import Draft, Request
from codesum.summarizers.wording import worded

TABLE = Path(__file__).with_name("verdicts.tsv")
# For each function, by subject and then by sentence. A summary's subject is empty.
Verdicts = dict[str, dict[str, dict[str, bool]]]


def fillable(folder: Path) -> tuple[list[Function], Context]:
    selection = Selection([folder])
    reports = selection.reports(selection.projects()[0], for_editing=True)
    context = Context(report.file for report in reports)
    gaps = [
        gap
        for report in reports
        for gap in report.gaps
        if not gap.hold and not context.hierarchy.documenting_base(gap, report.file.outline)
    ]
    return gaps, context


def sentence(request: Request, draft: Draft) -> str:
    return draft.text if request.subject else worded(draft.text, request.function)


def function_key(function: Function) -> str:
    return digest(function.qualified_name, function.code).hex()[:10]


def sentence_key(text: str) -> str:
    return digest(text).hex()[:6]


def read_verdicts() -> Verdicts:
    verdicts: Verdicts = defaultdict(dict)
    with TABLE.open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            verdicts[row["function"]][row["subject"]] = {
                key: label == "true" for label in ("true", "false") for key in row[label].split()
            }
    return verdicts


def verdict(verdicts: Verdicts, request: Request, draft: Draft) -> bool | None:
    """Return whether a draft is true, if it has been labelled."""
    known = verdicts[function_key(request.function)].get(request.subject, {})
    return known.get(sentence_key(sentence(request, draft)))
