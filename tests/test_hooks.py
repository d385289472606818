"""The real pre-commit, and the real wheel that it installs, with no torch."""

import os
import shutil
import subprocess
import sys

from support import ROOT, Repo

OLD = "def old(): pass\n"
NEW = "def close_file(file):\n    file.close()\n"


def test_hooks(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    origin = Repo(tmp_path / "codesum")
    shutil.copytree(ROOT, origin.path, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache"))
    origin.git("init", "-q")
    origin.commit()
    revision = origin.git("rev-parse", "HEAD", text=True).stdout.strip()
    config = f"""
        repos:
        - repo: {origin.path}
          rev: {revision}
          hooks:
          - id: codesum-check
          - id: codesum-annotate
            args: [--min-confidence=0]
    """
    repo.commit(
        {".pre-commit-config.yaml": config, "a.py": OLD, "b.py": OLD.replace("old", "aged")}
    )

    def pre_commit(*arguments):
        command = [sys.executable, "-m", "pre_commit", *arguments]
        return subprocess.run(command, cwd=repo.path, capture_output=True, text=True)

    def commit(**env):
        result = repo.git("commit", "-am", "x", check=False, text=True, env=os.environ | env)
        return result.returncode, result.stdout + result.stderr

    installed = pre_commit("install", "--install-hooks")
    assert installed.returncode == 0, installed.stdout
    assert list(tmp_path.glob("hooks/*/py_env*/lib/*/site-packages/codesum/models/esale/*.json"))
    assert not list(tmp_path.glob("hooks/*/py_env*/lib/*/site-packages/torch"))

    repo.write({"a.py": "import os\n" + OLD})
    assert commit()[0] == 0

    repo.write({"a.py": OLD + NEW})
    code, output = commit()
    assert code == 1
    assert "close_file has no docstring" in output
    assert "old has no" not in output
    assert repo.missing() == ["old", "aged"]
    assert commit()[0] == 0

    everything = pre_commit("run", "codesum-check", "--all-files")
    assert everything.returncode == 1
    assert "aged has no docstring" in everything.stdout

    repo.write({"b.py": OLD.replace("old", "aged") + "def sneaked(): pass\n"})
    assert commit(SKIP="codesum-check,codesum-annotate")[0] == 0
    ranged = pre_commit("run", "codesum-check", "--from-ref", "HEAD~1", "--to-ref", "HEAD")
    assert ranged.returncode == 1
    assert "sneaked has no" in ranged.stdout
    assert "aged has no" not in ranged.stdout
