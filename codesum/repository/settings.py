"""A project's settings, from codesum.toml or `[tool.codesum]` in pyproject.toml."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, get_args

from codesum import languages
from codesum.errors import CodesumError
from codesum.languages.base import Access, Function
from codesum.sections.entries import StyleName
from codesum.tables import overlay, read_toml


class Settings(NamedTuple):
    """Every key, with its default. None of them names a program or a place to write."""

    exclude: tuple[str, ...] = ()
    languages: tuple[str, ...] = tuple(languages.SUFFIXES)
    include_private: bool = False
    exempt_names: tuple[str, ...] = ()
    exempt_decorators: tuple[str, ...] = ()
    fail_under: float = -1.0  # Negative: any finding fails.
    model: str = "esale"
    min_confidence: float = -1.0  # Negative: the model's own threshold.
    style: str = "auto"
    width: int = 0  # Zero: each language's usual width.

    def covers(self, function: Function) -> bool:
        """Tell whether a function is expected to have a doc."""
        decorators = function.decorators
        if function.access > (Access.PRIVATE if self.include_private else Access.PUBLIC):
            return False
        if self.exempt_names and _matches(
            (function.name, function.qualified_name), self.exempt_names
        ):
            return False
        simple = (decorator.rpartition(".")[2] for decorator in decorators)
        return not (decorators and _matches((*decorators, *simple), self.exempt_decorators))


def _matches(names: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern.lstrip("@")) for pattern in patterns for name in names)


def settings_in(folder: Path) -> Settings | None:
    """Return the settings that a folder holds, if any."""
    path = folder / "codesum.toml"
    if path.is_file():
        table = read_toml(path)
    else:
        path = folder / "pyproject.toml"
        if not path.is_file() or b"codesum" not in path.read_bytes():
            return None
        table = read_toml(path).get("tool", {}).get("codesum")
        if table is None:
            return None
        if not isinstance(table, dict):
            raise CodesumError(f"{path}: tool.codesum must be a table")
    settings = overlay(Settings(), table, path)
    for key, low, high in (("fail-under", 0, 100), ("min-confidence", 0, 1), ("width", 40, 1000)):
        if not low <= table.get(key, low) <= high:
            raise CodesumError(f"{path}: {key} must be between {low} and {high}")
    if settings.style not in get_args(StyleName):
        raise CodesumError(f"{path}: style must be one of {', '.join(get_args(StyleName))}")
    try:
        return settings._replace(languages=tuple(map(languages.canonical, settings.languages)))
    except CodesumError as error:
        raise CodesumError(f"{path}: {error}") from error
