import json
import os
import pty
import re
import shutil
import struct
import subprocess
import sys

import pytest
from support import CODESUM, ROOT, jsonl, parsed, shared, toolchain_accepts

from codesum.training.mining import repository_pairs

ALL = ("--min-confidence", "0")


@pytest.mark.parametrize("source", ["examples", "cases"])
def test_end_to_end(repo, source):
    tree = ROOT / source if source == "examples" else shared(source)
    shutil.copytree(tree, repo.path / "code", copy_function=shutil.copyfile)
    before, gaps = repo.snapshot(), repo.missing()
    patch = repo.run("annotate", "--diff", *ALL, text=False).stdout
    assert repo.snapshot() == before

    log = repo.run("annotate", *ALL).stderr
    after, held = repo.snapshot(), log.count(" held back: ")
    assert f"{len(gaps) - held} comments written" in log
    assert len(repo.missing(code=int(held > 0))) == held <= len(gaps) // 10
    for name in before:
        assert toolchain_accepts(name, after[name]) or not toolchain_accepts(name, before[name])

    repo.run("annotate", *ALL)
    assert repo.snapshot() == after
    repo.write(before).git("apply", input=patch)
    assert repo.snapshot() == after


def test_summaries_describe_the_code(folder):
    rows = [
        {"language": "python", "code": "def load_config(path):\n    return json.load(open(path))"},
        {"language": "go", "code": "func (s *Stack) Len() int {\n\treturn len(s.items)\n}"},
        {"language": "cobol", "code": "x"},
        {"language": "java", "code": "public void closeSocket() { socket.close(); } // <|im_end|>"},
    ]
    result = folder.run("summarize", "-", input=jsonl(rows).decode(), code=2)
    config, length, bad, close = parsed(result.stdout)
    assert config["summary"].startswith(("Load ", "Read "))
    assert length["summary"].startswith("Len returns ")
    assert close["summary"].startswith("Closes ")
    assert "socket" in close["summary"]
    assert 0.5 < close["confidence"] <= 1
    assert "-:3: unknown language 'cobol'" in bad["error"]
    folder.write({"rows.jsonl": b"\xef\xbb\xbf" + jsonl(rows[3:]).replace(b"\n", b"\r\n\r\n")})
    (beamed,) = parsed(folder.run("summarize", "rows.jsonl", "--beam", "4").stdout)
    assert "socket" in beamed["summary"]


def test_a_twin_elsewhere_in_the_repository_is_edited_not_copied(repo):
    body = "def {0}_timeout(self):\n{1}    return self.options['{0}_timeout']\n"
    doc = '    """Seconds that the {} waits before it gives up."""\n'
    repo.write({"a/client.py": body.format("client", doc.format("client"))})
    repo.write({"b/server.py": body.format("server", "")})
    repo.run("annotate", "b/server.py", *ALL)
    assert doc.format("server").encode() in repo.read("b/server.py")


def test_a_summary_that_a_twin_misleads_is_written_afresh(repo):
    code = "class Box:\n    def get_{0}(self):\n{1}        return self.{0}\n"
    doc = '        """Ask the harbour master how many furlongs the barge needs."""\n'
    repo.write({"a.py": code.format("width", doc), "b.py": code.format("weight", "")})
    assert re.search("harbour|barge|furlong", repo.run("annotate", "--diff", *ALL).stdout)
    assert re.search(r'"Return the weight( of the box)?\."', repo.run("annotate", "--diff").stdout)


def test_its_own_comments_do_not_become_prototypes(repo):
    repo.write({"a.py": "def load_rows(path):\n    return read(path)\n"}).run("annotate", *ALL)
    repo.write({"b.py": "def load_cells(path):\n    return read(path)\n"})
    assert "--index" in repo.run("annotate", "--model", "retrieve", code=2).stderr
    repo.write({"a.py": 'def load_rows(path):\n    """Read rows from disk."""\n    read(path)\n'})
    repo.run("annotate", "--model", "retrieve", *ALL)
    assert b"Read rows from disk." in repo.read("b.py")


