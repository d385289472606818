"""Insert awkward text into every gap of real repositories, and ask each toolchain about it.

python benchmarks/safety.py REPOSITORY...

The repositories are only read. A file is damaged if its toolchain accepted it before and does
not now; TypeScript needs `tsc` on PATH.
With --annotated, compare a repository with a copy that `codesum annotate` has edited:

python benchmarks/safety.py --annotated BEFORE AFTER
"""

import ast
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from codesum.editing.insertions import edit
from codesum.errors import CodesumError
from codesum.languages import BY_SUFFIX, family
from codesum.languages.base import Access, Function
from codesum.languages.source import decode
from codesum.repository.project import files_of
from codesum.repository.survey import survey_file
from codesum.sections.entries import Doc
from codesum.sections.house import style_named
from codesum.sections.signatures import signature

TEXT = r'Reads C:\users, */ and """ when a < b && @param ?> ends the coding: line, then ``wraps.'
PARSERS = Path(__file__).with_name("parsers")
# Each command takes many files and prints the path of each that it rejects.
COMMANDS = {
    "go": ["gofmt", "-l", "-e"],
    "java": ["java", PARSERS / "Parse.java"],
    "javascript": ["node", "--experimental-vm-modules", "--no-warnings", PARSERS / "parse.cjs"],
    "typescript": ["node", "--experimental-vm-modules", "--no-warnings", PARSERS / "parse.cjs"],
    "php": ["php", PARSERS / "parse.php"],
    "ruby": ["ruby", "-W0", PARSERS / "parse.rb"],
}
Edited = tuple[Path, bytes, bytes]


def python_code(content: bytes) -> str | None:
    """Return a module's tree without its functions' docstrings, or None if it is invalid."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content)
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if is_function and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def verdicts(language: str, files: list[Edited]) -> Iterator[tuple[bool, bool]]:
    """Yield whether the toolchain accepts each file before its edit, and after."""
    if language == "python":
        for _, before, after in files:
            code = python_code(before)
            yield code is not None, python_code(after) == code
        return
    with tempfile.TemporaryDirectory() as scratch:
        names = []
        for number, (path, *versions) in enumerate(files):
            for side, content in zip("ab", versions, strict=True):
                names.append(f"{side}{number}_{path.suffix}")
                Path(scratch, names[-1]).write_bytes(content)
        result = subprocess.run([*COMMANDS[language], *names], cwd=scratch, capture_output=True)
    if result.returncode and language != "go":
        sys.exit(result.stderr.decode())
    rejected = set(re.findall(r"\b[ab]\d+(?=_\.)", (result.stdout + result.stderr).decode()))
    yield from ((f"a{n}" not in rejected, f"b{n}" not in rejected) for n in range(len(files)))


def awkward_doc(gap: Function) -> Doc:
    style = style_named("full", family(gap.language), [])
    entries = signature(gap) if style.convention and gap.slot and not gap.slot.inline else None
    return Doc(TEXT, tuple(entry._replace(text=TEXT) for entry in entries or ()), style)


def with_fixed_text(folders: list[Path], counts: Counter) -> Iterator[tuple[Edited, int]]:
    for path in files_of(folders):
        found = survey_file(path).outline
        open_gaps = (f for f in found.functions if f.doc is None and not f.hold)
        gaps = [function for function in open_gaps if function.access <= Access.PRIVATE]
        if gaps and not found.problem:
            try:
                docs = {gap: awkward_doc(gap) for gap in gaps}
                change = edit(decode(path.read_bytes(), path.suffix), docs)
            except CodesumError as error:
                counts[BY_SUFFIX[path.suffix], "refused"] += 1
                print(f"{path}: {error}", file=sys.stderr)
            else:
                yield (path, change.source.raw, change.result), len(change.insertions)


def as_annotated(before: Path, after: Path) -> Iterator[tuple[Edited, int]]:
    for path in files_of([after]):
        old = before / path.relative_to(after.resolve())
        docs = [
            sum(f.doc is not None for f in survey_file(p).outline.functions) for p in (old, path)
        ]
        if old.read_bytes() != path.read_bytes():
            yield (path, old.read_bytes(), path.read_bytes()), docs[1] - docs[0]


def main(arguments: list[str]) -> int:
    counts: Counter[tuple[str, str]] = Counter()
    if arguments[0] == "--annotated":
        edits = list(as_annotated(*map(Path, arguments[1:])))
    else:
        edits = list(with_fixed_text(list(map(Path, arguments)), counts))
    columns = ("insertions", "files", "damaged", "rejected before", "refused")
    print(f"| language | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for language in sorted({BY_SUFFIX[file[0].suffix] for file, _ in edits}):
        own = [(file, count) for file, count in edits if BY_SUFFIX[file[0].suffix] == language]
        judged = verdicts(language, [file for file, _ in own])
        for ((path, *_), count), (before, after) in zip(own, judged, strict=True):
            counts[language, "files" if before else "rejected before"] += 1
            counts[language, "insertions"] += count * before
            if before and not after:
                counts[language, "damaged"] += 1
                print(f"{path}: DAMAGED", file=sys.stderr)
        print(f"| {language} | {' | '.join(f'{counts[language, c]:,}' for c in columns)} |")
    return any(count for (_, column), count in counts.items() if column == "damaged")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
