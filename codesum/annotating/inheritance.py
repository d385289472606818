"""Overrides whose new doc would hide the one that they inherit."""

import re
from collections import defaultdict
from functools import cache
from importlib import import_module
from itertools import accumulate

from codesum.languages import family
from codesum.languages.base import Function, Outline

# The standard library's commonly subclassed types. The project's own code is never imported.
_STANDARD_MODULES = [
    "builtins",
    "collections",
    "collections.abc",
    "argparse",
    "ast",
    "asyncio",
    "cmd",
    "configparser",
    "html.parser",
    "http.server",
    "io",
    "json",
    "logging",
    "logging.handlers",
    "queue",
    "socketserver",
    "string",
    "threading",
    "unittest",
]
_ANNOTATION = re.compile(r"@[\w.]+\([^()]*\)")


@cache
def _standard_class(name: str) -> type | None:
    candidates = (getattr(import_module(module), name, None) for module in _STANDARD_MODULES)
    return next((candidate for candidate in candidates if isinstance(candidate, type)), None)


class Hierarchy:
    """A project's types by language and simple name, with the methods that they document."""

    def __init__(self) -> None:
        self._supertypes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._documented: set[tuple[str, str, str]] = set()

    def add(self, language: str, outline: Outline) -> None:
        """Take in one file's types."""
        for name, supertypes in outline.supertypes.items():
            self._supertypes[language, name].update(supertypes)
        self._documented.update(
            (language, function.scope[-1], _member(function))
            for function in outline.functions
            if function.scope and function.doc is not None
        )

    def documenting_base(self, function: Function, outline: Outline) -> str | None:
        """Return a base type that documents this method, if one is known."""
        language = family(function.language)
        pending = list(outline.supertypes.get(function.scope[-1], ())) if function.scope else []
        seen = set(pending)
        for base in pending:
            if (language, base, _member(function)) in self._documented:
                return base
            if (language, base) in self._supertypes:
                pending += sorted(self._supertypes[language, base] - seen)
                seen.update(self._supertypes[language, base])
            elif language == "python" and (standard := _standard_class(base)):
                methods = (vars(ancestor).get(function.name) for ancestor in standard.__mro__[:-1])
                if any(method and method.__doc__ for method in methods):
                    return base
        return None


def _member(function: Function) -> str:
    """Java overloads share a name, so there the number of parameters is part of it."""
    if function.language != "java":
        return function.name
    parameters = function._replace(code=_ANNOTATION.sub("", function.code)).parameter_text
    pieces = filter(str.strip, parameters.split(","))
    # A comma inside a type's angle brackets ends no parameter.
    depths = list(accumulate(piece.count("<") - piece.count(">") for piece in pieces))
    return f"{function.name}/{depths.count(0)}"
