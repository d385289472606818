"""One module per language, each loaded when its first file is met."""

from importlib import import_module
from typing import TYPE_CHECKING

from codesum.errors import CodesumError

if TYPE_CHECKING:
    from codesum.languages import go, java, javascript, php, python, ruby
    from codesum.languages.base import Language

    # Lets the type checker vet the modules that `load` imports by name.
    _MODULES: list[Language] = [go, java, javascript, php, python, ruby]

SUFFIXES = {
    "python": (".py",),
    "java": (".java",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs"),
    "typescript": (".ts", ".tsx", ".mts", ".cts"),
    "go": (".go",),
    "php": (".php",),
    "ruby": (".rb",),
}
BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}


def family(language: str) -> str:
    """Return the language whose module and doc conventions this one shares."""
    return "javascript" if language == "typescript" else language


def load(language: str) -> Language:
    """Return the module that implements a language."""
    return import_module(f"{__name__}.{family(language)}")


def canonical(name: str) -> str:
    """Return codesum's name for a language given by name or by file suffix."""
    lowered = name.strip().lower()
    language = BY_SUFFIX.get(f".{lowered}", "go" if lowered == "golang" else lowered)
    if language not in SUFFIXES:
        raise CodesumError(f"unknown language {name!r}; use one of {', '.join(SUFFIXES)}")
    return language
