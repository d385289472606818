"""Count the findings that written comments add, by each language's own doc linter.

python benchmarks/doc_linters.py BEFORE AFTER [google|numpy|sphinx]

AFTER is a copy of BEFORE that `codesum annotate` has edited, in the named Python style. Needs
pydoclint, javac, phpcs and gofmt, and on NODE_PATH eslint, its jsdoc plugin and typescript-eslint.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from timing import tool

from codesum.languages import BY_SUFFIX, family
from codesum.repository.project import projects_of

Findings = Iterator[tuple[str, str]]  # Each file and rule.


def output(root: Path, *command: object) -> str:
    result = subprocess.run(list(map(str, command)), cwd=root, capture_output=True, text=True)
    return result.stdout + result.stderr


def python(root: Path, files: list[str], style: str) -> Findings:
    convention = f"lint.pydocstyle.convention = '{style.replace('sphinx', 'pep257')}'"
    ruff = ("check", "--isolated", "--no-cache", "--select=D", "--output-format=concise")
    report = output(root, tool("ruff"), *ruff, "--config", convention, *files)
    report += output(root, tool("flake8"), "--isolated", "--select=DOC", f"--style={style}", *files)
    yield from re.findall(r"(?m)^(.+?):\d+:\d+: (D\w+)", report)


def java(root: Path, files: list[str], style: str) -> Findings:
    # Missing dependencies must not stop javac before it reads the comments.
    options = (
        "-Xdoclint:all -proc:none -XDshould-stop.ifError=FLOW -Xmaxwarns 99999 -Xmaxerrs 99999"
    )
    with tempfile.TemporaryDirectory() as classes:
        report = output(root, "javac", *options.split(), "-d", classes, *files)
    for path, message in re.findall(r"(?m)^(.+?):\d+: \w+: (.*)", report):
        yield path, re.sub(r"(?: for |: ).*", "", message)


def javascript(root: Path, files: list[str], style: str) -> Findings:
    eslint = Path(os.environ["NODE_PATH"], ".bin/eslint")
    config = Path(__file__).with_name("parsers").resolve() / "eslint.config.cjs"
    report = output(root, eslint, "-c", config, "--no-inline-config", "-f", "json", *files)
    for file in json.loads(report):
        path = str(Path(file["filePath"]).relative_to(root))
        yield from ((path, message["ruleId"] or "syntax") for message in file["messages"])


def php(root: Path, files: list[str], style: str) -> Findings:
    sniffs = "--sniffs=PEAR.Commenting.FunctionComment,Squiz.Commenting.FunctionComment"
    options = ("--standard=PEAR,Squiz", sniffs, "--basepath=.", "--report=emacs", "-s")
    yield from re.findall(r"(?m)^(.+?):\d+:.*\((\S+)\)$", output(root, "phpcs", *options, *files))


def go(root: Path, files: list[str], style: str) -> Findings:
    yield from ((path, "gofmt") for path in output(root, "gofmt", "-l", *files).splitlines())


LINTERS = {linter.__name__: linter for linter in (python, java, javascript, php, go)}


def main(before: Path, after: Path, style: str) -> None:
    names = [path.relative_to(after) for path in projects_of([after])[0].files()]
    changed = [
        name for name in names if (before / name).read_bytes() != (after / name).read_bytes()
    ]
    for language, linter in LINTERS.items():
        if files := [str(name) for name in changed if family(BY_SUFFIX[name.suffix]) == language]:
            old, new = (Counter(linter(root, files, style)) for root in (before, after))
            added = Counter(rule for _, rule in (new - old).elements())
            print(f"{language}: {len(files)} files, {(old - new).total()} findings gone")
            for rule, count in added.most_common():
                print(f"  {count} new: {rule}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), (*sys.argv, "google")[3])
