import csv
import gzip
import io
import json
import pickle
import random
import tempfile

import pytest
import toy
from support import jsonl, parsed, shared

from codesum.languages.base import Function
from codesum.retrieval.bm25 import Bm25
from codesum.retrieval.prototypes import Index, Pair
from codesum.retrieval.store import open_index, write_index
from codesum.retrieval.terms import words
from codesum.training import metrics
from codesum.training.corpus import Corpus
from codesum.training.esale_course import with_one_word_changed
from codesum.training.evaluation import strip
from codesum.training.rows import pair_of, pairs_from


def documented(name, doc, body="pass"):
    return f'def {name}():\n    """{doc}"""\n    {body}\n'


def test_mine(folder):
    python = [
        documented("load", "Load the ``rates`` table. Then more."),
        documented("load", "Load a copy of the same code."),
        documented("save", "Load the rates table.", "write()"),
        documented("todo", "TODO: describe this function"),
        documented("shout", "Print the greeting twice.", "help('Print the greeting twice')"),
    ]
    go = "package p\n\n// Len returns the number of stops.\nfunc (r R) Len() int { return 0 }\n"
    generated = "# @generated\n" + documented("made", "Build the machine part.")
    folder.write({"r/a.py": "".join(python), "r/b.go": go, "r/c.py": generated})
    folder.run("mine", "r", "-o", "out/c.jsonl")
    load, length = parsed(folder.read("out/c.jsonl"))
    assert (load["code"], load["docstring"]) == ("def load():\n    pass", "Load the rates table.")
    assert (length["docstring"], length["scope"]) == ("Returns the number of stops.", "R")
    assert (length["repo"], length["path"], length["split"]) == ("r", "b.go", "train")
    assert "writes a JSONL file" in folder.run("mine", "r", "-o", "c.csv", code=2).stderr


def test_mine_splits_by_repository(folder):
    for n in range(60):
        code = "".join(documented(f"f{n}_{m}", f"Return part {m} of {n}.") for m in range(2))
        folder.write({f"r{n}/a.py": code})
    folder.run("mine", *(f"r{n}" for n in range(60)), "-o", "c.jsonl")
    splits = {(row["repo"], row["split"]) for row in parsed(folder.read("c.jsonl"))}
    assert len(splits) == 60
    assert {split for _, split in splits} == {"train", "valid", "test"}


def as_csv(rows, delimiter):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


ROWS = toy.rows()[:5]
BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", BOM + b"\r\n" + jsonl(ROWS).replace(b"\n", b"\r\n \r\n")),
        ("a.jsonl.gz", gzip.compress(jsonl(ROWS))),
        ("a.csv", as_csv(ROWS, ",")),
        ("a.csv", b"sep=;\r\n" + as_csv(ROWS, ";")),
        ("a.csv", BOM + b"\r\n" + as_csv(ROWS, ";").replace(b"code", b" Code") + b";;\r\n\r\n"),
        (
            "a.tsv",
            as_csv([row | {"code": row["code"].replace("\n", "\r\n")} for row in ROWS], "\t"),
        ),
    ],
    ids=range(6),
)
def test_files_as_people_save_them(folder, name, content):
    assert list(pairs_from([folder.write({name: content}).path / name])) == list(map(pair_of, ROWS))


def test_bad_rows_are_reported_by_line(folder):
    bad = b'\n{oops\n[1]\n{"language": "go"}\n{"language": "go", "code": "\xe9"}\n'
    folder.write({"a.jsonl": jsonl(ROWS[:1]) + bad, "b.csv": as_csv(ROWS[:1], ",") + b"go,x,\r\n"})
    log = folder.run("index", "a.jsonl", "b.csv", "-o", "i").stderr
    for line in (
        "a.jsonl:3: not valid JSON",
        "a.jsonl:4: expected a JSON object",
        "a.jsonl:5: code is missing",
        "a.jsonl:6: code is not UTF-8",
        "b.csv:4: docstring is missing",
        "Indexed 2 functions",
    ):
        assert line in log


def test_a_stray_quote_does_not_swallow_rows_in_silence(folder):
    docs = ['"Quoted" word.', "Runs.", '"Stops.', "Waits."]
    folder.write({"a.csv": "language,code,docstring\n" + "".join(f"go,f(),{d}\n" for d in docs)})
    log = folder.run("index", "a.csv", "-o", "i").stderr
    assert "a.csv:2: a cell up to line 2 is badly quoted" in log
    assert "a.csv:4: a cell up to line 5 is badly quoted" in log
    assert "Indexed 1 function" in log