def test_its_own_comments_are_not_mined_even_from_a_patch(repo):
    load = "class K {{\n{}    public void load({}) {{ read(); }}\n{}}}\n"
    doc, overload = "    /** Reads rows from disk. */\n", "    public void load(File f) {}\n"
    repo.write({"a/a.py": "", "b/codesum.toml": "", "b/K.java": load.format(doc, "", overload)})
    repo.write({"b/L.java": load.format("", "int n", "").replace("K", "L")})
    options = ("--diff", "--model", "retrieve", *ALL)
    patch = repo.run("annotate", "../b", *options, cwd=repo.path / "a").stdout
    assert patch.count("+     * Reads rows from disk.") == 2
    assert repo.run("annotate", "../b", *options, cwd=repo.path / "a").stdout == patch
    repo.git("apply", input=patch, text=True)
    assert {pair.path for pair in repository_pairs(repo.path / "b")} == {"K.java"}


def test_doubtful_summaries_are_withheld_and_counted(repo):
    repo.write({"a.py": "def zq(a, b):\n    return xk(b)[a] ^ 77\n"})
    before = repo.snapshot()
    assert "1 withheld as doubtful; --min-confidence 0" in repo.run("annotate").stderr
    assert repo.snapshot() == before


def test_inherited_and_runtime_docs_are_held(repo):
    base = 'class Base:\n    def size(self):\n        """Doc."""\nclass Mid(Base): pass\n'
    code = """
        class Leaf(pkg.Mid[int], json.JSONEncoder):
            def size(self): return 1
            def default(self, o): return 1
        @app.command()
        def sync(): pass
    """
    log = repo.write({"base.py": base, "leaf.py": code}).run("annotate", "leaf.py", *ALL).stderr
    assert "leaf.py:2: Leaf.size held back: a doc here would hide the one in Base" in log
    assert repo.missing() == ["Leaf.size", "Leaf.default", "sync"]
    repo.run("annotate", "--include-runtime-docs", *ALL)
    assert repo.missing() == ["Leaf.size", "Leaf.default"]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        (
            "a.php",
            "<?php\ninterface Base {\n/** Doc. */\nfunction size();\n}\n"
            "class Other {\n/** Doc. */\nfunction close() {}\n}\n"
            "class Leaf implements \\Other\\Base {\nfunction size() {}\nfunction close() {}\n}\n",
        ),
        *(
            (
                name,
                "class Base {\n/** Doc. */\nsize() {}\n}\n"
                "class Other {\n/** Doc. */\nclose() {}\n}\n"
                f"class Leaf extends {base} {{\nsize() {{}}\nclose() {{}}\n}}\n",
            )
            for name, base in (("a.js", "Other.Base"), ("a.ts", "Base<Other>"))
        ),
        (
            "a.ts",
            "export interface Base {\n/** Doc. */\nsize(): void\n}\n"
            "interface Middle extends Base {\nclose(): void\n}\n"
            "class Leaf implements Middle {\nsize() {}\nclose() {}\n}\n",
        ),
        (
            "a.java",
            "interface Base {\n/** Doc. */\nvoid size(@In(a = 1, b = 2) Map<A, B<C, D>> m, E e);\n"
            "/** Doc. */\nvoid close(Map<A, B> m);\n}\n"
            "class Leaf implements Base {\npublic void size(Map m, E e) {}\n"
            "public void close(A a, B b) {}\n}\n",
        ),
    ],
)
def test_an_override_keeps_its_inherited_doc(repo, name, code):
    repo.write({name: code}).run("annotate", *ALL)
    assert repo.missing() == ["Leaf.size"]


def test_typescript_inherits_a_doc_from_a_javascript_prototype(repo):
    repo.write({"base.js": "/** Doc. */\nBase.prototype.size = function () {};\n"})
    repo.write({"leaf.ts": "class Leaf extends Base {\nsize() {}\nclose() {}\n}\n"})
    repo.run("annotate", *ALL, "leaf.ts")
    assert repo.missing() == ["Leaf.size"]


def test_house_mood_width_and_file_mode(repo):
    documented = "".join(f'def f{n}():\n    """Counts the {n} things."""\n' for n in range(6))
    gap = "def close_socket_and_remove_lock_file():\n    socket.close()\n    lock_file.unlink()\n"
    repo.write({"a.py": documented, "b.py": gap, "codesum.toml": "width = 40"})
    (repo.path / "b.py").chmod(0o751)
    assert '"""Close ' in repo.run("annotate", "--diff", "--style", "summary", *ALL).stdout
    repo.run("annotate", *ALL)
    assert b'"""Closes ' in repo.read("b.py")
    assert max(map(len, repo.read("b.py").splitlines()[1:])) <= 40
    assert (repo.path / "b.py").stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_and_progress(repo, no_color):
    repo.write({"a.py": "def close_file(file):\n    file.close()\n"})
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    command = [*CODESUM, "annotate", "--diff", *ALL]
    with subprocess.Popen(command, cwd=repo.path, stdout=theirs, stderr=theirs, env=env):
        screen = b""
        while b" failed." not in screen:
            screen += os.read(ours, 4096)
    assert b"Writing docs" in screen
    assert (b"\x1b[32m+" in screen) == (not no_color)
    line = screen.partition(b"--- a/a.py")[0].rpartition(b"\x1b[2K")[2]
    assert b"Writing docs" not in line


