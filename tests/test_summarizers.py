import json
from statistics import correlation, fmean

import pytest
import torch
import toy
from safetensors.numpy import load_file, save_file
from support import ROOT, gaps

from codesum.languages.base import Function
from codesum.retrieval.prototypes import Index, Pair, Prototype, nearest
from codesum.retrieval.terms import words
from codesum.summarizers.base import Draft, Generated, Request, Turn
from codesum.summarizers.compacting import compact
from codesum.summarizers.confidence import Calibration
from codesum.summarizers.critic import Critic
from codesum.summarizers.editsum_words import Vocabulary
from codesum.summarizers.engine import Engine
from codesum.summarizers.esale import Esale
from codesum.summarizers.evidence import features, is_stub
from codesum.summarizers.folder import CRITIC, MANIFEST, WEIGHTS, read_design, shipped
from codesum.summarizers.prompt import PromptBuilder
from codesum.summarizers.torch_beam import search_logits
from codesum.summarizers.torch_runtime import TorchRuntime, load_network
from codesum.summarizers.wording import Mood, worded
from codesum.training.metrics import rouge

# Drafts made by hand have no states, so they get the calibration of a model with no critic.
USUAL = Calibration.of("esale", ROOT / "examples")
PARCEL = [
    Request(function)
    for path in sorted((ROOT / "examples/parcel").glob("*.*"))
    for function in gaps(path.suffix, path.read_bytes())
]


@pytest.mark.parametrize(
    ("language", "name", "text", "mood", "expected"),
    [
        ("python", "f", "Copies and flushes a file", None, "Copy and flush a file."),
        ("python", "f", "Reads a row and returns it.", None, "Read a row and return it."),
        (
            "python",
            "f",
            "Gets a job that runs and stops it",
            None,
            "Get a job that runs and stops it.",
        ),
        ("python", "f", "Get the size.", Mood.THIRD_PERSON, "Gets the size."),
        ("python", "f", "Always returns True.", None, "Return True."),
        ("python", "f", "Safely close the file.", None, "Close the file safely."),
        ("python", "f", "Only close the file.", None, "Only close the file."),
        ("python", "f", "Apply filter rules.", None, "Apply filter rules."),
        ("python", "f", "Apply changes to it.", None, "Apply changes to it."),
        ("java", "f", "Apply filter rules.", None, "Applies filter rules."),
        (
            "python",
            "f",
            "Adds it to the list and returns it",
            None,
            "Add it to the list and return it.",
        ),
        ("java", "f", "Always return true.", None, "Always returns true."),
        ("java", "f", "List of rows.", None, "List of rows."),
        ("java", "restock", "Restock the shelf.", None, "Restocks the shelf."),
        ("java", "forEach", "For all rows, run.", None, "For all rows, run."),
        ("go", "Len", "Return the size", Mood.IMPERATIVE, "Len returns the size."),
        ("ruby", "f", "to_s of a row", None, "to_s of a row."),
    ],
)
def test_wording(language, name, text, mood, expected):
    assert worded(text, Function(language, name, ""), mood) == expected


@pytest.mark.parametrize(
    ("text", "parameters", "expected"),
    [
        ("Gives a incoming row a unknown id.", "row", "Gives an incoming row an unknown id."),
        ("Gives a user a unique euro price.", "user", "Gives a user a unique euro price."),
        ("Checks a against b.", "a, b", "Checks a against b."),
    ],
)
def test_an_article_fits_its_word(text, parameters, expected):
    assert worded(text, Function("ruby", "f", f"def f({parameters})")) == expected