@pytest.mark.parametrize(
    "doc",
    [
        "/**\n * Returns the\n * size.\n */",
        "// Len returns the\n// size.",
        "# Returns the\r\n# size.",
        'r"""Returns the size."""',
    ],
)
def test_a_docstring_may_keep_its_comment_marks(doc):
    row = {"language": "go", "code": "func Len() int { return n }", "docstring": doc}
    assert pair_of(row).summary == "Returns the size."


def test_only_held_out_rows_are_scored(folder):
    splits = ["train", "context", "train", "validation", "test"]
    rows = [row | {"split": split} for row, split in zip(ROWS, splits, strict=True)]
    folder.write({"a.jsonl": jsonl(rows), "b.jsonl": jsonl(rows[:3])}).run(
        "index", "b.jsonl", "-o", "i"
    )
    options = ("--model", "retrieve", "--index", "i", "--output-format", "json")
    for name, count in (("a.jsonl", 2), ("b.jsonl", 3)):
        assert json.loads(folder.run("evaluate", name, *options).stdout)["functions"] == count


def test_codesearchnet_rows():
    pairs = list(pairs_from([shared("benchmarks/csn-valid-ruby.jsonl")]))
    assert len(pairs) > 1390
    assert {pair.split for pair in pairs} == {"valid"}
    assert all(pair.function.name and pair.repository for pair in pairs)


@pytest.mark.parametrize("unit", ["repository", "file"])
def test_validation_is_split_by_repository_or_else_by_file(unit):
    pairs = [
        pair_of(row | {"repo": str(n % 9 if unit == "repository" else 0), "path": str(n % 20)})
        for n, row in enumerate(toy.rows())
    ]
    with tempfile.TemporaryFile() as spool:
        corpus = Corpus(pairs, spool)
        train, valid = (
            {corpus[n].repository if unit == "repository" else corpus[n].path for n in part}
            for part in (corpus.train, corpus.valid)
        )
        assert valid and train and not valid & train
        for number in range(len(pairs)):
            assert corpus[number].function not in [p.function for p in corpus.prototypes(number)]


def test_context_rows_are_prototypes_and_nothing_else():
    splits = ["train", "valid", *["context"] * 8]
    pairs = [pair_of(row | {"split": s}) for row, s in zip(toy.rows(), splits, strict=False)]
    with tempfile.TemporaryFile() as spool:
        corpus = Corpus(pairs, spool)
        assert (corpus.train, corpus.valid) == ([0], [1])
        shown = {prototype.summary for prototype in corpus.prototypes(0)}
        assert shown and shown <= {pair.summary for pair in pairs[2:]}


def test_an_invented_twin_differs_in_one_word():
    pair = Pair(
        Function("go", "CloseClient", "func CloseClient() { client.Stop() }"),
        "Closes the Client at once.",
    )
    donor = Pair(Function("go", "NewServer", ""), "")
    twin = with_one_word_changed(pair, donor, random.Random(0))
    assert (twin.function.name, twin.summary) == ("CloseServer", "Closes the Server at once.")
    assert twin.function.code == "func CloseServer() { server.Stop() }"


def test_words():
    assert words("parseHTTPHeader2 utf8_größe XML") == "parse http header2 utf8 größe xml".split()


def test_bm25_prefers_rare_terms_and_short_documents():
    documents = [{"a": 1, "b": 1}, {"a": 1, "c": 1}, {"a": 1, "c": 1, "d": 9}, {"e": 1}]
    hits = Bm25.of(documents + documents[:1] * 40).search({"a": 1, "c": 1}, 99)
    assert [number for number, _ in hits] == [1, 2, 0, *range(4, 44)]
    assert hits[0][1] == pytest.approx(1)


def test_a_lasting_index_answers_like_one_in_memory(tmp_path):
    pairs = [pair_of(row) for row in toy.rows() * 3]
    write_index(pairs, tmp_path / "i")
    write_index(pairs, tmp_path / "i")
    stored, in_memory = open_index(tmp_path / "i"), Index.of(pairs)
    queries = [pair.function for pair in pairs[::17]]
    queries.append(Function("python", "AND", 'terms:"apple OR (* [a TO z'))
    for function in queries:
        assert stored.search(function, 1)[0][:2] == in_memory.search(function, 1)[0][:2]


class Touch:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("part", ["segments", "schema", "stored field"])
def test_an_index_runs_no_code(folder, part):
    import whoosh.index

    from codesum.retrieval.store import _schema

    write_index([pair_of(ROWS[0])], folder.path / "i")
    payload = Touch(folder.path / "ran")
    index = whoosh.index.open_dir(str(folder.path / "i"), schema=_schema())
    if part == "stored field":
        with index.writer() as writer:
            writer.add_document(terms="@@trap", pair=payload)
    else:
        (toc,) = (folder.path / "i").glob("*.toc")
        content = toc.read_bytes()
        start = content.index(b"\x80\x02") if part == "schema" else content.rindex(b"\x80\x05\x95")
        pickled = pickle.dumps(payload)
        toc.write_bytes(content[:start] + pickled + content[start + len(pickled) :])
    row = json.dumps({"language": "python", "code": "def trap(): pass"})
    arguments = ("summarize", "-", "--model", "retrieve", "--index", "i")
    log = folder.run(*arguments, input=row, code=0 if part == "schema" else 2).stderr
    assert part == "schema" or "it asks to run" in log
    assert not (folder.path / "ran").exists()


