import subprocess
import sys

import pytest
from support import annotated, as_bytes, gaps

from codesum.languages.outline import outline_of
from codesum.sections.entries import Entry, Style
from codesum.sections.glossary import Glossary
from codesum.sections.house import house_style
from codesum.sections.reading import described
from codesum.sections.signatures import signature

ALL = ("--min-confidence", "0")


def functions(suffix, text):
    return outline_of(as_bytes(text), suffix).functions


@pytest.mark.parametrize(
    ("suffix", "code", "expected"),
    [
        (".py", "def f(a, /, b: 'X' = 1, *c, d, **e) -> None: pass", "a|b X|*c|d|**e"),
        (".py", "class K:\n  @classmethod\n  def f(cls, *, a): return a", "a|return"),
        (".py", "class K:\n  @staticmethod\n  def f(a): return", "a"),
        (".py", "class K:\n  @property\n  def f(self): return 1", ""),
        (".py", "def f() -> Generator[tuple[a, b], None, None]: yield 1", "yield tuple[a, b]"),
        (".py", "def f():\n  def g(): yield 1; raise A\n  raise m.B('x') from None", "m.B"),
        (".py", "def f(e):\n  try: g(e)\n  except (A, b.c) as x: raise x", "e|A|b.c"),
        (".py", "def f(e): raise e", None),
        (".py", "def f():\n  try: g()\n  except A, B: raise", "A|B"),
        (".py", "def f():\n  try: raise A\n  except A: pass", None),
        (".py", "def f():\n  try: raise A\n  except Exception as e: raise B from e", None),
        (".py", "def f():\n  try: raise A\n  except B: pass", "A"),
        (".py", "def f():\n  try: raise A\n  except A as e: g(); raise e", "A"),
        (".py", "def f() -> typing.NoReturn: g()", ""),
        (
            ".py",
            "def f(a: dict[\n  Literal['#'],  # key\n  int,\n]): pass",
            "a dict[Literal['#'], int]",
        ),
        (".ts", "function f(a: 1): void;\nfunction f(a: 1, b: 2): void;\nfunction f(...c) {}", "a"),
        (".ts", "function f(a: 1): void;\nfunction f(a: any) { throw new A() }", "a|A"),
        (".ts", "function f({a}: P, options: X) {}", None),
        (".js", "function f({a}, {b}) {}", None),
        (".ts", "function f(o: { a: 1; [k: string]: any }) {}", "o|o.a"),
        (".ts", "abstract class K { abstract f(): Promise<void> }", ""),
        (".tsx", "const F = memo(forwardRef<A, B>((p, ref) => <a />));", "p|ref|return"),
        (".java", "class K { public void f() throws E { throw new a.E(); } }", "E"),
        (".java", "class K { public void f() { throw new Builder().build(); } }", ""),
        (".py", "def f(): raise m.A.of(1)", "m.A"),
        (".py", "def f(_, a: list['K'], b: Literal['x'], *__): pass", "a list[K]|b Literal['x']"),
        (".py", "def f() -> (\n  None\n): pass", ""),
        (".py", "def f() -> Iterator[A] | Iterator[B]: yield 1", None),
        (".py", "def f() -> Iterator[A]: yield 1; return None", None),
        (".py", "def f() -> Generator[A, B, None]: b = yield 1", None),
        (".py", "def f():\n  def g():\n    raise A\n  if g:\n    raise B", None),
        (".py", "def f() -> Iterator[None]: yield", ""),
        (".ts", "function f(): Promise<void> { return g() }", "return"),
        (".py", "def f():\n  try: g()\n  except A: raise", "A"),
        (".java", "class K { public <T> T f(int a[], T... b) throws E {} }", "<T>|a|b|return|E"),
        (
            ".java",
            "class K { public K() { try { throw new A(); } catch (A a) { throw new B(); } } }",
            "B",
        ),
        (".java", "class K { public void f() { r(() -> { throw new A(); }); } }", ""),
        (".java", "record K(int a) { public K {} }", None),
        (".js", "export const f = a => a + 1", "a|return"),
        (".js", "function* f(a = 1, ...b) { yield a }", "a|b|yield"),
        (
            ".js",
            "function f({a, b: {c}, d = 1}) {}",
            "options|options.a|options.b|options.b.c|options.d",
        ),
        (".js", "class K { f(a) { a.map(b => { return b }); throw new A() } }", "a|A"),
        (".js", "function f([a, b]) {}", None),
        (".ts", "export function f(this: K, a?: { b: 1 }): void {}", "a|a.b"),
        (".ts", "abstract class K { abstract f(a: 1): K }", "a|return"),
        (
            ".php",
            "<?php function f(?A &$a, ...$b): int { return 1; }",
            "$a A|null|...$b|return int",
        ),
        (".php", "<?php function f(): int { throw new A(); }", None),
        (".php", "<?php function f() { g(); }", "return void"),
        (".php", "<?php function f() { throw new \\A\\B(); }", "\\A\\B"),
        (".php", "<?php function f() { return 1; }", ""),
        (
            ".rb",
            "def f?(a, b = 1, *c, d:, **e, &g)\n  raise A::Bad, 'x'\nend",
            "a|b|c|d|e|return|A::Bad",
        ),
        (".rb", "def f(a)\n  puts a\nend", "a"),
        (".go", "package p\nfunc F(a int) int { return a }", ""),
    ],
)
def test_signatures(suffix, code, expected):
    entries = signature(gaps(suffix, code + "\n")[0])
    shown = entries and "|".join(f"{e.name or e.kind} {e.type}".strip() for e in entries)
    assert (None if entries is None else shown or "") == expected