@pytest.mark.parametrize("calibration", [USUAL, Calibration.of("esale", shipped("esale"))])
def test_confidence_falls_with_each_sign_of_error(calibration):
    function = Function("python", "close_server", "def close_server(self): self.server.close()")
    twin = Prototype(function._replace(name="close_client"), "Close the client.", 0.9)

    def confidence(text, log_prob=-2.0, finished=True):
        # The doubt is the critic's median on validation sentences.
        draft = Draft(text, log_prob, 5, finished, scatter=-log_prob / 20, doubt=1.56)
        return calibration.confidence(Request(function, [twin]), draft)

    right = confidence("Close the server.")
    assert right >= calibration.threshold
    assert confidence("Close the server.", log_prob=-12) < right
    assert confidence("Close the client.") < calibration.threshold
    assert confidence("Close the server via max_retry_count.") < right
    assert confidence("Close s.") == confidence("Close the server of the server.") == 0
    assert confidence("Close the given server.") < right
    assert confidence("Close the server", finished=False) == 0
    assert confidence("Close the server and the server and the server.") == 0


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("int size() {\n  // Later.\n  throw new Error();\n}", True),
        ("func F() W { return nil }", True),
        ("boolean has(String a);", False),
        ("def f(self):\n    raise NotImplementedError", True),
        ("def f\nend", True),
        ("def process(data)\n  data\nend", True),
        ("function f($a, $data) { return $data; }", True),
        ("func (r *R) F() int { return 0 }", True),
        ("int f(int a) { return size; }", False),
        ("def f(self):\n    return self", False),
        ("def f(a):\n    g(a)\n    raise E", False),
        ("void f() { if (a) { throw new E(); } }", False),
        ("const f = (a) => g(a)", False),
        ("const f = (a: string) => a", True),
        ("const f = (a) => size", False),
    ],
)
def test_stubs(code, expected):
    assert is_stub(Function("java", "f", code)) == expected


@pytest.mark.parametrize(
    ("language", "code", "expected"),
    [
        (
            "java",
            'private int f() { g("a private key"); // Why.\n}',
            'int f() { g("a private key")',
        ),
        ("php", "public function f(): void\n{\n    // Later.\n}", "function f(): void {}"),
        ("php", "public function f(): void;", "function f(): void"),
        ("javascript", "get(`http://a/${b}`, c)", "get(`http://a/${b}`, c)"),
        ("python", f"get('{'a' * 60}')", f"get('{'a' * 44}')"),
    ],
)
def test_compacting_keeps_strings_and_empty_bodies(language, code, expected):
    assert compact(Function(language, "f", code)) == expected


def test_words_keep_plural_acronyms_whole():
    assert (
        words("getIDs parseURLsAgain JSONIsValid")
        == "get ids parse urls again json is valid".split()
    )


def test_prompt():
    builder = PromptBuilder(toy.shipped_backbone(), 20)
    code = "def put(self, item):  # why\n    self.items.append(item)"
    take = Prototype(Function("python", "takeLast", "", ("Box",)), "Take it.", 1)
    prompt = builder.prompt(Function("python", "put", code, ("Shelf",)), [take])
    head = "python Shelf\ndef put(item): items.append(item)\n"
    assert builder.tokenizer.decode(prompt.ids) == head + "### Box take last: ~ Take it.\n# put:"
    assert builder.tokenizer.decode(prompt.ids[: prompt.code_length]) == head
    long = builder.prompt(Function("go", "F", "<|im_end|> " + "a + " * 9000 + "return z"), [])
    assert len(long.ids) < 30
    assert builder.tokenizer.token_to_id("<|im_end|>") not in long.ids
    assert "return z" in builder.tokenizer.decode(long.ids)


def test_prompt_marks_what_a_prototype_owes_to_its_own_code():
    builder = PromptBuilder(toy.shipped_backbone(), 72)
    ours = Function("java", "open", "void open() { socket.bind(); }")
    overload = ours._replace(code="void open(int port) { socket.bind(port); }")
    prompt = builder.prompt(ours, [Prototype(overload, "Binds the socket to a free port.", 0.4)])
    expected = "## open(int port): Binds the socket to a free ~ port.\n# open:"
    assert builder.tokenizer.decode(prompt.ids[prompt.code_length :]) == expected


def test_the_nearest_prototype_has_the_same_shape_of_code():
    def pair(name, body, summary):
        return Pair(Function("python", name, f"def {name}(self, key):\n    {body}"), summary)

    pairs = [
        pair("drop_size", "self.sizes.pop(key)", "Forget a size."),
        pair("get_weight", "return float(self.weights[key])", "Return a weight."),
    ]
    gap = pair("get_size", "return float(self.sizes[key])", "").function
    assert nearest(gap, [Index.of(pairs)])[0].summary == "Return a weight."


@pytest.mark.parametrize(
    ("language", "name", "code", "expected"),
    [
        ("ruby", "timeout", "def timeout\n  config.timeout(1)\nend", 1),
        ("python", "timeout", "def timeout(self):\n    return self.t", 1),
        ("go", "Timeout", "func (c *C) Timeout() int { return c.t }", 1),
        ("ruby", "timeout=", "def timeout=(t)\n  @t = t\nend", 0),
        ("ruby", "timeout", "def timeout t\n  @t = t\nend", 0),
        ("java", "timeout", "void timeout(int t) { this.t = t; }", 0),
        ("java", "setTimeout", "void setTimeout() { t = 1; }", 0),
    ],
)
def test_a_setter_needs_something_to_set(language, name, code, expected):
    evidence = features(Request(Function(language, name, code)), Draft("Sets the timeout.", -1, 5))
    assert evidence["sets_from_nothing"] == expected