@pytest.mark.parametrize("name", ["MAINTAINERS", "index.json", "_MAIN_1.toc"])
def test_index_keeps_off_other_folders(folder, name):
    folder.write({"a.jsonl": jsonl(ROWS), f"docs/{name}": "{}"})
    assert "not an index" in folder.run("index", "a.jsonl", "-o", "docs", code=2).stderr
    assert folder.read(f"docs/{name}") == b"{}"


def test_a_rebuilt_index_keeps_its_private_folder_and_no_old_code(tmp_path):
    pairs, private = list(map(pair_of, toy.rows())), tmp_path / "i"
    private.mkdir(mode=0o700)
    write_index(pairs, private)
    write_index(pairs[-1:], private)
    assert private.stat().st_mode & 0o777 == 0o700
    assert sorted(path.suffix for path in private.iterdir()) == [".json", ".seg", ".toc"]
    assert [p.summary for p in open_index(private).search(pairs[0].function, 5)] == [
        pairs[-1].summary
    ]


def test_an_index_gives_away_no_answer(folder):
    def bleu(source):
        folder.run("index", source, "-o", "i")
        options = ("--model", "retrieve", "--index", "i", "--output-format", "json")
        return json.loads(folder.run("evaluate", source, *options).stdout)["scores"]["mean"]["BLEU"]

    code = "def sum_all(a):\n" + "    a += 1\n" * 500
    folder.write(
        {"long.jsonl": jsonl([{"language": "python", "code": code, "docstring": "Add up."}])}
    )
    assert bleu("long.jsonl") == 0
    # Twins share each summary, and no two summaries share a word.
    twin = 'def {0}(x{1}):\n    """{2}"""\n    return x{1}\n'
    for word in ("alpha", "bravo", "delta", "gamma", "kappa", "omega", "sigma", "theta"):
        summary = f"A{word} b{word} c{word} d{word}."
        folder.write({f"code/{word}{n}.py": twin.format(word, n, summary) for n in (1, 2)})
    assert bleu("code") < 50


def test_summarize_answers_every_line_of_jsonl_whatever_the_files_name(folder):
    folder.write({"a.csv.jsonl": b";\n" + jsonl(toy.rows()[:1])})
    bad, good = parsed(folder.run("summarize", "a.csv.jsonl", code=2).stdout)
    assert "not valid JSON" in bad["error"]
    assert good["summary"]


def test_scores():
    assert metrics.bleu("Opens the file.", "opens the file .") == 1
    assert metrics.bleu("a b", "a b c") == pytest.approx(0.7165, abs=1e-4)
    assert metrics.rouge("a b x c", "a b c") == pytest.approx(6 / 7)
    assert metrics.rouge("a b x y", "a b c d", 1.2) > metrics.rouge("a x b y", "a b c d", 1.2)
    row = metrics.Row("go", "Len counts stops", "Len count stop")
    scores = metrics.by_language([row, metrics.Row("php", "a", "b")])
    assert (scores["go"]["action word"], scores["mean"]["action word"]) == (100, 50)
    assert scores["go"]["METEOR"] > 95


def test_the_scorer_reproduces_the_published_row():
    rows = parsed(shared("benchmarks/csn-test.jsonl").read_text())
    scores = metrics.by_language(
        metrics.Row(row["language"], row["codex"], " ".join(row["docstring_tokens"]))
        for row in rows
    )["mean"]
    assert (scores["BLEU"], scores["ROUGE-L"]) == pytest.approx((20.76, 34.82), abs=0.1)


def test_strip_and_restore_never_retrieves_a_hidden_doc(folder):
    for copy in "ab":
        code = (documented(f"f{n}", f"Alpha{n} beta{n} gamma{n}.", copy) for n in range(30))
        folder.write({f"r/{copy}.py": "".join(code)})
    hidden, visible = strip(folder.path / "r")
    assert 10 <= len(hidden) <= 30
    assert not {pair.summary for pair in hidden} & {pair.summary for pair in visible["python"]}
    output = folder.run("evaluate", "r", "--model", "retrieve", "--output-format", "json").stdout
    assert json.loads(output)["scores"]["python"]["ROUGE-L"] == 0
