"""A source file's bytes, as stored and as the parsers need them."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from codesum.errors import CodesumError
from codesum.languages import BY_SUFFIX

MAX_BYTES = 4 * 2**20
_CODING = re.compile(rb"(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[ \t]*[:=][ \t]*([-\w.]+)")
# Ruby's names for encodings that Python knows by another.
_ALIASES = {"binary": "latin-1", "ascii-8bit": "latin-1", "windows-31j": "cp932"}
_HEADER = re.compile(
    rb'(?:\s+|<\?php|(?://|#).*|/\*(?s:.*?)(?:\*/|\Z)|"""(?s:.*?)(?:"""|\Z)|["\']use strict.*)*'
)
_WRAPPED = re.compile(rb"( [a-z]+,?)\r?\n[ \t#*/]*(?=[a-z])")
# "Do not modify the result" is not about the file.
_HANDS_OFF = rb"do not (?:edit|modify)(?! (?:the|its|their) (?!file|code|class|cont|gen|follow))"
_GENERATED = re.compile(
    rb"@generated|generated\b[^\0]{0,200}?%b|%b[^\0]{0,200}?generated"
    rb"|(?:file|code|class) (?:is|was|has been) (?:auto-?|automatically )generated"
    rb"|^\W*(?:(?:auto-?|automatically )?generated (?:by|from)\b|auto-?generated\b)"
    % (_HANDS_OFF, _HANDS_OFF),
    re.IGNORECASE | re.MULTILINE,
)


class Source(NamedTuple):
    """`text` is UTF-8 with no BOM; bytes in an undeclared legacy encoding pass through as is."""

    suffix: str
    raw: bytes
    text: bytes
    encoding: str  # What inserted text must be written in.

    @property
    def language(self) -> str:
        """The language that the suffix stands for."""
        return BY_SUFFIX[self.suffix]

    def stored(self, text: bytes) -> bytes:
        """Return parser text as this file would store it, with the file's BOM."""
        bom = codecs.BOM_UTF8 if self.raw.startswith(codecs.BOM_UTF8) else b""
        if self.encoding in ("utf-8", "ascii"):
            return bom + text
        return bom + text.decode().encode(self.encoding)

    def is_machine_made(self) -> bool:
        """Tell whether the file is generated or minified."""
        header = _HEADER.match(self.text, 0, 8192)
        mentioned = header and b"generated" in header[0].lower()
        if header and mentioned and _GENERATED.search(_WRAPPED.sub(rb"\1 ", header[0])):
            return True
        minifiable = self.suffix in (".js", ".mjs", ".cjs") and len(self.text) > 1000
        return minifiable and len(self.text) > 300 * (self.text.count(b"\n") + 1)


def read(path: Path) -> bytes:
    """Return a file's bytes, stopping just past the size limit."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def decode(raw: bytes, suffix: str) -> Source:
    """Prepare stored bytes for parsing, or say why they are not source text."""
    if len(raw) > MAX_BYTES:
        raise CodesumError(f"larger than the limit of {MAX_BYTES >> 20} MiB")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise CodesumError("encoded as UTF-16; save it as UTF-8")
    if b"\0" in raw:
        raise CodesumError("holds NUL bytes, so it is binary or UTF-16, not source text")
    if b"\r" in raw and b"\n" not in raw:
        raise CodesumError("lines end in a bare CR; save it with LF or CRLF line endings")
    text = raw.removeprefix(codecs.BOM_UTF8)
    declared = _CODING.match(text) if suffix in (".py", ".rb") else None
    name = re.sub(r"-(unix|dos|mac)$", "", declared[1].decode().lower()) if declared else "utf-8"
    try:
        encoding = codecs.lookup(_ALIASES.get(name, name)).name.removesuffix("-sig")
        if encoding not in ("utf-8", "ascii"):
            return Source(suffix, raw, text.decode(encoding).encode(), encoding)
    except (LookupError, UnicodeError) as error:
        raise CodesumError(f"not in its declared encoding: {error}") from error
    is_utf8 = text.isascii() or text.decode(errors="replace").encode() == text
    return Source(suffix, raw, text, encoding if is_utf8 else "ascii")