PYTHON = "def f(a: int, *b) -> str:\n    if a:\n        raise KeyError(a)\n    return b\n"
JAVA = "public class K {\n  public <T> int f(T a) throws Exception { return 1; }\n}\n"


@pytest.mark.parametrize(
    ("suffix", "code", "style", "expected"),
    [
        (
            ".py",
            PYTHON,
            "full",
            "|Args:|a (int): It is.|*b: It is.||Returns:|str: It is.||Raises:|",
        ),
        (".py", PYTHON, "numpy", "|Parameters|----------|a : int|It is.|*b|It is.||Returns|"),
        (".py", PYTHON, "sphinx", "|:param a: It is.|:type a: int|:param \\*b: It is.|:return: "),
        (
            ".java",
            JAVA,
            "full",
            "|* @param <T> it is|* @param a it is|* @return it is|* @throws Exception it is|",
        ),
        (
            ".ts",
            "function f(a: 1) { return a }",
            "full",
            "It is.|* @param a - It is.|* @returns It is.|",
        ),
        (
            ".php",
            "<?php\nfunction f(int $a, K $bb) { g(); }",
            "full",
            "* @param int $a  It is.|* @param K   $bb It is.|*|* @return void|",
        ),
        (".rb", "def f?(a); end", "full", "|#|# @param a it is|# @return it is|"),
    ],
)
def test_what_is_written_is_read_back(suffix, code, style, expected):
    result = annotated(suffix, code, "It is.", style).decode()
    assert expected in "|".join(line.strip() for line in result.split("\n"))
    assert " \n" not in result
    (function,) = functions(suffix, result)
    wanted = [(e.subject, "It is.") for e in signature(function) if e.type != "void"]
    assert [(entry.subject, entry.text) for entry in described(function)] == wanted


@pytest.mark.parametrize(
    ("suffix", "style", "code"),
    [
        (".py", "google", "def f{}(a): pass\n"),
        (".py", "numpy", "def f{}(a): pass\n"),
        (".py", "sphinx", "def f{}(a): pass\n"),
        (".rb", "tags", "def f{}(a); end\n"),
    ],
)
def test_house_convention_needs_evidence_and_a_majority(suffix, style, code):
    def house(with_sections, without):
        text = annotated(
            suffix, code.format(1) * with_sections, style=style.replace("tags", "full")
        )
        found = functions(suffix, text + annotated(suffix, code.format(2) * without))
        return house_style(found[0].language, found)

    assert (house(9, 0).convention, house(9, 0).required) == (style, True)
    assert (house(9, 5).convention, house(9, 5).required) == (style, False)
    assert house(3, 0) == house(6, 9) == Style()


def test_descriptions_keep_their_signs_and_nouns():
    doc = "/**\n * A.\n * @param t - Return type of it\n * @return -1 if not found\n */"
    (function,) = functions(".java", f"class K {{ {doc} int f(T t) {{}} }}")
    assert [e.text for e in described(function)] == ["Return type of it.", "-1 if not found."]
    assert b"@return -1 if" in annotated(".rb", "def f?; end\n", "-1 if not.", "full")
    assert annotated(".py", "def f(): return 1\n", "As a:b.", "google").count(b"As a:b.") == 2


def test_house_habits():
    words = "word " * 23
    php = f"/**\n * {words}\n * and more.\n * @param int $a\n */\nfunction f($a) {{}}\n"
    style = house_style("php", functions(".php", "<?php\n" + php.replace(" \n", "\n") * 12))
    assert (style.bare, style.gap, style.voids, style.width) == (True, False, False, 120)


@pytest.mark.parametrize(("house", "written"), [("integer", "boolean|null"), ("int", "bool|null")])
def test_php_types_are_spelled_as_the_project_spells_them(folder, house, written):
    doc = f"/**\n * Does it.\n *\n * @param {house} $a The size.\n */\n"
    code = "".join(f"{doc}function f{n}(int $a) {{}}\n" for n in range(6))
    folder.write({"a.php": f"<?php\n{code}function g(?bool $on) {{}}\n"})
    assert (
        f"@param {written} $on" in folder.run("annotate", "--diff", "--style", "full", *ALL).stdout
    )


