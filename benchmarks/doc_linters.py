"""List the findings that written comments add, by each language's own doc linter.

python benchmarks/doc_linters.py BEFORE AFTER [google|numpy|sphinx]

AFTER is a copy of BEFORE that `codesum annotate` has edited, in the named Python style. Needs
pydoclint, javac, phpcs and gofmt, and on NODE_PATH eslint, its jsdoc plugin and typescript-eslint.
Findings that only a type missing from the source could answer are counted apart.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from timing import tool

from codesum.languages import BY_SUFFIX, family
from codesum.languages.base import Function
from codesum.repository.project import files_of
from codesum.repository.survey import survey_file
from codesum.sections.signatures import signature

Findings = Iterator[tuple[str, int | str, str]]  # Each file, line and rule.
# The rules that an untyped parameter, or an untyped result, brings about.
PARAMETER_RULES = (
    r"DOC1(05|06|07|09|10)|.*\.(Missing|Extra)?Param.*|.*TypeHint.*|.*\.SpacingAfterParam.*"
)
RESULT_RULES = r"DOC(201|203|402|403|404|405)|.*\.MissingReturn"
JAVASCRIPT_RULES = r"jsdoc/require-(param|returns|yields)-type"


def output(root: Path, *command: object) -> str:
    result = subprocess.run(list(map(str, command)), cwd=root, capture_output=True, text=True)
    return result.stdout + result.stderr


def python(root: Path, files: list[str], style: str) -> Findings:
    convention = f"lint.pydocstyle.convention = '{style.replace('sphinx', 'pep257')}'"
    ruff = ("check", "--isolated", "--no-cache", "--select=D", "--output-format=concise")
    report = output(root, tool("ruff"), *ruff, "--config", convention, *files)
    report += output(root, tool("flake8"), "--isolated", "--select=DOC", f"--style={style}", *files)
    yield from re.findall(r"(?m)^(.+?):(\d+):\d+: (D\w+)", report)


def java(root: Path, files: list[str], style: str) -> Findings:
    # Missing dependencies must not stop javac before it reads the comments.
    options = (
        "-Xdoclint:all -proc:none -XDshould-stop.ifError=FLOW -Xmaxwarns 99999 -Xmaxerrs 99999"
    )
    sources = [path for path in files_of([root]) if path.suffix == ".java"]
    with tempfile.TemporaryDirectory() as classes:
        names = (path.relative_to(root) for path in sources if path.stem != "module-info")
        report = output(root, "javac", *options.split(), "-d", classes, *names)
    for path, line, message in re.findall(r"(?m)^(.+?):(\d+): \w+: (.*)", report):
        if path in files:
            yield path, line, re.sub(r"(?: for |: ).*", "", message)


def javascript(root: Path, files: list[str], style: str) -> Findings:
    eslint = Path(os.environ["NODE_PATH"], ".bin/eslint")
    config = Path(__file__).with_name("parsers").resolve() / "eslint.config.cjs"
    report = output(root, eslint, "-c", config, "--no-inline-config", "-f", "json", *files)
    for file in json.loads(report):
        path = str(Path(file["filePath"]).relative_to(root))
        yield from ((path, each["line"], each["ruleId"] or "syntax") for each in file["messages"])


def php(root: Path, files: list[str], style: str) -> Findings:
    sniffs = "--sniffs=PEAR.Commenting.FunctionComment,Squiz.Commenting.FunctionComment"
    options = ("--standard=PEAR,Squiz", sniffs, "--basepath=.", "--report=emacs", "-s")
    yield from re.findall(r"(?m)^(.+?):(\d+):.*\((\S+)\)$", output(root, "phpcs", *options, *files))


def go(root: Path, files: list[str], style: str) -> Findings:
    yield from ((path, 1, "gofmt") for path in output(root, "gofmt", "-l", *files).splitlines())


LINTERS = {linter.__name__: linter for linter in (python, java, javascript, php, go)}


@cache
def functions_in(path: Path) -> list[Function]:
    return survey_file(path).outline.functions


def function_at(path: Path, line: int) -> Function:
    """Return the function whose signature or doc holds a line; only Python's doc comes after."""
    functions = functions_in(path)
    if path.suffix == ".py":
        return next((f for f in reversed(functions) if f.line <= line), functions[0])
    return next((f for f in functions if f.line >= line), functions[-1])


def wants_a_type(function: Function, rule: str) -> bool:
    if re.fullmatch(PARAMETER_RULES, rule):
        return any(e.kind == "param" and not e.type for e in signature(function) or ())
    if re.fullmatch(RESULT_RULES, rule):
        head = re.split(r":\s*(?:#.*)?\n|\{\s", function.code)[0]
        return not re.search(r"\)\s*->" if function.language == "python" else r"\)\s*:", head)
    return function.language == "javascript" and bool(re.fullmatch(JAVASCRIPT_RULES, rule))


def located(root: Path, findings: Findings) -> Counter[tuple[str, str, str, bool]]:
    places = ((path, function_at(root / path, int(line)), rule) for path, line, rule in findings)
    return Counter(
        (path, function.qualified_name, rule, wants_a_type(function, rule))
        for path, function, rule in places
    )


def main(before: Path, after: Path, style: str) -> None:
    names = [path.relative_to(after) for path in files_of([after])]
    changed = [
        name for name in names if (before / name).read_bytes() != (after / name).read_bytes()
    ]
    for language, linter in LINTERS.items():
        if files := [str(name) for name in changed if family(BY_SUFFIX[name.suffix]) == language]:
            old, new = (located(root, linter(root, files, style)) for root in (before, after))
            others = [finding for *finding, untyped in (new - old).elements() if not untyped]
            print(
                f"{language}: {len(files)} files, {(old - new).total()} findings gone, "
                f"{(new - old).total() - len(others)} new about types, {len(others)} other"
            )
            for finding in others:
                print(" ", *finding)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), (*sys.argv, "google")[3])
