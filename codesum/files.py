"""Writing a file so that it is either all old or all new."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, last_check: Callable[[], None] | None = None) -> Iterator[Path]:
    """Yield a draft to fill; it takes the path's place only if the block succeeds."""
    draft = path.with_name(f".codesum-{os.urandom(6).hex()}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if last_check:
            last_check()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Return the user's codesum cache, which may not exist yet."""
    if chosen := os.environ.get("CODESUM_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("codesum")
