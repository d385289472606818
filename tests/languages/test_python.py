import ast
import re

import pytest
from support import annotated, as_bytes, holds, missing

from codesum.errors import CodesumError
from codesum.languages.base import Access
from codesum.languages.outline import outline_of

SCOPES = """
    try:
        def fast(): pass
    except ImportError:
        def slow(): pass
    def outer():
        def inner(): pass
        class Local:
            def method(self): pass
    def _helper(): pass
    class _Hidden:
        def shown(self): pass
    class Jar:
        def __len__(self): return 0
        @property
        def lid(self): return 1
        @lid.setter
        def lid(self, value): pass
        @t.overload
        def fill(self, x: int): ...
        def fill(self, x): pass
        @typing_extensions.override
        def empty(self): pass
        class Label:
            async def print(self): pass
"""


def test_public_functions_are_reported():
    public = ["fast", "slow", "outer", "Jar.lid", "Jar.fill", "Jar.Label.print"]
    assert missing(".py", SCOPES) == public
    private = set(missing(".py", SCOPES, Access.PRIVATE)) - set(public)
    assert private == {"_helper", "_Hidden.shown", "Jar.__len__"}


@pytest.mark.parametrize(
    "statement",
    [
        '"a"', 'r"a"', 'U"a"', '("a" "b")', '(("a"))', '""', '"a"; x = 1', '# note\n    "a"',
        'f"a"', 'b"a"', 'Rb"a"', '"a" f"b"', '"a" % x', '"a".strip()', '"a",', '"a", "b"',
        'return "a"', "...",
    ],
)  # fmt: skip
def test_docstrings_are_what_python_says_they_are(statement):
    code = f"def f():\n    {statement}\n"
    has_doc = ast.get_docstring(ast.parse(code).body[0]) is not None
    assert missing(".py", code.encode()) == ([] if has_doc else ["f"])


@pytest.mark.parametrize(
    "code",
    [
        "def a():\n    return (1 +  # (\n2)\n",
        "class C:\n    def _x(self):\n        y = (self.\n  z)\ndef a(): pass\n",
        "def a[T: int = bool, *Ts = *tuple[int]](x): pass\n",
        "type L[T = list[int]] = T\ndef a(): pass\n",
        "def a(*args: *tuple[int, ...]): return *args, *[1]\n",
        "lazy import b\nfrom lazy import c\nif b:\n    lazy from d import e\n    def a(): pass\n",
        "def a(): return {**f(b, c[0]) for b in d}, {**b, 1: 2}, {*b for b in d}\n",
        "lazy import b\ndef a(c, \\\n      d): pass\n",
        "def a(): return f(*b for b in d), f(**b), f(*b)\n",
        "def a(b): return *[c for c in b], *[], 1\n",
        "def a(): return t'b' t'c', '\\d'\n",
        "def a(b):\n    match b:\n        case +1 | [+2.5]: pass\n",
    ],
)
def test_valid_code_that_the_grammar_flags_loses_nothing(code):
    assert missing(".py", (code + "def z(): pass\n").encode()) == ["a", "z"]
    assert annotated(".py", code.encode()).count(b'"""Do it."""') == 1


def test_a_long_run_of_comments_hides_nothing():
    run = "    # padding\n" * 600
    code = f'def a():\n{run}    x = """\n{run}# """\n{run}def z(): pass\n'.encode()
    assert missing(".py", code) == ["a", "z"]
    assert annotated(".py", code).count(b"Do it.") == 2


def test_placement():
    before = """
        def pack(
            box: dict = {"a": 1},  # key: size
        ) -> "x:y":  # noqa: C901
            # Heavy things first.
            return box
        def typed(a):
            # type: (int) -> int
            return a
        def maker():
            def made(): pass
        class P:
            def size(self) -> int: ...
    """
    after = '''
        def pack(
            box: dict = {"a": 1},  # key: size
        ) -> "x:y":  # noqa: C901
            """Do it."""
            # Heavy things first.
            return box
        def typed(a):
            # type: (int) -> int
            """Do it."""
            return a
        def maker():
            """Do it."""

            def made(): pass
        class P:
            def size(self) -> int:
                """Do it."""
                ...
    '''
    assert annotated(".py", before) == as_bytes(after)


@pytest.mark.parametrize(
    ("summary", "read_back"),
    [
        (r"Match \N and \x in C:\Users.", r"Match \N and \x in C:\Users."),
        ('Strip """ marks', "Strip '' marks."),
        ('"Quoted" text "here"', '"Quoted" text "here".'),
        (">>> run()", ">> run()."),
    ],
)
def test_text_stays_text(summary, read_back):
    tree = ast.parse(annotated(".py", "def f():\n    pass\n", summary))
    assert ast.get_docstring(tree.body[0]) == read_back


def test_long_summaries_wrap_within_the_width():
    result = annotated(".py", "def f():\n    pass\n", "word " * 15 + "longer")
    assert max(map(len, result.splitlines())) <= 88
    result = annotated(".py", "def f():\n    pass\n", "word " * 40)
    assert max(map(len, result.splitlines())) <= 88
    assert b'word.\n    """\n' in result


def test_docstrings_that_a_program_reads_are_held():
    held = holds(
        ".py",
        """
        import ply.yacc
        def p_helper(p): pass
        @cli.command("go")
        def go(): pass
        @router.post("/x")
        def create(): pass
        @mcp.tool()
        def search(): pass
        @bot.slash_command()
        def ping(): pass
        class Invoices(APIView):
            def get(self, request): pass
            def get_queryset(self): pass
        class Store(Mapping):
            def update(self): pass
        def main(): pass
        def lookup(): pass
        class Shell(cmd.Cmd):
            def do_quit(self): pass
        class Cases(TestCase):
            def test_it(self): pass
        def pinned(): return 1  # type: ignore
        @functools.cache
        def plain(): pass
        typer.run(main)
        Agent(tools=[lookup])
        """,
    )
    expected = "p_helper go create search ping get main lookup do_quit test_it pinned"
    assert list(held) == expected.split()


def test_ignore_comment():
    code = (
        "def a():  # codesum: ignore\n    pass\n# codesum: ignore\n@x\ndef b(): pass\ndef c(): 1\n"
    )
    assert missing(".py", code) == ["c"]


@pytest.mark.parametrize("space", ["", " ", "    ", "\t"])
def test_a_list_of_tools_is_held_however_it_is_spaced(space):
    assert list(holds(".py", f"def look(): pass\ntools{space}= [look]\n")) == ["look"]


def test_an_error_is_not_blamed_on_new_syntax_above_it():
    assert "line 3" in outline_of(b"lazy import a\n\ndef b(:\n    pass\n", ".py").problem


def test_a_one_liner_takes_no_indent_from_a_docstring():
    code = b'"""\nUsage:\n  tool run\n"""\nclass K:\n    def a(self): ...\n'
    assert annotated(".py", code).endswith(b'\n        """Do it."""\n        ...\n')


def test_code_too_deep_for_python_itself_is_refused():
    with pytest.raises(CodesumError, match="nested too deeply"):
        annotated(".py", b"def a(x):\n    if x: pass\n" + b"    elif x: pass\n" * 20_000)


def test_a_mend_keeps_a_parameters_star():
    result = annotated(".py", "def a[T = str](b, *args: *T, c, **more): pass\n", style="google")
    assert re.findall(rb"(?m)^ +([*\w]+).*: Do it", result) == [b"b", b"*args", b"c", b"**more"]
