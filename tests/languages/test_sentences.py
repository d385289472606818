import pytest

from codesum.languages.base import Function
from codesum.languages.outline import bare_function
from codesum.retrieval.documented import usable_summary


@pytest.mark.parametrize(
    ("language", "doc", "summary"),
    [
        ("python", "Load a :class:`~a.Rate`, e.g. ``x``. More.", "Load a a.Rate, e.g. x."),
        ("python", "load the\n  rates\nArgs:\n  a: b", "Load the rates."),
        ("java", "<p>Finds a {@link Map map} of {@code T}\n@param a b", "Finds a map of T."),
        ("ruby", "Public: Wraps +text+ in a {Box}.", "Wraps text in a Box."),
        ("go", "Fetch returns the [Rate] of a zone.", "Returns the Rate of a zone."),
        ("go", "Fetches the rate of a zone.", "Fetches the rate of a zone."),
        ("go", "FetchAll is called for each zone.", "FetchAll is called for each zone."),
        ("python", "Return a new\n:class:`Foo` for it.", "Return a new Foo for it."),
        ("python", ":class:`Foo` of the path.", "Foo of the path."),
        ("python", "Send an HTTP request.", "Send an HTTP request."),
        ("python", "Read it from https://a.b/c.", None),
        ("python", "Call __init__ on the _base_ class.", "Call __init__ on the base class."),
        ("python", "Get the slope w.r.t. the input. More.", "Get the slope w.r.t. the input."),
        ("ruby", "Acts as save! but quietly. More.", "Acts as save! but quietly."),
        ("java", "Turns lines into {@code <br>} tags.", "Turns lines into <br> tags."),
        ("javascript", "Wraps it in a `<span>` tag.", "Wraps it in a <span> tag."),
        ("javascript", "Calls on[name](event) once.", "Calls on[name](event) once."),
        ("php", "{@inheritDoc}", None),
        ("php", "@return int the number of rows", None),
        ("java", "TODO write this method properly.", None),
        ("java", "Gibt die Anzahl der Zeilen aus.", None),
        ("python", "返回 所有 的 行", None),
    ],
)
def test_first_sentence(language, doc, summary):
    assert usable_summary(Function(language, "Fetch", "", doc=doc)) == summary


@pytest.mark.parametrize(
    ("language", "code", "name"),
    [
        ("python", '    def put(self):\n        """Secret."""\n        return 1', "put"),
        ("java", "/** Secret. */ @Inject public static <T> T make(int a) { return null; }", "make"),
        ("php", "public function rows() { return []; }", "rows"),
        ("javascript", "function (a) { return a; }", ""),
        ("javascript", "async load(a) { return a; }", "load"),
        ("typescript", "function size<T>(a: T[]): number { return 1; }", "size"),
        ("go", "func (r *Route) Len() int { return 0 }", "Len"),
        ("ruby", "def empty?\n  true\nend", "empty?"),
        ("go", "func Cut(a int) { if a {", "Cut"),
    ],
)
def test_bare_functions(language, code, name):
    function = bare_function(language, code)
    assert function.name == name
    assert "Secret" not in function.code
    assert code[-3:] in function.code
