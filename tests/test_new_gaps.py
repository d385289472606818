import shlex

import pytest
from support import CODESUM, Repo

OLD = "def old(rows):\n    total = sum(row.size for row in rows)\n    return total\n"
DONE = 'def done():\n    """Doc."""\n    return 1\n'
NEW = "def new():\n    return 2\n"


@pytest.fixture
def legacy(repo):
    repo.commit({"a.py": OLD + DONE, "pkg/b.py": "class K:\n    def m(self): return 1\n"})
    return repo


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": NEW + OLD + DONE}, ["new"]),
        ({"a.py": DONE + OLD.replace("sum", "max")}, []),
        ({"a.py": OLD + DONE.replace('"""Doc."""', "")}, ["done"]),
        ({"a.py": DONE, "c.py": OLD}, []),
        ({"a.py": DONE, "c.py": OLD.replace("return total", "return +total") + NEW}, ["new"]),
        ({"c.py": OLD}, ["old"]),
        ({"a.py": DONE, "c.py": "def old():\n    print('unrelated')\n"}, ["old"]),
        ({"a.py": OLD, "c.py": DONE.replace('"""Doc."""', "")}, ["done"]),
        ({"a.py": DONE + NEW}, ["new"]),
        ({"pkg/b.py": "class Renamed:\n    def m(self): return 1\n"}, []),
    ],
)
def test_only_new_gaps_are_reported(legacy, files, expected):
    legacy.write(files)
    assert legacy.missing("--since", "HEAD", code=len(expected)) == expected
    legacy.git("add", "-A")
    assert legacy.missing("--staged", code=len(expected)) == expected


def test_a_new_overload_is_told_from_the_old_one(repo):
    repo.commit({"A.java": "class A {\n public void f(int a) { x(); }\n}"})
    repo.write(
        {"A.java": "class A {\n public void f(long b) {}\n public void f(int a) { y(); }\n}"}
    )
    assert [row["line"] for row in repo.report("--since", "HEAD")["missing"]] == [2]


def test_staged_blobs_are_read_not_the_work_tree(legacy):
    legacy.write({"c.py": NEW}).git("add", "c.py")
    legacy.write({"c.py": DONE, "d.py": NEW})
    assert [row["path"] for row in legacy.report("--staged")["missing"]] == ["c.py"]


def test_renames_odd_names_and_subfolders(legacy):
    legacy.git("mv", "a.py", 'pkg/-é "q"\n.py')
    legacy.write({"pkg/x y.py": NEW, "outside.py": NEW}).git("add", "-A")
    assert [r["path"] for r in Repo(legacy.path / "pkg").report("--staged")["missing"]] == [
        "x y.py"
    ]


def test_before_the_first_commit(repo):
    repo.write({"a.py": NEW}).git("add", "-A")
    assert repo.missing("--staged") == repo.missing("--since", "HEAD") == ["new"]


def test_since_uses_the_merge_base_in_a_worktree(legacy, tmp_path):
    legacy.git("worktree", "add", "-q", "-b", "topic", tmp_path / "topic")
    topic = Repo(tmp_path / "topic")
    legacy.commit({"a.py": OLD.replace(":\n", ':\n    "Doc."\n') + DONE})
    topic.commit({"a.py": OLD + DONE + NEW})
    assert topic.missing("--since", "main") == ["new"]


def test_a_merge_is_not_blamed_for_the_other_branch(legacy):
    legacy.git("switch", "-qc", "topic")
    legacy.commit({"c.py": NEW})
    legacy.git("switch", "-q", "main")
    legacy.git("merge", "--no-ff", "--no-commit", "topic")
    legacy.write({"d.py": "def mine(): pass\n"}).git("add", "-A")
    assert legacy.missing("--staged") == legacy.missing("--hook", "a.py", "d.py") == ["mine"]