@pytest.mark.parametrize(
    ("inner", "written"),
    [("", "boolean"), ('<exclude name="Squiz.Commenting"/>', "bool")],
)
def test_php_types_are_spelled_as_the_projects_linter_wants(repo, inner, written):
    rules = f'<ruleset><rule ref="Squiz">{inner}</rule></ruleset>'
    repo.write({"phpcs.xml.dist": rules, "a.php": "<?php\nfunction g(bool $on) {}\n"})
    assert f"@param {written} $on" in repo.run("annotate", "--diff", "--style", "full", *ALL).stdout


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_docstring_in_a_convention_leaves_no_blank_line_below(newline):
    code = "def f():\n\n    pass\ndef g():\n    # Why.\n\n    def h(): pass\n"
    result = annotated(".py", code.replace("\n", newline).encode(), style="google").decode()
    assert result.count(f'"""Do it."""{newline}    ') == 2


def test_a_named_python_style_writes_no_summary_without_a_verb(repo):
    code = "def {}(parser):\n{}    return parser.parse_args().run()\n"
    repo.write({"a.py": code.format("main", '    """The main function."""\n')})
    repo.write({"b.py": code.format("main", "")}).run("annotate", "--style", "numpy", *ALL)
    ruff = [sys.executable, "-m", "ruff", "check", "--select=D103,D401", "--no-cache", "b.py"]
    subprocess.run(ruff, cwd=repo.path, check=True)


def test_the_glossary_lends_only_what_fits():
    def documented(name, text):
        fields = f"    :param timeout: {text}\n    :param user: The user to {name}.\n"
        return f'def {name}(timeout, user):\n    """Do.\n\n{fields}    """\n'

    code = "".join(documented(name, "Seconds before giving up.") for name in ("ban", "add", "kick"))
    glossary = Glossary(functions(".py", code))
    invite, ban = functions(".py", "def invite(timeout, user): pass\ndef ban(user): pass\n")
    assert glossary.description(invite, Entry("param", "timeout")) == "Seconds before giving up."
    assert glossary.description(invite, Entry("param", "user")) is None
    assert glossary.description(ban, Entry("param", "user")) == "The user to ban."


GAP = """
    def read_lines(path: str, timeout: float) -> list[str]:
        if timeout < 0:
            raise ValueError("timeout is negative")
        return open(path).readlines()
"""


@pytest.mark.parametrize(
    ("style", "convention"), [("google",) * 2, ("numpy",) * 2, ("sphinx", "pep257")]
)
def test_python_linters_accept_the_models_docstrings(folder, style, convention):
    folder.write({"a.py": GAP}).run("annotate", "--style", style, *ALL)
    ruff = ["ruff", "check", "--select=D", "--ignore=D100", "--no-cache", "--config"]
    for command in (
        [*ruff, f"lint.pydocstyle.convention = '{convention}'"],
        ["flake8", "--select=DOC", f"--style={style}", "--skip-checking-short-docstrings=False"],
    ):
        subprocess.run([sys.executable, "-m", *command, "a.py"], cwd=folder.path, check=True)
    texts = {e.subject: e.text.lower() for e in described(functions(".py", folder.read("a.py"))[0])}
    assert "path" in texts["param path"] or "file" in texts["param path"]
    assert "lines" in texts["return"]
    assert "negative" in texts["raise ValueError"]


def test_doclint_accepts_the_models_javadoc(folder):
    code = """
        /** A box. */
        public abstract class Box {
            protected Box(int size) { if (size < 0) throw new IllegalArgumentException(); }
            public abstract <T> T read(Class<T> type, String... keys) throws java.io.IOException;
        }
    """
    folder.write({"Box.java": code}).run("annotate", "--style", "full", *ALL)
    subprocess.run(["javac", "-Xdoclint:all", "-Werror", "Box.java"], cwd=folder.path, check=True)


def test_auto_follows_the_house_and_reuses_its_words(repo):
    doc = '    """Sends the ping.\n\n    :param timeout: Patience, in ticks.\n    """\n'
    repo.write({"a.py": "".join(f"def f{n}(timeout):\n{doc}" for n in range(6)), "b.py": GAP})
    assert ":param" not in repo.run("annotate", "--diff", "--style", "summary", *ALL).stdout
    assert ":param" not in repo.run("annotate", "--diff", "--model", "retrieve", *ALL).stdout
    assert (
        "needs esale"
        in repo.run("annotate", "--model", "retrieve", "--style", "full", code=2).stderr
    )
    repo.run("annotate", *ALL)
    written = repo.read("b.py").decode()
    assert ":param timeout: Patience, in ticks.\n    :return: " in written
    assert ":type" not in written
    assert '"""Read ' not in written


def test_sections_that_cannot_be_named_hold_the_comment_back(repo):
    log = repo.write({"a.js": "function f([a, b]) {}\n"}).run("annotate", "--style", "full").stderr
    assert "a.js:1: f held back: its sections cannot be written" in log
