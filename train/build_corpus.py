"""Clone each repository in sources.tsv at its commit, and mine the shipped models' corpus.

python train/build_corpus.py CLONES_FOLDER corpus.jsonl
"""

import csv
import subprocess
import sys
from pathlib import Path

from codesum.languages import SUFFIXES, family

PAIRS_PER_REPOSITORY = 8000


def check_out(source: dict[str, str], folder: Path) -> None:
    """Check out only the files of the language that the repository was chosen for."""
    languages = (name for name in SUFFIXES if family(name) == source["language"])
    patterns = [f"*{suffix}" for name in languages for suffix in SUFFIXES[name]]
    url = f"https://github.com/{source['repository']}"
    folder.mkdir(parents=True, exist_ok=True)
    for arguments in (
        ["init", "-q"],
        ["sparse-checkout", "set", "--no-cone", *patterns],
        ["fetch", "-q", "--depth", "1", url, source["commit"]],
        ["checkout", "-q", source["commit"]],
    ):
        subprocess.run(["git", *arguments], cwd=folder, check=True)


def main(clones: Path, corpus: Path) -> None:
    with Path(__file__).with_name("sources.tsv").open(newline="") as file:
        sources = list(csv.DictReader(file, delimiter="\t"))
    # The folder's name decides the repository's split.
    folders = [clones / s["language"] / s["repository"].replace("/", "+") for s in sources]
    for source, folder in zip(sources, folders, strict=True):
        check_out(source, folder)
    options = ["-o", corpus, "--max-per-repository", str(PAIRS_PER_REPOSITORY)]
    subprocess.run([sys.executable, "-m", "codesum", "mine", *folders, *options], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
