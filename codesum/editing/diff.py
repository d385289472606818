"""An edit as a patch that `git apply` accepts."""

import io
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from codesum.editing.insertions import Edit
from codesum.terminal import printable

_COLOURS = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}


def _unchanged_runs(edit: Edit, old: list[bytes], new: list[bytes]) -> Iterator[Match]:
    """Align the lines from the insertions; difflib's own search would take quadratic time."""
    added: defaultdict[int, int] = defaultdict(int)
    line = position = 0
    for offset, text, _ in edit.insertions:
        line += edit.source.text.count(b"\n", position, offset)
        position = offset
        added[line] += text.count(b"\n")
    start = shift = 0
    for line, count in added.items():
        yield Match(start, start + shift, line - start)
        shift += count
        start = line if old[line] == new[line + shift] else line + 1
    yield Match(start, start + shift, len(old) - start)
    yield Match(len(old), len(new), 0)


def _header(mark: bytes, path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[\0-\x1f"\\\x7f]', lambda match: b"\\%03o" % ord(match[0]), name)
    return mark + (
        b'"%s"\n' % escaped if escaped != name else name + b"\t" * (b" " in name) + b"\n"
    )


def patch(path: str, edit: Edit) -> list[bytes]:
    """Return the lines of a unified diff."""
    old, new = (io.BytesIO(content).readlines() for content in (edit.source.raw, edit.result))
    matcher = SequenceMatcher()
    matcher.matching_blocks = list(_unchanged_runs(edit, old, new))  # type: ignore[attr-defined]
    lines = [_header(b"--- ", f"a/{path}"), _header(b"+++ ", f"b/{path}")]
    for hunk in matcher.get_grouped_opcodes():
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(b"@@ -%d,%d +%d,%d @@\n" % (a + 1, a_end - a, b + 1, b_end - b))
        for tag, a, a_end, b, b_end in hunk:
            if tag == "equal":
                lines += [b" " + line for line in old[a:a_end]]
            else:
                lines += [b"-" + line for line in old[a:a_end]]
                lines += [b"+" + line for line in new[b:b_end]]
    ending = b"\n\\ No newline at end of file\n"
    return [line if line.endswith(b"\n") else line + ending for line in lines]


def print_patch(path: str, edit: Edit) -> None:
    """Print a patch: exact bytes for a pipe, coloured text for a terminal."""
    content = b"".join(patch(path, edit))
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    with console.capture() as captured:
        for line in content.decode(edit.source.encoding, "replace").split("\n")[:-1]:
            style = next((style for mark, style in _COLOURS.items() if line.startswith(mark)), None)
            console.print(printable(line.removesuffix("\r").expandtabs(4)), style=style)
    # A console would write past the stand-in for stdout that a progress bar installs.
    sys.stdout.write(captured.get())
