"""The docs that codesum wrote, so that its guesses do not come back as people's."""

from collections.abc import Iterable
from pathlib import Path

from codesum.languages.base import Function
from codesum.repository.cache import Cache, digest


def ledger_key(path: Path, function: Function) -> bytes:
    """Return what marks a function's doc until someone edits it."""
    return digest(str(path), function.qualified_name, " ".join((function.doc or "").split()))


def remember(keys: Iterable[bytes], own: bool) -> None:
    """Note whether some docs are codesum's own."""
    Cache("written").put(dict.fromkeys(keys, own))


def own_among(keys: Iterable[bytes]) -> set[bytes]:
    """Return the keys whose docs codesum wrote."""
    return {key for key, own in Cache("written").get(keys).items() if own}