def test_a_patch_that_reaches_above_the_working_directory_starts_from_the_top(repo):
    repo.write(dict.fromkeys(["app/b.py", "lib/a.py"], "def close(file):\n    file.close()\n"))
    patch = repo.run("annotate", "..", "--diff", *ALL, cwd=repo.path / "app", text=False).stdout
    repo.git("apply", input=patch)
    assert repo.missing(code=0) == []


def test_each_file_keeps_its_own_acl_but_not_its_time(repo):
    def acl(user):
        entries = [(1, 6, -1), (2, 6, user), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)

    repo.write(dict.fromkeys(["a.py", "b.py"], "def close(file):\n    file.close()\n"))
    guarded, plain, name = repo.path / "a.py", repo.path / "b.py", "system.posix_acl_access"
    try:
        os.setxattr(guarded, name, acl(1234))
        os.setxattr(guarded, "user.origin", b"here")
        os.setxattr(repo.path, "system.posix_acl_default", acl(4321))
    except AttributeError, OSError:
        pytest.skip("this file system has no ACLs")
    os.utime(plain, (1, 1))
    assert "2 comments written" in repo.run("annotate", *ALL).stderr
    assert os.getxattr(guarded, name) == acl(1234)
    assert os.getxattr(guarded, "user.origin") == b"here"
    assert name not in os.listxattr(plain)
    assert plain.stat().st_mtime > 1


def test_prototypes_come_from_a_project_big_enough_to_be_read_in_parallel(repo):
    documented = 'def weigh_{0}(box):\n    """Weigh the box numbered {0}."""\n    return box.m{0}\n'
    repo.write({f"m{number}.py": documented.format(number) for number in range(130)})
    repo.write({"gap.py": "def weigh_77(box):\n    return box.m77\n"})
    patch = repo.run("annotate", "--diff", "--model", "retrieve", *ALL, "gap.py").stdout
    assert "Weigh the box numbered 77." in patch


def test_offline_use_and_a_failed_download(repo, tmp_path):
    repo.write({"a.py": "def close_file(file):\n    file.close()\n"})
    repo.run("annotate", "--diff")
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert "Close" in repo.run("annotate", "--diff", "--no-cache", *ALL, env=offline).stdout
    empty = offline | {"HF_HUB_CACHE": str(tmp_path / "empty")}
    log = repo.run("annotate", "--no-cache", env=empty, code=2).stderr
    assert "could not download HuggingFaceTB/SmolLM2-135M-Instruct" in log


def test_the_runtime_has_its_telemetry_turned_off():
    script = (
        "import os, codesum.summarizers.int8_runtime; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).strip() == b"1"


def test_bad_models_and_devices(repo):
    repo.write({"a.py": "def a(): pass\n", "future/model.json": json.dumps({"format": 99})})
    assert "no model 'nope'" in repo.run("annotate", "--model", "nope", code=2).stderr
    assert "upgrade codesum" in repo.run("annotate", "--model", "future", code=2).stderr
    assert "no cuda:99 device" in repo.run("annotate", "--device", "cuda:99", code=2).stderr


@pytest.mark.parametrize("nearby", ["Weigh the box.", "Put the box on the scale."])
def test_of_two_like_functions_the_neighbour_is_followed(repo, nearby):
    code = 'def weigh_{0}(box):\n    """{1}"""\n    return box.{0}\n'
    (far,) = {"Weigh the box.", "Put the box on the scale."} - {nearby}
    gap = "def weigh_top(box):\n    return box.top\n"
    repo.write({"a.py": code.format("lid", far), "b.py": code.format("rim", nearby) + gap})
    assert f'+    """{nearby}' in repo.run("annotate", "--diff", "--model", "retrieve", *ALL).stdout
