"""Outline many files: in parallel, and for `check` through a cache."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from codesum import languages
from codesum.errors import explain
from codesum.languages import source
from codesum.languages.base import Access, Function, Outline
from codesum.repository.cache import Cache, digest, stamp
from codesum.repository.settings import Settings
from codesum.workers import parallel_map


class Surveyed(NamedTuple):
    """A file's outline, and a digest of the bytes that it describes."""

    path: Path
    digest: bytes
    outline: Outline


class FileReport(NamedTuple):
    """The functions of a file that should have a doc, and the gaps to report among them."""

    file: Surveyed
    covered: list[Function]
    gaps: list[Function]


def report(file: Surveyed, settings: Settings) -> FileReport:
    """Apply a project's settings to a file."""
    covered = list(filter(settings.covers, file.outline.functions))
    return FileReport(file, covered, [function for function in covered if function.doc is None])


def survey_bytes(path: Path, raw: bytes) -> Surveyed:
    """Outline what a file holds or held."""
    from codesum.languages.outline import outline_of

    return Surveyed(path, digest(raw), outline_of(raw, path.suffix))


def survey_file(path: Path) -> Surveyed:
    """Outline a file on disk."""
    try:
        return survey_bytes(path, source.read(path))
    except OSError as error:
        return Surveyed(path, b"", Outline([], {}, explain(error)))


def survey(paths: Sequence[Path]) -> Iterator[Surveyed]:
    """Outline files in full, in order."""
    return parallel_map(survey_file, paths)


@cache
def _extractor_stamp() -> bytes:
    files = list(Path(languages.__file__).parent.glob("*.py"))
    for name in ("tree_sitter", *(f"tree_sitter_{language}" for language in languages.SUFFIXES)):
        spec = PathFinder.find_spec(name)
        files += Path(spec.origin).parent.glob("_binding*") if spec and spec.origin else ()
    return digest(stamp([*files, Path(__file__)]), sys.version)


def _key(path: Path, content: bytes) -> bytes:
    return digest(_extractor_stamp(), path.suffix, content)


def _brief(path: Path) -> tuple[bytes, list[object]]:
    file = survey_file(path)
    rows = [
        (f.name, f.scope, f.doc and "", f.line, f.column, int(f.access), f.decorators)
        for f in file.outline.functions
        if f.access is not Access.EXEMPT
    ]
    return file.digest, [file.outline.problem, rows]


def _content_key(path: Path) -> bytes:
    try:
        return _key(path, digest(source.read(path)))
    except OSError:
        return b""


def survey_briefly(paths: Sequence[Path], use_cache: bool) -> Iterator[Surveyed]:
    """Outline files without their code or the text of their docs, which `check` never needs."""
    # Parsing a few files takes less time than opening the cache.
    use_cache = use_cache and len(paths) > 3
    store = Cache("outlines", use_cache)
    keys = {path: _content_key(path) for path in paths} if use_cache else {}
    cached = store.get(keys.values())
    briefs = {path: cached[key] for path, key in keys.items() if key in cached}
    missing = [path for path in paths if path not in briefs]
    fresh = {}
    for path, (content, brief) in zip(missing, parallel_map(_brief, missing), strict=True):
        briefs[path] = brief
        if use_cache and content:
            fresh[_key(path, content)] = brief
    store.put(fresh)
    for path in paths:
        language, (problem, rows) = languages.BY_SUFFIX[path.suffix], briefs[path]
        functions = [
            Function(language, name, "", tuple(scope), doc, line, column, access, tuple(decorators))
            for name, scope, doc, line, column, access, decorators in rows
        ]
        yield Surveyed(path, b"", Outline(functions, {}, problem))
