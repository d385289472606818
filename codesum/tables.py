"""Typed records from TOML and JSON tables."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from codesum.errors import CodesumError

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    tuple: "a list of strings",
}


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's top-level table."""
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise CodesumError(f"{path}: {error}") from error


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Return the JSON object that describes a model or index folder, less its format version."""
    try:
        table = json.loads(path.read_bytes())
        version = table.pop("format")
    except (FileNotFoundError, NotADirectoryError) as error:
        raise CodesumError(f"{path.parent}: not {kind} folder, having no {path.name}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CodesumError(f"{path}: damaged ({error})") from error
    if version != newest:
        raise CodesumError(f"{path}: format {version} is unknown to this release; upgrade codesum")
    return table


def overlay[Record](defaults: Record, table: Mapping[str, Any], origin: object) -> Record:
    """Return a named tuple with a table's values in place of its own, which set the types."""
    known = {name.replace("_", "-"): value for name, value in defaults._asdict().items()}  # type: ignore[attr-defined]
    changes = {}
    for key, value in table.items():
        if key not in known:
            from difflib import get_close_matches

            close = get_close_matches(key, known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
            raise CodesumError(f"{origin}: unknown key {key!r}; {advice}")
        kind = type(known[key])
        if kind is tuple:
            fits = isinstance(value, list | tuple) and all(isinstance(v, str) for v in value)
        else:
            fits = type(value) is kind or (kind is float and type(value) is int)
        if not fits:
            raise CodesumError(f"{origin}: {key} must be {_KINDS[kind]}, not {value!r}")
        changes[key.replace("-", "_")] = kind(value)
    return defaults._replace(**changes)  # type: ignore[attr-defined]
