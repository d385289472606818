"""An index folder: a Whoosh index whose postings are scored in NumPy."""

import io
import json
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import whoosh.codec.whoosh3
import whoosh.columns
import whoosh.filedb.structfile
import whoosh.formats
import whoosh.index
from whoosh.fields import KEYWORD, STORED, Schema

from codesum.errors import CodesumError
from codesum.languages.base import Function
from codesum.retrieval.bm25 import Bm25, Postings
from codesum.retrieval.prototypes import Index, Pair
from codesum.retrieval.terms import MAX_CODE_CHARS, code_terms
from codesum.tables import read_versioned
from codesum.terminal import progress

FORMAT = 1
_MANIFEST = "index.json"
_OWN_FILE = re.compile(r"index\.json|_MAIN_\d+\.toc|MAIN_\w+\.seg|MAIN_WRITELOCK")
_DRAFT = ".codesum-"
_FIELD = "terms"
_HARMLESS = {
    ("whoosh.codec.whoosh3", "W3Segment"),
    ("whoosh.codec.whoosh3", "W3Codec"),
    ("array", "array"),
    ("array", "_array_reconstructor"),
    ("collections", "defaultdict"),
    ("builtins", "int"),
    ("_codecs", "encode"),
    ("__builtin__", "bytes"),
}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _HARMLESS:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return super().find_class(module, name)


def _load(file: IO[bytes]) -> Any:
    return _DataOnly(file).load()


def _loads(data: bytes) -> Any:
    return _load(io.BytesIO(data))


# Whoosh unpickles its segment list, postings and stored fields, and an index may come from
# anyone. These are all the names that it reads them through, in the version that is pinned;
# the one other pickle is the schema, which it skips when given one.
whoosh.filedb.structfile.load_pickle = _load
whoosh.codec.whoosh3.loads = whoosh.columns.loads = whoosh.formats.loads = _loads


def _schema() -> Schema:
    return Schema(**{_FIELD: KEYWORD(scorable=True)}, pair=STORED)


def _files_of_an_index(folder: Path) -> set[Path]:
    """Return the files of codesum's index in a folder, and refuse one that holds anything else."""
    files = {path for path in folder.glob("*") if not path.name.startswith(_DRAFT)}
    with suppress(CodesumError):
        foreign_keys = files and read_versioned(folder / _MANIFEST, "an index", FORMAT)
        if not foreign_keys and all(_OWN_FILE.fullmatch(path.name) for path in files):
            return files
    raise CodesumError(f"{folder} holds files that are not an index; choose another folder")


def write_index(pairs: Iterable[Pair], folder: Path) -> int:
    """Write an index folder, replacing an earlier index only once the new one is whole."""
    outdated = _files_of_an_index(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # A folder that exists is filled, not replaced, so that it keeps its permissions.
    beside = folder if folder.exists() else folder.parent
    with (
        tempfile.TemporaryDirectory(prefix=_DRAFT, dir=beside) as scratch,
        progress("Indexing", None) as advance,
    ):
        draft = Path(scratch)
        count = 0
        with whoosh.index.create_in(draft, _schema()).writer(limitmb=256) as writer:
            for count, (function, summary, *_) in enumerate(pairs, 1):
                code = function.code[:MAX_CODE_CHARS]
                stored = (function.language, function.name, code, function.scope, summary)
                terms = " ".join(code_terms(function).elements())
                writer.add_document(**{_FIELD: terms}, pair=stored)
                advance(1, str(count))
        if not count:
            raise CodesumError("found no documented function with a usable summary")
        (draft / _MANIFEST).write_text(json.dumps({"format": FORMAT}) + "\n")
        folder.mkdir(exist_ok=True)
        # The table of contents comes last, and switches readers to the new segment.
        for path in [draft / _MANIFEST, *draft.glob("*.seg"), *draft.glob("*.toc")]:
            outdated.discard(path.replace(folder / path.name))
    for path in outdated:
        path.unlink(missing_ok=True)
    return count


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    # Whoosh meets damage with whatever error its decoding happens to raise.
    except Exception as error:
        raise CodesumError(f"{folder}: the index is damaged or unsafe ({error})") from error


def open_index(folder: Path) -> Index:
    """Open an index folder. Each term's postings are read when first searched for."""
    read_versioned(folder / _MANIFEST, "an index", FORMAT)
    with _reading(folder):
        reader = whoosh.index.open_dir(str(folder), readonly=True, schema=_schema()).reader()
        lengths = [reader.doc_field_length(n, _FIELD) for n in range(reader.doc_count_all())]

    def postings(term: str) -> Postings:
        documents: list[int] = []
        counts: list[float] = []
        with _reading(folder):
            if (_FIELD, term) in reader:
                matcher = reader.postings(_FIELD, term)
                while matcher.is_active():
                    documents.append(matcher.id())
                    counts.append(matcher.weight())
                    matcher.next()
        return np.array(documents, dtype=np.int32), np.array(counts)

    def pair(number: int) -> Pair:
        with _reading(folder):
            language, name, code, scope, summary = reader.stored_fields(number)["pair"]
        return Pair(Function(language, name, code, tuple(scope)), summary)

    return Index(Bm25(np.array(lengths), postings), pair)
