"""Reading and writing corpus rows: JSONL in codesum's or CodeSearchNet's fields, and CSV."""

import csv
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from codesum import languages
from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.languages.comments import block_text
from codesum.languages.outline import bare_function
from codesum.languages.sentences import as_sentence, first_sentence
from codesum.languages.source import MAX_BYTES
from codesum.retrieval.prototypes import Pair
from codesum.sections.reading import descriptions_of
from codesum.terminal import note

Row = dict[str, Any]
_Record = str | Row | CodesumError
_ALIASES = {
    "code": ("func_code_string", "original_string"),
    "docstring": ("summary", "func_documentation_string"),
    "repo": ("repository_name",),
    "path": ("func_path_in_repository",),
    "split": ("partition", "split_name"),
}


def is_table(path: Path) -> bool:
    """Tell whether a file's name says that it is CSV or TSV, and not JSONL."""
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def _open(path: Path) -> TextIO:
    if str(path) == "-":
        return io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "surrogateescape", newline="")
    opener = gzip.open if path.suffix == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="")


def _numbered(path: Path, file: TextIO) -> Iterator[tuple[int, _Record]]:
    """Yield each JSON line or CSV record that is not blank, with the line that it starts on."""
    lines = enumerate(file, 1)
    blank = " \t\r\n,;" if is_table(path) else None
    start, first = next(((n, line) for n, line in lines if line.strip(blank)), (1, ""))
    if "\0" in first:
        raise CodesumError(f"{path}: is binary or UTF-16; save it as UTF-8")
    if not is_table(path):
        yield from ((n, line) for n, line in chain([(start, first)], lines) if line.strip())
        return
    csv.field_size_limit(MAX_BYTES)
    if hint := re.fullmatch(r"sep=(.)\s*", first):  # Excel's.
        start, first = next(lines, (start, ""))
    delimiter = hint[1] if hint else max(",;\t|", key=first.count)
    reader = csv.reader(chain([first], file), delimiter=delimiter, strict=True)
    header = [name.strip().lower() for name in next(reader, [])]
    if not {"code", *_ALIASES["code"]}.intersection(header):
        raise CodesumError(f"{path}:{start}: expected a header such as language,code,docstring")
    while True:
        number = start + reader.line_num
        try:
            record = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            last = start + reader.line_num - 1
            yield number, CodesumError(f"a cell up to line {last} is badly quoted or huge: {error}")
            continue
        if any(map(str.strip, record[len(header) :])):
            yield number, CodesumError("more cells than the header has columns")
        elif any(map(str.strip, record)):
            yield number, dict(zip(header, record, strict=False))


def read_rows[Parsed](
    path: Path, parse: Callable[[Row], Parsed]
) -> Iterator[Parsed | CodesumError]:
    """Stream a file's rows. A bad row comes as an error that gives its line."""
    try:
        with _open(path) as file:
            for number, record in _numbered(path, file):
                try:
                    yield parse(_as_row(record))
                except CodesumError as error:
                    yield CodesumError(f"{path}:{number}: {error}")
    except (csv.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise CodesumError(f"{path}: {error}") from error


def _as_row(record: _Record) -> Row:
    if isinstance(record, CodesumError):
        raise record
    if not isinstance(record, str):
        return record
    try:
        row = json.loads(record)
    except (ValueError, RecursionError) as error:
        raise CodesumError(f"not valid JSON: {getattr(error, 'msg', error)}") from error
    if not isinstance(row, dict):
        raise CodesumError("expected a JSON object")
    return row


def _text(row: Row, key: str, required: bool = False) -> str:
    value = next((row[name] for name in (key, *_ALIASES.get(key, ())) if row.get(name)), "")
    if not isinstance(value, str):
        raise CodesumError(f"{key} must be a string")
    if required and not value.strip():
        raise CodesumError(f"{key} is missing or empty")
    if len(value) > MAX_BYTES:
        raise CodesumError(f"{key} is longer than the limit of {MAX_BYTES >> 20} MiB")
    if not value.isascii() and value.encode(errors="ignore").decode() != value:
        raise CodesumError(f"{key} is not UTF-8; save the file as UTF-8")
    return value


def function_of(row: Row) -> Function:
    """Return the function in a row, without any doc that its code holds."""
    language = languages.canonical(_text(row, "language", required=True))
    code = _text(row, "code", required=True).replace("\r\n", "\n").removeprefix("\ufeff")
    if "scope" in row and "name" in row:
        # `mine` wrote the row, so its code is already clean.
        scope = tuple(filter(None, _text(row, "scope").split(".")))
        return Function(language, _text(row, "name"), code, scope)
    return bare_function(language, code)._replace(doc=None)


def split_in(row: Row) -> str:
    """Return the split that a row names, if any."""
    return _text(row, "split").replace("validation", "valid")


def _without_marks(doc: str) -> str:
    """Return the text of a doc that may still be in its comment or its quotes."""
    whole = doc.strip()
    if whole.startswith("/*") and whole.endswith("*/"):
        return block_text(whole)
    if quoted := re.fullmatch(r"""(?s)[rRuU]?(\"{3}|'{3})(.*)\1""", whole):
        return quoted[2]
    marked = re.match(r"//|#+\s", whole)
    return re.sub(r"(?m)^[ \t]*(?://+|#+) ?", "", doc) if marked else doc


def pair_of(row: Row) -> Pair:
    """Return the function in a row with the first sentence of its doc."""
    function = function_of(row)
    tokens = row.get("docstring_tokens")
    doc = _without_marks(_text(row, "docstring", required=not tokens))
    mined = row.keys() >= {"name", "scope", "descriptions"} and "\n" not in doc
    summary = as_sentence(doc) if mined else first_sentence(function._replace(doc=doc))
    if not summary and isinstance(tokens, list):
        summary = first_sentence(function._replace(doc=" ".join(map(str, tokens))))
    if not summary:
        raise CodesumError("docstring does not start with a sentence")
    given = row.get("descriptions") or {}
    if not isinstance(given, dict):
        raise CodesumError("descriptions must be an object")
    descriptions = tuple((subject, _text(given, subject, required=True)) for subject in given)
    descriptions = descriptions or descriptions_of(function._replace(doc=doc))
    origin = _text(row, "repo"), _text(row, "path"), split_in(row)
    return Pair(function, summary, *origin, descriptions)


def row_of(pair: Pair) -> str:
    """Return a pair as one line of JSONL."""
    function = pair.function
    row = {
        "language": function.language,
        "name": function.name,
        "scope": ".".join(function.scope),
        "code": function.code,
        "docstring": pair.summary,
        "descriptions": dict(pair.descriptions),
        "repo": pair.repository,
        "path": pair.path,
        "split": pair.split,
    }
    return json.dumps(row) + "\n"


def good_rows[Parsed](path: Path, parse: Callable[[Row], Parsed]) -> Iterator[Parsed]:
    """Stream a file's good rows, reporting the others."""
    bad = 0
    for parsed in read_rows(path, parse):
        if not isinstance(parsed, CodesumError):
            yield parsed
        elif (bad := bad + 1) <= 20:
            note(f"{parsed}; row skipped")
    if bad > 20:
        note(f"{path}: {bad} rows skipped in all")


def pairs_from(sources: Sequence[Path]) -> Iterator[Pair]:
    """Stream the pairs of corpus files, then of repositories."""
    from codesum.training.mining import mine

    for path in sources:
        if not path.is_dir():
            yield from good_rows(path, pair_of)
    yield from chain.from_iterable(mine([path for path in sources if path.is_dir()]))
