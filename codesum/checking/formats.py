"""Findings as text, JSON, GitHub annotations, SARIF, or a coverage table."""

import json
import os
from collections import defaultdict
from collections.abc import Callable
from posixpath import dirname

from codesum import __version__
from codesum.checking.findings import Coverage, Findings
from codesum.languages.base import Function
from codesum.terminal import note, plural, print_table, printable, until_pipe_closes

_RULE = "missing-doc"


def _message(function: Function) -> str:
    kind = "docstring" if function.language == "python" else "doc comment"
    return f"{function.qualified_name} has no {kind}"


def _summary(findings: Findings) -> str:
    count = sum(1 for _ in findings.gaps())
    if findings.only_new:
        text = f"{plural(count, 'new gap')} in {plural(len(findings.files), 'changed file')}."
    elif not findings.files:
        text = "No source files to check; tests and ignored or vendored files are left out."
    else:
        coverage = Coverage.of(findings.files.values())
        functions = plural(coverage.functions, "function")
        text = f"{coverage.documented} of {functions} documented ({coverage.percent})."
    return text + (" `codesum annotate` can write the missing docs." if count else "")


def _text(findings: Findings) -> None:
    lines = [f"{path}:{f.line}:{f.column}: {_message(f)}" for path, f in findings.gaps()]
    print("\n".join(map(printable, [*lines, _summary(findings)])))


def _json(findings: Findings) -> None:
    missing = [
        {
            "path": path,
            "line": function.line,
            "name": function.name,
            "qualified_name": function.qualified_name,
            "language": function.language,
        }
        for path, function in findings.gaps()
    ]
    errors = [{"path": path, "message": message} for path, message in findings.errors()]
    counts = Coverage.of(findings.files.values())._asdict()
    print(json.dumps(counts | {"missing": missing, "errors": errors}))


def _github(findings: Findings) -> None:
    def command(level: str, message: str, path: str, place: str = "") -> None:
        file = printable(path.translate({ord(c): f"%{ord(c):02X}" for c in "%\r\n:,"}))
        print(
            f"::{level} file={file}{place},title=codesum::{printable(message).replace('%', '%25')}"
        )

    for path, function in findings.gaps():
        place = f",line={function.line},col={function.column}"
        command("error" if findings.failed else "warning", _message(function), path, place)
    for path, problem in findings.errors():
        command("error", problem, path)
    note(_summary(findings))


def _sarif(findings: Findings) -> None:
    from urllib.parse import quote

    def entry(level: str, message: str, path: str, **where: object) -> dict[str, object]:
        location = {"artifactLocation": {"uri": quote(os.fsencode(path))}, **where}
        locations = [{"physicalLocation": location}]
        return {"level": level, "message": {"text": message}, "locations": locations}

    results = [
        {"ruleId": _RULE}
        | entry("warning", _message(f), path, region={"startLine": f.line, "startColumn": f.column})
        for path, f in findings.gaps()
    ]
    errors = [entry("error", problem, path) for path, problem in findings.errors()]
    rule = {"id": _RULE, "shortDescription": {"text": "A function has no doc comment."}}
    run = {
        "tool": {"driver": {"name": "codesum", "version": __version__, "rules": [rule]}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": errors}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    print(json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}))


def _statistics(findings: Findings) -> None:
    for title in ("language", "folder"):
        groups = defaultdict(list)
        for path, file in findings.files.items():
            if file.covered:
                key = file.covered[0].language if title == "language" else dirname(path) or "."
                groups[key].append(file)
        rows = ((name, Coverage.of(groups[name])) for name in sorted(groups))
        header = (title, "functions", "documented", "coverage")
        print_table(header, ((name, *coverage, coverage.percent) for name, coverage in rows))
        print()
    print(_summary(findings))


_FORMATS: dict[str, Callable[[Findings], None]] = {
    "text": _text,
    "json": _json,
    "github": _github,
    "sarif": _sarif,
    "statistics": _statistics,
}


def show(findings: Findings, form: str) -> None:
    """Print findings on stdout, and problems on stderr."""
    for path, problem in findings.errors():
        note(f"{path}: {problem}")
    # The exit code must still tell of the findings.
    with until_pipe_closes():
        _FORMATS[form](findings)
    for shortfall in findings.shortfalls:
        note(shortfall)
