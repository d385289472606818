"""Each fault loses nothing and gives a clear line."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from support import CODESUM, edited

from codesum.checking.findings import gather
from codesum.editing.write import check_writable, write
from codesum.errors import CodesumError
from codesum.repository.selection import Selection

ALL = ("--min-confidence", "0")
GOOD = "def close_file(file):\n    file.close()\n"
BAD = {
    "binary.py": (b"\x7fELF\0\0", "binary"),
    "wide.java": ("class A {}".encode("utf-16"), "UTF-16"),
    "huge.py": (b"def a(): pass\n" * 400_000, "limit of 4 MiB"),
    "merge.py": (b"<<<<<<< a\ndef a(): 1\n=======\ndef b(): 2\n>>>>>>> b\n", "merge conflict"),
    "merge.rb": (b"def a\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> b\nend\n", "merge conflict"),
    "broken.js": (b"function a() {}\nfunction b( {\n", "syntax error near line 2"),
    "deep.js": (b"{" * 5000 + b"function a() {}" + b"}\n" * 5000, "nested too deeply"),
    "deep.py": (b"def a():\n    return " + b"(" * 9000 + b"1" + b")" * 9000, "nested too deeply"),
    "mac.py": (b"def a():\r    pass\r", "bare CR"),
    "stray.py": (b'def a(): # b\r    """Doc."""\n    pass\n', "line 1 ends in a bare CR"),
    "stray.java": (b"class A {\n// b\r  public void c() {}\n}\n", "line 2 ends in a bare CR"),
    "cookie.py": (b"# coding: nonsense\ndef a(): pass\n", "declared encoding"),
    "name.java": (b"class A { public void gr\xf6\xdfe() {} }", "not UTF-8"),
    "two.py": (b"def a():\n    print 'x'\n", "not valid Python 3"),
}


def test_bad_files_stay_as_they_were_and_do_not_stop_the_run(repo):
    repo.write({name: content for name, (content, _) in BAD.items()})
    repo.write({"good.py": GOOD, "locked.py": GOOD, "linked.py": GOOD})
    (repo.path / "locked.py").chmod(0o444)
    os.link(repo.path / "linked.py", repo.path / "linked.bak")
    before = repo.snapshot()
    lines = repo.run("annotate", *ALL, code=2).stderr.splitlines()
    causes = {name: cause for name, (_, cause) in BAD.items()}
    for name, cause in (causes | {"locked.py": "read-only", "linked.py": "hard links"}).items():
        (line,) = [line for line in lines if line.startswith(f"{name}: ")]
        assert cause in line
    assert [name for name, now in repo.snapshot().items() if now != before[name]] == ["good.py"]
    assert "broken.js" in [error["path"] for error in repo.report(code=2)["errors"]]


def test_an_unreadable_folder_does_not_stop_the_run(repo, monkeypatch):
    # Permissions do not bind root, so the refusal is staged.
    def scandir(folder, real=os.scandir):
        if folder.name == "closed":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    repo.write({"closed/a.py": GOOD, "good.py": GOOD})
    monkeypatch.chdir(repo.path)
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", scandir)
        findings = gather(Selection([repo.path]), None)
    assert list(findings.errors()) == [("closed", "Permission denied")]
    assert [path for path, _ in findings.gaps()] == ["good.py"]


def test_links_are_not_followed(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.py").write_text(GOOD)
    links = {"out": "../outside", "out.py": "../outside/a.py", "loop.py": "loop.py", "here": "."}
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    for arguments in ((), ("out.py", "loop.py")):
        log = repo.run("annotate", *arguments, *ALL).stderr
        assert "out.py: skipped, a link" in log
        assert "loop.py: skipped, a link" in log
    assert (tmp_path / "outside/a.py").read_text() == GOOD


def test_a_write_that_runs_out_of_room(repo):
    repo.write({"big.py": GOOD + "# padding\n" * 20_000})
    repo.run("annotate", "--diff")
    before = repo.snapshot()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "big.py: File too large" in repo.run("annotate", *ALL, code=2, preexec_fn=limit).stderr
    assert repo.snapshot() == before


def test_a_file_saved_just_before_the_write_is_kept(folder):
    change = edited(".py", GOOD)
    folder.write({"a.py": GOOD + "# mine\n"})
    with pytest.raises(CodesumError, match="changed while codesum ran"):
        write(folder.path / "a.py", change)
    assert folder.snapshot() == {"a.py": (GOOD + "# mine\n").encode()}


def start(repo):
    return subprocess.Popen(
        [*CODESUM, "annotate", *ALL], cwd=repo.path, stderr=subprocess.PIPE, text=True
    )


def distinct(count):
    return "".join(f"def get_part{number}(): return {number}\n" for number in range(count))


def test_a_file_edited_while_the_model_runs_is_kept(repo):
    repo.write({"a.py": "@app.command()\ndef held(): pass\n" + distinct(30)})
    with start(repo) as process:
        assert "held back" in process.stderr.readline()
        repo.write({"a.py": GOOD})
        assert "a.py: changed while codesum ran" in process.stderr.read()
    assert repo.read("a.py") == GOOD.encode()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_finished_files_survive_an_interruption(repo, stop):
    repo.write({"a.py": GOOD * 400, "b.py": distinct(400)})
    before = repo.snapshot()
    with start(repo) as process:
        while repo.read("a.py") == before["a.py"] and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        log = process.stderr.read()
    assert stop == signal.SIGKILL or ("Interrupted" in log and "Traceback" not in log)
    assert repo.read("b.py") == before["b.py"]
    assert repo.snapshot().keys() == before.keys()
    repo.run("check", "a.py")


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import os, time, codesum.workers as w; w.core_count = lambda: 2\n"
        "for _ in w.parallel_map(time.sleep, [0.01] * 256): os.kill(os.getpid(), 9)"
    )
    # The output ends only when no worker holds it open.
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert ended.returncode == -signal.SIGKILL


def test_two_runs_at_once_on_a_cold_cache(repo, isolated):
    (isolated / "int8").unlink()
    repo.write({f"{name}.py": GOOD for name in "abcdef"})
    for process in [start(repo), start(repo)]:
        log = process.communicate()[1]
        assert "Traceback" not in log
        assert process.returncode == 0 or "changed while codesum ran" in log
    assert {content.count(b'"""') for content in repo.snapshot().values()} == {2}

    (model,) = (isolated / "int8").glob("*/early.bin")
    model.write_bytes(b"cut short")
    repo.write({"g.py": distinct(1)}).run("annotate", *ALL)
    repo.run("check")


def test_another_users_file_is_refused_before_the_model_runs(repo, monkeypatch):
    path = repo.write({"a.py": GOOD}).path / "a.py"
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    with pytest.raises(CodesumError, match="another user"):
        check_writable(path)


def test_a_named_link_says_why_it_is_skipped(repo):
    (repo.write({"a.py": GOOD}).path / "b.py").symlink_to("a.py")
    assert "b.py: skipped, a link" in repo.run("check", "b.py").stderr
