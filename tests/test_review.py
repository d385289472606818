import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest
from support import CODESUM

NAMES = ["open_file", "close_file", "lock_file", "move_file", "copy_file"]
CODE = "".join(f"def {name}(file):\n    file.{name[:-5]}()\n" for name in NAMES)


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process = descriptor, process

    def until(self, text=b"uit"):
        screen = b""
        while text not in screen:
            screen += os.read(self.descriptor, 4096)
        return screen

    def answer(self, keys, prompt=b"uit"):
        """Wait for a question, answer it, and return what was shown before it."""
        screen = self.until(prompt)
        os.write(self.descriptor, f"{keys}\n".encode())
        return screen

    def retype(self, text):
        self.answer("e")
        self.answer(text, b"keeps it")


@contextmanager
def review(repo, redirected=False):
    ours, theirs = pty.openpty()
    streams = {
        "stdin": theirs,
        "stderr": theirs,
        "stdout": subprocess.PIPE if redirected else theirs,
    }
    command, env = [*CODESUM, "annotate", "--interactive"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=repo.path, env=env, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
            process.wait(60)
        finally:
            process.kill()


def docstrings(content):
    return re.findall(rb'""".*"""', content)


def test_every_choice(repo):
    repo.write({"a.py": CODE})
    assert "needs a terminal" in repo.run("annotate", "--interactive", code=2).stderr
    with review(repo) as terminal:
        shown = [docstrings(terminal.answer(key))[0] for key in "ata"]
        terminal.retype("My [b]own[/] words")
        shown += [docstrings(terminal.answer(key))[0] for key in "asq"]
    assert terminal.process.returncode == 0
    assert shown[1] != shown[2]
    assert shown[3] == b'"""My [b]own[/] words."""'
    assert docstrings(repo.read("a.py")) == [shown[0], *shown[2:4]]
    assert repo.missing() == NAMES[3:]


@pytest.mark.parametrize(("redirected", "text"), [(False, "Open it."), (True, "Open tio.")])
def test_arrow_keys_are_not_text(repo, redirected, text):
    with review(repo.write({"a.py": CODE}), redirected) as terminal:
        terminal.retype("Open t\x1b[Di" + "o" * redirected)
        terminal.answer("a")
        terminal.answer("q")
    assert docstrings(repo.read("a.py")) == [f'"""{text}"""'.encode()]


def test_text_that_cannot_be_written_can_be_retyped(repo):
    with review(repo.write({"a.js": "function footer() {}\n"})) as terminal:
        terminal.retype("Copyright 2020 line")
        terminal.answer("a")
        assert b"read as a header" in terminal.answer("e")
        terminal.answer("Makes the footer", b"keeps it")
        terminal.answer("a")
    assert b"Makes the footer." in repo.read("a.js")


def test_saving_the_file_during_a_review_loses_only_what_it_outdates(repo):
    with review(repo.write({"a.py": CODE})) as terminal:
        for text in ("First words", "Second words"):
            terminal.retype(text)
            terminal.answer("a")
        terminal.until()
        saved = "import os\n" + CODE.replace("file.open()", "os.open(file)")
        repo.write({"a.py": saved})
        os.write(terminal.descriptor, b"q\n")
        assert b"changed during the review of: First words" in terminal.until(b"failed.")
    head = "def close_file(file):\n"
    assert repo.read("a.py").decode() == saved.replace(head, f'{head}    """Second words."""\n')


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGTERM])
def test_what_was_accepted_outlives_the_terminal(repo, stop):
    with review(repo.write({"a.py": CODE})) as terminal:
        terminal.answer("a")
        terminal.until()
        terminal.process.send_signal(stop)
        if stop == signal.SIGHUP:
            os.close(terminal.descriptor)
    assert repo.missing() == NAMES[1:]
