"""Put an edit on disk, unless that could lose anything."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from codesum.editing.insertions import Edit
from codesum.errors import CodesumError
from codesum.files import replacing

CHANGED = "changed while codesum ran; run again"


def check_writable(path: Path) -> None:
    """Refuse a file that a rename would replace against its owner's wishes."""
    status = path.stat()
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise CodesumError("read-only")
    if status.st_nlink > 1:
        raise CodesumError("has other hard links, which an atomic write would cut")
    if os.name == "posix" and os.geteuid() not in (0, status.st_uid):
        raise CodesumError("belongs to another user, who would lose it in an atomic write")
    if not os.access(path.parent, os.W_OK):
        raise CodesumError("its folder is read-only")


def write(path: Path, edit: Edit) -> None:
    """Replace a file atomically, keeping its owner, mode and extended attributes."""
    check_writable(path)
    old = path.stat()

    def check_unchanged() -> None:
        if path.is_symlink() or path.read_bytes() != edit.source.raw:
            raise CodesumError(CHANGED)

    with replacing(path, last_check=check_unchanged) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(edit.result)
        new = draft.stat()
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        # The draft may have inherited an ACL from its folder. Only Linux has this call.
        with suppress(AttributeError, OSError):
            os.removexattr(draft, "system.posix_acl_access")
        shutil.copystat(path, draft)
        os.utime(draft)
