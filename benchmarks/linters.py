"""Compare the gaps that `codesum check` reports with those of each language's own linter.

python benchmarks/linters.py REPOSITORY...

Prints the counts, and on stderr every function that only one side reports.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from timing import tool

from codesum.repository.selection import Selection

Place = tuple[str, int]


def run(name: str, *arguments: object) -> str:
    command = [tool(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


def ruff(files: list[Path]) -> Iterator[Place]:
    options = ("--isolated", "--no-cache", "--ignore-noqa", "--output-format", "json")
    for row in json.loads(run("ruff", "check", "--select", "D102,D103", *options, *files)):
        yield row["filename"], row["location"]["row"]


def phpcs(files: list[Path]) -> Iterator[Place]:
    options = ("--standard=PEAR", "--sniffs=PEAR.Commenting.FunctionComment", "--report=json")
    for path, file in json.loads(run("phpcs", "-q", *options, *files))["files"].items():
        for message in file["messages"]:
            if message["source"].endswith((".Missing", ".WrongStyle")):
                yield path, message["line"]


def rubocop(files: list[Path]) -> Iterator[Place]:
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as config:
        config.write(
            "AllCops: {TargetRubyVersion: 3.1}\nStyle/DocumentationMethod: {Enabled: true}"
        )
        config.flush()
        options = ("-c", config.name, "--cache", "false", "--format", "json")
        report = json.loads(run("rubocop", "--only", "Style/DocumentationMethod", *options, *files))
    for file in report["files"]:
        for offence in file["offenses"]:
            if offence["cop_name"] == "Style/DocumentationMethod":
                yield str(Path(file["path"]).resolve()), offence["location"]["line"]


LINTERS = {"python": ruff, "php": phpcs, "ruby": rubocop}


def main(folders: list[Path]) -> None:
    selection, by_language = Selection(folders), defaultdict(list)
    for project in selection.projects():
        for report in selection.reports(project, for_editing=True):
            if report.file.outline.functions and not report.file.outline.problem:
                by_language[report.file.outline.functions[0].language].append(report)
    print("| linter | both | codesum only | linter only |\n| --- | ---: | ---: | ---: |")
    for language in sorted(LINTERS.keys() & by_language.keys()):
        reports, linter = by_language[language], LINTERS[language]
        ours = {(str(report.file.path), gap.line) for report in reports for gap in report.gaps}
        theirs = set(linter([report.file.path for report in reports]))
        counts = len(ours & theirs), len(ours - theirs), len(theirs - ours)
        print(f"| {linter.__name__} | {' | '.join(f'{count:,}' for count in counts)} |")
        for path, line in sorted(ours ^ theirs):
            side = "codesum" if (path, line) in ours else linter.__name__
            print(f"{side} {path}:{line}", file=sys.stderr)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