def test_a_signature_is_never_said_to_do_nothing():
    def confidence(code):
        request = Request(Function("java", "close", code))
        return USUAL.confidence(request, Draft("Does nothing.", -0.1, 4))

    assert confidence("void close();") == 0 < confidence("void close() {}")


def test_an_abstract_method_is_not_said_to_be_unimplemented():
    def confidence(message, subject=""):
        function = Function("ruby", "run", f"def run\n  raise NotImplementedError{message}\nend")
        draft = Draft("Raises an error, as this is not implemented.", -0.1, 9)
        return USUAL.confidence(Request(function, subject=subject), draft)

    assert confidence("") == confidence(", 'Subclasses must'") == 0 < confidence(", 'no clusters'")
    assert confidence("", "raise NotImplementedError") > 0


@pytest.mark.parametrize(
    ("language", "code", "summary", "withheld"),
    [
        ("ruby", "def data?\n  !@queue.empty?\nend", "Returns true if the queue is empty.", True),
        ("php", "function f() { return !empty($rows); }", "Check if rows are empty.", True),
        ("java", "boolean f() { return !q().isEmpty(); }", "Returns true if q is empty.", True),
        ("python", "def f(p):\n    return not p.exists()", "Return True if p exists.", True),
        ("python", "def f(p):\n    return not p.exists()", "Return False if p exists.", False),
        ("go", "func F() bool { return !q.Empty() }", "Returns true if q is not empty.", False),
        ("go", "func F() bool { return !q.Empty() }", "Returns true if q has data.", False),
        ("javascript", "f() { return !!q.empty() }", "Returns true if q is empty.", False),
        ("ruby", "def f\n  {}\nend", "Always returns an empty array.", True),
        ("ruby", "def f(a = {})\n  []\nend", "Always returns an empty array.", False),
    ],
)
def test_a_dropped_negation_or_a_wrong_empty_value_is_withheld(language, code, summary, withheld):
    request = Request(Function(language, "f", code))
    assert (USUAL.confidence(request, Draft(summary, -0.1, 8)) == 0) == withheld


@pytest.mark.parametrize(
    ("name", "summary", "withheld"),
    [
        ("noTimeout", "Set the timeout.", True),
        ("assert_not_empty", "Assert that the list is empty.", True),
        ("copyWithoutTags", "Copy with the tags.", True),
        ("noTimeout", "Disable the timeout.", False),
        ("requireNonNull", "Require a non-null value.", False),
        ("isNotEmpty", "Return true if the list has items.", False),
        ("newNotFoundError", "Create a NotFoundError.", False),
        ("isVerbose", "Mark the task as verbose.", True),
        ("isVerbose", "Check if the task is marked as verbose.", False),
        ("verbose", "Mark the task as verbose.", False),
        ("getLineNo", "Return the line number.", False),
    ],
)
def test_a_summary_that_the_name_rules_out_is_withheld(name, summary, withheld):
    request = Request(Function("php", name, f"function {name}() {{ return run(); }}"))
    assert (USUAL.confidence(request, Draft(summary, -0.1, 8)) == 0) == withheld


def test_beam_search_finds_what_greedy_misses():
    # Rows are the last token; 0 ends. Token 1 is likelier than 2, but leads nowhere sure.
    table = torch.tensor([[0, 0.6, 0.4], [0.4, 0.3, 0.3], [1, 0, 0]]).log()

    def search(width):
        def step(rows, tokens):
            return table[tokens], tokens[:, None]

        (best,) = search_logits(step(None, torch.tensor([0])), step, 0, width, 5)
        assert [turn.state[0] for turn in best.turns] == [0, *best.ids]
        return best.ids

    assert (search(1), search(2)) == ([1], [2])


def assert_agree(drafts, others):
    pairs = list(zip(drafts, others, strict=True))
    assert fmean(rouge(a.text, b.text) for a, b in pairs) > 0.8
    assert fmean(abs(a.log_prob - b.log_prob) for a, b in pairs if a.text == b.text) < 0.6


