"""Which project a path belongs to, and which of its files codesum reads."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from codesum import languages
from codesum.errors import CodesumError, explain
from codesum.repository.settings import Settings, settings_in
from codesum.terminal import note

if TYPE_CHECKING:
    from codesum.repository.ignoring import Rules

_ROOT_MARKERS = [
    ".gitignore",
    ".hg",
    "pyproject.toml",
    "setup.py",
    "package.json",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "composer.json",
    "Gemfile",
]
_SKIPPED_FOLDER = re.compile(
    r"\..+|node_modules|bower_components|_?vendor(?:ed)?|third[-_]?party|site-packages|venv"
    r"|externals|extlibs|__pycache__|__generated__|[Tt]ests?|__tests__|__mocks__|testdata"
    r"|androidTest|testFixtures"
)
# These are ordinary package names too, so they are skipped only in a project's top folder.
_SKIPPED_AT_TOP = frozenset({"build", "dist", "target", "spec"})
_SKIPPED_FILE = re.compile(
    r"(?:test_.*|.*_test|tests|conftest|.*_pb2(?:_grpc)?)\.py|.*(?:_test|\.pb)\.go"
    r"|.*[.-](?:min|bundle)\.[cm]?js|.*\.(?:test|spec)\.[cm]?[jt]sx?|.*\.d\.[cm]?ts"
    r"|.*[a-z0-9]Tests?\.(?:java|php)|.*_(?:spec|test)\.rb"
)


def shown(path: Path) -> str:
    """Return a path as reports give it: from the working directory, with `/`."""
    return os.path.relpath(path).replace(os.sep, "/")


def _rules(lines: Iterable[str], strict: bool = False) -> Rules:
    from codesum.repository.ignoring import Rules

    return Rules(lines, strict)


class _Scan(NamedTuple):
    """What lies under a folder: its packages, and outside them all that is no folder."""

    entries: list[tuple[Path, os.DirEntry[str]]]
    packages: dict[Path, Settings]


class Project:
    """A root folder with its settings, and the paths in it that the user named."""

    def __init__(self, root: Path, settings: Settings, loose: bool = False) -> None:
        self.root = root
        self.settings = settings
        # True when nothing marks the root, so that its other files may be unrelated.
        self.loose = loose
        self.targets: list[Path] = []
        self.unreadable: dict[Path, str] = {}
        # For a package that was reached from a folder above it, whose exclusions still hold.
        self.outer: Project | None = None
        self._settings_in = cache(settings_in)
        self._scan = cache(self._read_folders)
        self.repository = next((f for f in (root, *root.parents) if (f / ".git").exists()), None)
        self._ignore_rules = cache(self._read_ignore_rules)
        self._is_excluded_folder = cache(partial(self._is_excluded, is_folder=True))

    def files(self) -> list[Path]:
        """Return the source files among the targets, saying which links were not followed."""
        found: set[Path] = set()
        for target in self.targets:
            if target.is_dir():
                found.update(self._walk(target, quiet=False))
            elif not self._is_wanted(target, self.root):
                continue
            elif target.is_symlink():
                note(f"{shown(target)}: skipped, a link; name the file that it points to")
            else:
                found.add(target)
        return sorted(found, key=str)

    def all_files(self) -> list[Path]:
        """Return the source files of the whole project, whatever the targets."""
        return [] if self.loose else sorted(self._walk(self.root, quiet=True), key=str)

    def packages(self) -> Iterator[Project]:
        """Yield a project for each folder under the targets that has settings of its own."""
        for target in filter(Path.is_dir, self.targets):
            yield from starmap(Project, sorted(self._scan(target).packages.items()))

    def selects(self, path: Path) -> bool:
        """Tell whether a file, which need not exist, is a source file among the targets."""
        return any(
            self._is_wanted(path, self.root if target == path else target)
            for target in (path, *path.parents)
            if target in self._target_set
        )

    @cached_property
    def _target_set(self) -> frozenset[Path]:
        return frozenset(self.targets)

    def is_ignored(self, path: Path, is_folder: bool) -> bool:
        """Tell whether a .gitignore above the path ignores it; the nearest one decides."""
        text = path.as_posix()
        for prefix, rules in self._ignore_rules(path.parent):
            verdict = rules.ignores(text[prefix:], is_folder)
            if verdict is not None:
                return verdict
        return False

    def _read_ignore_rules(self, folder: Path) -> list[tuple[int, Rules]]:
        at_top = folder in (self.repository or self.root, folder.parent)
        names = (".gitignore", ".git/info/exclude") if at_top else (".gitignore",)
        rules = []
        for file in filter(Path.is_file, map(folder.joinpath, names)):
            lines = file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
            # Comments alone do not repay importing pathspec.
            if any(line and not line.startswith("#") for line in lines):
                rules.append((len(folder.as_posix().rstrip("/")) + 1, _rules(lines)))
        return rules if at_top else rules + self._ignore_rules(folder.parent)

    @cached_property
    def _excludes(self) -> Rules:
        return _rules((glob.removeprefix("./") for glob in self.settings.exclude), strict=True)

    def _is_excluded(self, path: Path, is_folder: bool) -> bool:
        if path == self.root:
            return False
        own = self._excludes.ignores(path.relative_to(self.root).as_posix(), is_folder)
        return own or self._is_excluded_folder(path.parent)

    def _admits(self, path: Path, is_folder: bool) -> bool:
        if is_folder:
            at_top = path.name in _SKIPPED_AT_TOP and path.parent == self.root
            if at_top or _SKIPPED_FOLDER.fullmatch(path.name):
                return False
        elif _SKIPPED_FILE.fullmatch(path.name) or not self._is_source(path):
            return False
        return not self._leaves_out(path, is_folder)

    def _leaves_out(self, path: Path, is_folder: bool) -> bool:
        if self.outer and self.outer._leaves_out(path, is_folder):
            return True
        excluded = bool(self.settings.exclude) and self._is_excluded(path, is_folder)
        return excluded or self.is_ignored(path, is_folder)

    def _is_source(self, path: Path) -> bool:
        return languages.BY_SUFFIX.get(path.suffix) in self.settings.languages

    def _is_wanted(self, file: Path, top: Path) -> bool:
        folders = file.parents[: len(file.parts) - len(top.parts) - 1]
        own = (self._admits(f, True) and not self._settings_in(f) for f in reversed(folders))
        return self._admits(file, False) and all(own)

    def _mention_link(self, path: Path) -> None:
        """Links are never followed; a file that one names inside the project is found anyway."""
        target = Path(os.path.realpath(path))
        if not (target.is_relative_to(self.root) and target.exists()):
            note(f"{shown(path)}: skipped, a link that is broken, loops or leaves the project")

    def _walk(self, top: Path, quiet: bool) -> Iterator[Path]:
        for folder, entry in self._scan(top).entries:
            path = folder / entry.name
            if entry.is_symlink():
                if not quiet and self._admits(path, path.is_dir()):
                    self._mention_link(path)
            elif entry.is_file() and self._admits(path, False):
                yield path

    def _read_folders(self, top: Path) -> _Scan:
        found, pending = _Scan([], {}), [top]
        while pending:
            folder = pending.pop()
            try:
                with os.scandir(folder) as scan:
                    entries = {entry.name: entry for entry in scan}
            except OSError as error:
                self.unreadable[folder] = explain(error)
                continue
            is_submodule = ".git" in entries and self.repository is not None
            if folder != top and (is_submodule or "pyvenv.cfg" in entries):
                continue
            if folder != top and (settings := self._settings_in(folder)):
                found.packages[folder] = settings
                continue
            for name, entry in entries.items():
                if not entry.is_dir(follow_symlinks=False):
                    found.entries.append((folder, entry))
                elif self._admits(folder / name, True):
                    pending.append(folder / name)
        return found


def projects_of(
    paths: Sequence[Path], prepare: Callable[[Project], None] = lambda project: None
) -> list[Project]:
    """Return the projects of some paths and the packages under them, each prepared before use."""
    by_root = _named_projects(paths)
    pending = list(by_root.values())
    for project in pending:
        prepare(project)
        for found in list(project.packages()):
            package = by_root.setdefault(found.root, found)
            if package.root not in package.targets:
                package.outer, package.repository = project, project.repository
                package.targets.append(package.root)
                pending.append(package)
    return list(by_root.values())


def files_of(paths: Sequence[Path]) -> list[Path]:
    """Return the source files under some paths, whichever project each belongs to."""
    return sorted((file for project in projects_of(paths) for file in project.files()), key=str)


def _named_projects(paths: Sequence[Path]) -> dict[Path, Project]:
    """Group the paths that the user named by the root of the project that each belongs to."""
    projects: dict[Path, Project] = {}
    enclosing = cache(_enclosing)
    for path in paths:
        if not os.path.lexists(path):
            raise CodesumError(f"{path}: no such file or folder")
        is_folder = path.is_dir()
        if not (is_folder or path.is_file() or path.is_symlink()):
            raise CodesumError(f"{path}: not a regular file")
        target = path.resolve() if is_folder else path.parent.resolve() / path.name
        project = enclosing(target if is_folder else target.parent)
        if is_folder and (project.loose or _is_ignored_tree(project, target)):
            project = Project(target, Settings())
            project.repository = None
        projects.setdefault(project.root, project).targets.append(target)
    return projects


def _is_ignored_tree(project: Project, folder: Path) -> bool:
    """A folder that its repository ignores, yet the user names, is a project of its own."""
    below_root = (folder, *folder.parents)[: len(folder.parts) - len(project.root.parts)]
    return any(project.is_ignored(part, True) for part in below_root)


def _enclosing(start: Path) -> Project:
    folders = (start, *start.parents)
    for folder in folders:
        settings = settings_in(folder)
        if settings or (folder / ".git").exists():
            return Project(folder, settings or Settings())
    for folder in folders:
        if folder != Path.home() and any((folder / name).exists() for name in _ROOT_MARKERS):
            return Project(folder, Settings())
    here = Path.cwd()
    return Project(here if here in folders else start, Settings(), loose=True)
