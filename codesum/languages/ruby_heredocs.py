"""Where Ruby's heredocs lie, by Ruby's own rule.

The grammar takes some openers for shifts and ends some bodies early, with no error. Text that looks
like a method would then get a comment, which no check on the same grammar could notice.
"""

import re
from bisect import bisect_right
from collections import defaultdict

from codesum.languages.syntax import Syntax

_OPENER = re.compile(rb"<<([~-]?)(?:([\"'`])([^\n]*?)\2|([\w\x80-\xff]+))")
_TEXT = ("comment", "string_content", "heredoc_content", "uninterpreted")


def heredoc_lines(syntax: Syntax) -> set[int]:
    """Return the numbers of the lines in heredocs, terminators included."""
    openers, found = list(_OPENER.finditer(syntax.bytes)), set[int]()
    if not openers:
        return found
    lines = syntax.bytes.replace(b"\r\n", b"\n").split(b"\n")
    # By a line's text, then by whether the opener allows an indent and ignores backslashes.
    ends: defaultdict[tuple[bytes, bool, bool], list[int]] = defaultdict(list)
    tags = {opener[4] or opener[3] for opener in openers}
    for number, line in enumerate(lines, 1):
        if (tag := line.lstrip()) in tags:
            above = lines[number - 2]
            continued = (len(above) - len(above.rstrip(b"\\"))) % 2
            for indented in {True, tag != line}:
                for raw in {True, bool(continued)}:
                    ends[tag, indented, raw].append(number)
    last = 0
    for opener in openers:
        start = syntax.line(opener.start())
        node = syntax.root.descendant_for_byte_range(*opener.span())
        if start in found or (node and node.type in _TEXT):
            continue
        # A second heredoc on one line starts where the first ends.
        start = max(start, last)
        numbers = ends[opener[4] or opener[3], bool(opener[1]), opener[2] == b"'"]
        if (position := bisect_right(numbers, start)) < len(numbers):
            last = numbers[position]
            found.update(range(start + 1, last + 1))
    return found