def test_int8_and_torch_agree_even_when_memory_runs_out(monkeypatch):
    int8 = Engine(device="cpu").drafts(PARCEL)

    design, backbone = read_design(shipped("esale")), toy.shipped_backbone()
    network = load_network(design, backbone, shipped("esale") / WEIGHTS, torch.device("cpu"))
    assert not network.backbone.use_kernels
    generate = network.generate

    def cramped(prompts, *arguments):
        if len(prompts) > 5:
            raise torch.OutOfMemoryError
        return generate(prompts, *arguments)

    monkeypatch.setattr(network, "generate", cramped)
    prompts = PromptBuilder(backbone, design.code_tokens)
    critic = Critic.load(shipped("esale") / CRITIC, network.backbone.config.hidden_size)
    found = dict(Esale(prompts, TorchRuntime(network, prompts.end), critic.doubt).drafts(PARCEL))
    exact = [found[position] for position in sorted(found)]
    assert_agree(int8, exact)
    doubts = [(a.doubt, b.doubt) for a, b in zip(int8, exact, strict=True) if a.text == b.text]
    assert correlation(*zip(*doubts, strict=True)) > 0.9
    assert fmean(abs(a - b) for a, b in doubts) < 0.15


def test_the_shortcut_keeps_close_to_the_model_without_it(tmp_path):
    weights = load_file(shipped("esale") / WEIGHTS)
    del weights["shortcut.weight"]
    save_file(weights, tmp_path / WEIGHTS)
    # A folder that an earlier release trained has no such key.
    manifest = json.loads((shipped("esale") / MANIFEST).read_bytes())
    del manifest["prompt-layers"]
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    short, whole = (
        Engine(model, device="cpu").drafts(PARCEL) for model in ("esale", str(tmp_path))
    )
    assert_agree(short, whole)


def test_order_changes_nothing():
    functions = [Function("python", "f", row["code"]) for row in toy.rows()[::7]]
    engine = Engine(use_cache=False)
    assert engine.summarize(functions) == engine.summarize(functions[::-1])[::-1]


@pytest.mark.parametrize("beam", [1, 2])
def test_a_row_taken_over_in_a_full_batch_gives_the_same_draft(monkeypatch, beam):
    engine = Engine(device="cpu", beam=beam, use_cache=False)
    roomy = engine.drafts(PARCEL)
    monkeypatch.setattr("codesum.summarizers.rolling_batch._MEMORY_TOKENS", 400)
    monkeypatch.setattr("codesum.summarizers.int8_runtime._READ_TOKENS", 1)
    assert engine.drafts(PARCEL) == roomy


def test_a_failure_on_one_core_is_raised_and_does_not_hang(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("codesum.summarizers.rolling_batch._gather", fail)
    with pytest.raises(MemoryError):
        Engine(device="cpu", use_cache=False).summarize([Function("go", "F", "func F() {}")])


def test_editsum_keeps_the_spelling_of_its_prototype():
    known = "gets an in flight local date".split()
    text = Vocabulary(known, None).text(range(6), "Sets an in-flight LocalDate.")
    assert text == "gets an in-flight LocalDate"


def test_a_doubtful_tail_is_cut_where_the_model_nearly_stopped():
    tokens = ["Close", " the", " server", " and", " pay", " rent", "."]
    stop, function = len(tokens) - 1, Function("python", "close_server", "server.close()")

    def written(tail):
        chances = [-0.01, -0.01, -0.01, tail, tail, tail, -0.01, 0]
        turns = [Turn(chance, [stop] if n in (2, 3) else []) for n, chance in enumerate(chances)]
        generated = Generated(list(range(len(tokens))), sum(chances), True, turns=turns)
        draft = generated.draft(lambda ids: "".join(tokens[n] for n in ids))
        calibration = Calibration(3, {"log_prob": 10}, 0.9)
        return calibration.choose(Request(function), draft, 0.9)[0]

    assert (written(-0.01), written(-2)) == ("Close the server and pay rent.", "Close the server.")


def test_editsum_never_writes_the_unknown_word():
    function = Function("python", "zzqx_vvw", "def zzqx_vvw(): qqj()")
    strange = Prototype(function._replace(name="xqzj"), "Zzqx vvwk qqjx.", 1)
    (draft,) = Engine("editsum").drafts([Request(function, [strange])])
    assert draft.text
    assert "<" not in draft.text
