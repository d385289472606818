"""The questions that codesum asks git, one small function each."""

import os
import subprocess
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from shutil import which
from typing import NamedTuple

from codesum.errors import CodesumError

_REGULAR_FILE = b"100"


class Change(NamedTuple):
    """A path that differs from a base commit. A blob id is empty if there is no such file."""

    path: Path
    old_path: Path
    old_blob: str
    new_blob: str
    exists: bool = True
    unmerged: bool = False


class Repository:
    """A git work tree."""

    def __init__(self, root: Path | None) -> None:
        if root is None:
            raise CodesumError("--staged and --since need a git repository")
        if not which("git"):
            raise CodesumError("--staged and --since need git on PATH")
        self._root = root

    def _ask(self, *arguments: str, may_fail: bool = False, given: str = "") -> bytes:
        reply = subprocess.run(
            ["git", *arguments], cwd=self._root, input=given.encode(), capture_output=True
        )
        if reply.returncode and not (may_fail and reply.returncode == 1):
            raise CodesumError(f"git {arguments[0]}: {os.fsdecode(reply.stderr).strip()}")
        return reply.stdout.removesuffix(b"\n")

    def commit(self, ref: str) -> str:
        """Return the commit that a ref names, or nothing."""
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return self._ask(*arguments, may_fail=True).decode()

    def merging(self) -> list[str]:
        """Return the commits that are being merged into HEAD."""
        # While the pre-merge-commit hook runs, only its environment names them.
        named = [n.removeprefix("GITHEAD_") for n in os.environ if n.startswith("GITHEAD_")]
        return list(filter(None, map(self.commit, named or ["MERGE_HEAD"])))

    def pushed_parents(self, tip: str) -> list[str]:
        """Return the commits that a remote has, and on which a ref's unpushed ones build."""
        asked = ("rev-list", "--boundary", self.commit(tip), "--not", "--remotes", "--")
        return [line[1:] for line in self._ask(*asked).decode().split() if line.startswith("-")]

    def merge_base(self, ref: str, tip: str = "HEAD") -> str:
        """Return where a tip left a ref; before the first commit, the empty tree."""
        head, other = self.commit(tip), self.commit(ref)
        if not head and (other or ref == "HEAD"):
            return self._ask("hash-object", "-t", "tree", os.devnull).decode()
        if other and (base := self._ask("merge-base", other, head, may_fail=True)):
            return base.decode()
        cause = f"{ref} and {tip} have no common commit" if other else f"{ref} names no commit"
        if self._ask("rev-parse", "--is-shallow-repository") == b"true":
            cause += (
                " in this shallow clone; run `git fetch --unshallow`, or give actions/checkout "
                "`fetch-depth: 0`"
            )
        raise CodesumError(cause)

    def staged_changes(self, base: str = "") -> list[Change]:
        """Return what the index changes from a commit, by default HEAD."""
        return list(self._diff("--cached", *filter(None, [base])))

    def committed_changes(self, base: str, tip: str) -> list[Change]:
        """Return what a ref changes from a commit."""
        return list(self._diff(base, self.commit(tip)))

    def working_changes(self, base: str) -> list[Change]:
        """Return what the work tree changes from a commit, untracked files included."""
        names = self._ask("ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1]
        paths = (self._root / os.fsdecode(name) for name in names)
        untracked = {path: Change(path, path, "", "") for path in paths if not path.is_symlink()}
        changes = [
            change._replace(exists=True) if untracked.pop(change.path, None) else change
            for change in self._diff(base)
        ]
        return changes + list(untracked.values())

    def _diff(self, *arguments: str) -> Iterator[Change]:
        options = ("--raw", "-z", "--no-abbrev", "--find-renames", "--no-ext-diff")
        fields = iter(self._ask("diff", *options, *arguments, "--").split(b"\0")[:-1])
        for header in fields:
            old_mode, new_mode, old_blob, new_blob, status = header[1:].split()
            path = old_path = self._root / os.fsdecode(next(fields))
            if status.startswith(b"R"):
                path = self._root / os.fsdecode(next(fields))
            old = old_blob.decode() if old_mode.startswith(_REGULAR_FILE) else ""
            exists = new_mode.startswith(_REGULAR_FILE)
            yield Change(path, old_path, old, new_blob.decode(), exists, status == b"U")

    def blobs(self, identifiers: Collection[str]) -> dict[str, bytes]:
        """Return the bytes of some blobs, all read by one process."""
        stream = BytesIO(self._ask("cat-file", "--batch", given="\n".join(identifiers)))
        found = {}
        for identifier in identifiers:
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise CodesumError(f"git cat-file: object {identifier} is missing")
            found[identifier] = stream.read(int(size))
            stream.readline()
        return found
