import ast
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from codesum.editing.insertions import edit
from codesum.languages import family
from codesum.languages.base import Access
from codesum.languages.outline import outline_of
from codesum.languages.source import decode
from codesum.sections.entries import Doc
from codesum.sections.house import style_named
from codesum.sections.signatures import signature

ROOT = Path(__file__).parents[1]
CODESUM = [sys.executable, "-m", "codesum"]
TOOLCHAINS = {
    ".java": ["javac", "-encoding", "UTF-8", "-Xdoclint:syntax,html", "-d", "."],
    ".js": ["node", "--check"],
    ".mjs": ["node", "--check"],
    ".cjs": ["node", "--check"],
    ".go": ["gofmt", "-l"],
    ".php": ["php", "-l"],
    ".rb": ["ruby", "-c"],
}


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{name} is other people's data and is not here")
    return path


def as_bytes(text):
    return text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()


class Repo:
    def __init__(self, path):
        self.path = path

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(as_bytes(text))
        return self

    def read(self, name):
        return (self.path / name).read_bytes()

    def snapshot(self):
        files = (p for p in self.path.rglob("*") if p.is_file() and ".git" not in p.parts)
        return {p.relative_to(self.path).as_posix(): p.read_bytes() for p in files}

    def git(self, *arguments, **options):
        options = {"check": True, "capture_output": True} | options
        return subprocess.run(["git", *arguments], cwd=self.path, **options)

    def commit(self, files=None):
        self.write(files or {}).git("add", "-A")
        self.git("commit", "-q", "-m", "change")

    def run(self, *arguments, code=0, **options):
        options = {"cwd": self.path, "capture_output": True, "text": True} | options
        result = subprocess.run([*CODESUM, *map(str, arguments)], check=False, **options)
        assert result.returncode == code, (result.stdout, result.stderr)
        return result

    def report(self, *arguments, code=1):
        return json.loads(
            self.run("check", "--output-format", "json", *arguments, code=code).stdout
        )

    def missing(self, *arguments, code=1):
        return [row["qualified_name"] for row in self.report(*arguments, code=code)["missing"]]


def gaps(suffix, text, access=Access.PUBLIC):
    found = outline_of(as_bytes(text), suffix)
    assert found.problem is None
    return [f for f in found.functions if f.doc is None and f.access <= access]


def missing(suffix, text, access=Access.PUBLIC):
    return [function.qualified_name for function in gaps(suffix, text, access)]


def holds(suffix, text):
    return {function.name: function.hold.reason for function in gaps(suffix, text) if function.hold}


def edited(suffix, text, summary="Do it.", style="summary"):
    """Give every gap this text, as its summary and as each description that the style has."""
    docs = {}
    for gap in gaps(suffix, text):
        chosen = style_named(style, family(gap.language), [])
        if not gap.hold:
            entries = signature(gap) if chosen.convention and not gap.slot.inline else []
            filled = (e._replace(text="" if e.type == "void" else summary) for e in entries)
            docs[gap] = Doc(summary, tuple(filled), chosen)
    return edit(decode(as_bytes(text), suffix), docs)


def annotated(suffix, text, summary="Do it.", style="summary"):
    return edited(suffix, text, summary, style).result


def toolchain_accepts(name, content):
    """Ask the language's own tool. None means that there is none for this suffix."""
    suffix = Path(name).suffix
    if suffix == ".py":
        try:
            return bool(ast.parse(content))
        except SyntaxError:
            return False
    if suffix not in TOOLCHAINS:
        return None
    if not shutil.which(TOOLCHAINS[suffix][0]):
        pytest.skip(f"{TOOLCHAINS[suffix][0]} is not installed")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, Path(name).name).write_bytes(content)
        command = [*TOOLCHAINS[suffix], Path(name).name]
        result = subprocess.run(command, cwd=scratch, capture_output=True, check=False)
    return result.returncode == 0 and not (suffix == ".go" and result.stdout)


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]
