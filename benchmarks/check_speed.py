"""Time `codesum check` beside interrogate and ruff, then on trees of growing size.

python benchmarks/check_speed.py NETWORKX_PACKAGE [TREE...]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import HEADER, show, timed, tool

from codesum.repository.project import files_of

ANY_VERDICT = (0, 1, 2)


def main(package: Path, trees: list[Path], scratch: Path) -> None:
    os.environ["CODESUM_CACHE_DIR"] = str(scratch / "cache")
    shutil.copytree(package, scratch / "networkx", ignore=shutil.ignore_patterns("tests", "*.pyc"))
    codesum, ruff = (tool("codesum"), "check"), (tool("ruff"), "check", "--select", "D1")
    print(HEADER)
    for scope, path in (("package", "networkx"), ("one file", "networkx/classes/graph.py")):
        for label, command in (
            ("codesum, uncached", (*codesum, "--no-cache")),
            ("codesum, cached", codesum),
            ("interrogate", (tool("interrogate"),)),
            ("ruff D1, uncached", (*ruff, "--no-cache", "--output-format", "concise")),
        ):
            show(f"{scope}: {label}", timed(*command, path, runs=11, cwd=scratch, codes=(0, 1)))
    for tree in trees:
        files = files_of([tree])
        lines = sum(path.read_bytes().count(b"\n") for path in files)
        for label, options in (("uncached", ["--no-cache"]), ("cached", [])):
            timing = timed(*codesum, *options, tree, runs=3, codes=ANY_VERDICT)
            show(f"{lines:,} lines: codesum, {label}", timing, lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])), Path(folder))
