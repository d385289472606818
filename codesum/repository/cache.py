"""A key-value cache in the user's cache folder. Any fault in it counts as a miss."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from codesum.files import cache_folder
from codesum.terminal import note

_MAX_BYTES = 512 * 2**20


def digest(*parts: bytes | str) -> bytes:
    """Return a key that depends on every part."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.digest()[:20]


def stamp(paths: Iterable[Path]) -> bytes:
    """Return a key that changes whenever one of some installed files is replaced."""
    statuses = ((path, path.stat()) for path in sorted(paths))
    return digest(*(f"{path} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for path, s in statuses))


class Cache:
    """JSON values by key. Keys are digests of all that a value depends on, so none goes stale."""

    def __init__(self, name: str, enabled: bool = True) -> None:
        self._path = cache_folder() / f"{name}.sqlite" if enabled else None

    def _connect(self, path: Path) -> closing[sqlite3.Connection]:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=5)
        connection.executescript(
            "PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS cache (key BLOB PRIMARY KEY, value BLOB)"
        )
        return closing(connection)

    def get(self, keys: Iterable[bytes]) -> dict[bytes, Any]:
        """Return the values that the cache holds for some keys."""
        found: dict[bytes, Any] = {}
        if self._path and self._path.exists():
            try:
                with self._connect(self._path) as connection:
                    connection.execute("BEGIN")
                    for key in keys:
                        for (packed,) in connection.execute(
                            "SELECT value FROM cache WHERE key = ?", (key,)
                        ):
                            # zlib's checksum covers the key too, so damage cannot pass as data.
                            unpacked = zlib.decompress(packed)
                            if unpacked.startswith(key):
                                found[key] = json.loads(unpacked[len(key) :])
            except (sqlite3.Error, OSError, zlib.error, TypeError) as error:
                self._give_up(error)
        return found

    def put(self, values: Mapping[bytes, Any]) -> None:
        """Store values, starting afresh if the cache has outgrown its limit."""
        if self._path and values:
            rows = ((k, zlib.compress(k + json.dumps(v).encode(), 1)) for k, v in values.items())
            try:
                if self._path.exists() and self._path.stat().st_size > _MAX_BYTES:
                    self._path.unlink()
                with self._connect(self._path) as connection, connection:
                    connection.executemany("REPLACE INTO cache VALUES (?, ?)", rows)
            except (sqlite3.Error, OSError) as error:
                self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        assert self._path is not None
        if isinstance(error, OSError | sqlite3.OperationalError):
            note(f"{self._path}: cache not used ({error})")
            self._path = None
        else:
            note(f"{self._path}: cache was corrupt and has been cleared")
            with suppress(OSError):
                self._path.unlink()