def test_the_hook_lets_a_clean_merge_through(legacy):
    legacy.git("switch", "-qc", "topic")
    legacy.commit({"c.py": NEW})
    legacy.git("switch", "-q", "main")
    script = f"#!/bin/sh\n{shlex.join(CODESUM)} check --hook c.py\n"
    legacy.write({".git/hooks/pre-merge-commit": script})
    (legacy.path / ".git/hooks/pre-merge-commit").chmod(0o755)
    merged = legacy.git("merge", "--no-ff", "--no-edit", "topic", check=False, text=True)
    assert merged.returncode == 0
    assert "0 new gaps in 1 changed file" in merged.stderr


def test_a_push_is_judged_by_its_own_commits(legacy, monkeypatch):
    legacy.git("switch", "-qc", "topic")
    legacy.commit({"d.py": DONE})
    legacy.git("update-ref", "refs/remotes/origin/topic", "topic")
    legacy.git("switch", "-q", "main")
    legacy.commit({"c.py": NEW})
    legacy.git("update-ref", "refs/remotes/origin/main", "main")
    legacy.git("rebase", "-q", "main", "topic")
    legacy.commit({"a.py": OLD + DONE + "def mine(): pass\n"})
    legacy.git("switch", "-q", "main")
    monkeypatch.setenv("PRE_COMMIT_FROM_REF", "origin/topic")
    monkeypatch.setenv("PRE_COMMIT_TO_REF", "topic")
    assert legacy.missing("--hook", "a.py", "c.py") == ["mine", "new"]
    monkeypatch.setenv("PRE_COMMIT_REMOTE_NAME", "origin")
    assert legacy.missing("--hook", "a.py", "c.py") == ["mine"]


def test_a_constructor_is_renamed_with_its_class(repo):
    code = "class {0} {{\n public {0}(int n) {{ size = n; }}\n{1}}}\n"
    repo.commit({"Foo.java": code.format("Foo", "")})
    repo.git("rm", "-q", "Foo.java")
    repo.write({"Bar.java": code.format("Bar", " public Bar() {}\n")})
    assert [row["line"] for row in repo.report("--since", "HEAD")["missing"]] == [3]


def test_a_sparse_checkout_is_judged_by_what_it_holds(legacy):
    legacy.commit({"far/c.py": NEW, "pkg/d.py": "def near(): pass\n"})
    legacy.git("sparse-checkout", "set", "pkg")
    assert legacy.missing("--since", "HEAD~") == ["near"]


def test_clear_messages(legacy, tmp_path):
    legacy.commit({"c.py": NEW})
    legacy.git("clone", "-q", "--depth", "1", legacy.path.as_uri(), tmp_path / "shallow")
    assert "shallow" in Repo(tmp_path / "shallow").run("check", "--since", "HEAD~1", code=2).stderr
    assert "names no commit" in legacy.run("check", "--since=--output=x", code=2).stderr
    (tmp_path / "plain").mkdir()
    assert "git repository" in Repo(tmp_path / "plain").run("check", "--staged", code=2).stderr


def test_blobs_that_are_empty_unended_or_lost(legacy):
    legacy.write({"a.py": "", "c.py": NEW.rstrip(), "d.py": "\n\n" + DONE}).git("add", "-A")
    assert legacy.missing("--staged") == ["new"]
    blob = legacy.git("rev-parse", "HEAD:pkg/b.py", text=True).stdout.strip()
    legacy.git("rm", "-q", "pkg/b.py")
    (legacy.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert blob in legacy.run("check", "--staged", code=2).stderr


def test_annotate_takes_the_same_selectors(legacy):
    legacy.write({"a.py": OLD + DONE + NEW}).git("add", "-A")
    legacy.write({"a.py": "def unstaged(): pass\n" + OLD + DONE + NEW})
    legacy.run("annotate", "--staged", "--min-confidence", "0")
    assert legacy.missing() == ["unstaged", "old", "K.m"]
    legacy.run("annotate", "--since", "HEAD", "--min-confidence", "0")
    assert legacy.missing() == ["old", "K.m"]
